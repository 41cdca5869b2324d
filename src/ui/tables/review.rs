//! Findings and notes.

use crate::checks::{Check, Finding};
use crate::display;
use crate::notes::{Notebook, PlacedNote};
use crate::text::visible;
use crate::ui::state::{Choice, Item, Jump, Tab, Table, Writer};
use crate::ui::theme::Tone;
use crate::workspace::{Selection, Target};

pub fn findings(findings: &[Finding]) -> Table {
    if findings.is_empty() {
        return Table::remark("No findings.");
    }
    let item = |finding: &Finding| {
        let file = finding.file.clone();
        let cells = [
            (finding.check.to_owned(), Tone::Error),
            (display::turn_ranges(&finding.turns), Tone::Text),
            (
                finding
                    .section
                    .as_deref()
                    .map(str::to_owned)
                    .or(file)
                    .unwrap_or_default(),
                Tone::Text,
            ),
            (finding.message.clone(), Tone::Dim),
        ];
        let mut preview = Writer::default();
        preview
            .line(Tone::Text, &finding.message)
            .line(Tone::Dim, &visible(&finding.place()));
        if let Ok(check) = Check::named(finding.check) {
            preview.heading("Why it matters").push(
                Tone::Dim,
                &check
                    .rationale
                    .split_whitespace()
                    .collect::<Vec<_>>()
                    .join(" "),
            );
        }
        Item::new(cells, destination(finding)).with_preview(preview.finish())
    };
    Table {
        headings: vec!["CHECK", "TURNS", "WHERE", "WHAT"],
        items: findings.iter().map(item).collect(),
        ..Table::default()
    }
}

fn destination(finding: &Finding) -> Choice {
    let tab = if finding.check == "stale-template" {
        Some(Tab::Replay)
    } else {
        finding.range.is_none().then_some(Tab::Why)
    };
    let jump = |turn| Jump {
        turn,
        section: finding.section.clone(),
        range: finding.range.clone(),
        tab,
    };
    let name = |name: &Option<String>| name.as_deref().map(Into::into);
    match (finding.turn(), &finding.file) {
        (Some(turn), _) => Choice::Jump(jump(turn.number())),
        (None, Some(file)) if finding.section.is_none() || finding.bot.is_none() => {
            Choice::Edit(Target::at(file))
        }
        (None, _) => Choice::Select(
            Selection {
                bot: name(&finding.bot),
                scenario: name(&finding.scenario),
                mode: None,
            },
            Some(jump(1)),
        ),
    }
}

pub fn notes(notes: &[(Notebook, PlacedNote)]) -> Table {
    if notes.is_empty() {
        return Table::remark("No notes yet; m writes one.");
    }
    let item = |(index, (_, placed)): (usize, &(Notebook, PlacedNote))| {
        let cells = [
            (
                if placed.note.flagged { "flagged" } else { "" }.to_owned(),
                Tone::Warning,
            ),
            (
                placed.place(),
                if placed.spot.is_some() {
                    Tone::Text
                } else {
                    Tone::Warning
                },
            ),
            (placed.note.text.clone(), Tone::Text),
        ];
        let mut preview = Writer::default();
        preview.line(Tone::Text, &placed.note.text).line(
            Tone::Dim,
            &visible(&format!("{} · {}", placed.place(), placed.note.written)),
        );
        let jump = placed.spot.clone().map(|spot| Jump {
            turn: spot.turn.number(),
            section: spot.section,
            ..Jump::default()
        });
        Item::new(cells, Choice::Note(index, jump)).with_preview(preview.finish())
    };
    Table {
        headings: vec!["", "WHERE", "NOTE"],
        items: notes.iter().enumerate().map(item).collect(),
        ..Table::default()
    }
}
