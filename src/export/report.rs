//! The Markdown report.

use std::io::{Result, Write};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::markdown::{block, inline};
use super::secrets::Secrets;
use crate::analysis::{Change, Delta};
use crate::checks::Finding;
use crate::display;
use crate::model::{Section, Time, Trace, Turn, TurnId};
use crate::notes::PlacedNote;
use crate::text::counted;

pub struct Report<'a> {
    pub trace: &'a Trace,
    /// The turns that the report is about, ascending.
    pub turns: &'a [Arc<Turn>],
    pub secrets: &'a Secrets,
    pub out: &'a mut dyn Write,
}

/// Why a section is listed under a turn.
#[derive(Clone, Copy)]
enum Listed {
    InPrompt,
    Changed(Change),
    InReply,
}

type Row<'a> = (&'a Arc<Section>, Listed);

impl Report<'_> {
    /// The title, the totals, and the findings and notes that concern the report's turns.
    pub fn opening(&mut self, findings: &[Finding], notes: &[PlacedNote]) -> Result<()> {
        let mut findings: Vec<_> = findings.iter().collect();
        let mut notes: Vec<_> = notes.iter().collect();
        let all = self.trace.turns.len();
        let mut scope = counted(all, "turn");
        if self.turns.len() < all {
            findings.retain(|finding| finding.turns.iter().any(|turn| self.has(*turn)));
            notes.retain(|note| note.spot.as_ref().is_some_and(|spot| self.has(spot.turn)));
            scope = match self.turns {
                [turn] => format!("Turn {} of {all}", turn.id),
                turns => format!("{} of {scope}", turns.len()),
            };
        }

        // The folders above the file are no business of the report's readers.
        let first = self.turns.first();
        let file = first.and_then(|turn| Path::new(&*turn.place.file).file_name());
        let file = self.inline(&file.unwrap_or_default().to_string_lossy());
        writeln!(self.out, "# Review of {file}\n")?;
        writeln!(
            self.out,
            "{scope}, {}, {}.",
            counted(findings.len(), "finding"),
            counted(notes.len(), "note")
        )?;
        if !self.trace.problems.is_empty() {
            let lines = counted(self.trace.problems.len(), "line");
            writeln!(self.out, "{lines} of the file could not be read.")?;
        }
        let redaction = match self.secrets.removed() {
            Some(_) => "are redacted",
            None => "are **not** redacted",
        };
        writeln!(
            self.out,
            "Credentials {redaction}. `?` marks what is inferred, `=` a match to a file, `~` an estimate."
        )?;
        self.findings(&findings)?;
        self.notes(&notes)
    }

    /// Where the turn before is in the report too, only what differs from it is written, so that
    /// history is not repeated.
    pub fn turn(&mut self, turn: &Turn) -> Result<()> {
        let facts: Vec<_> = facts(turn).iter().map(|fact| self.inline(fact)).collect();
        writeln!(self.out, "\n## Turn {}\n\n{}", turn.id, facts.join(" · "))?;

        let delta = Delta::of(self.trace, turn);
        let mut rows = match (self.trace.predecessor(turn), &delta) {
            (Some(before), Some(delta)) if self.has(before.id) => {
                writeln!(self.out, "\nWhat differs from turn {}:", before.id)?;
                differences(before, turn, delta)
            }
            _ => turn.leaves().map(|leaf| (leaf, Listed::InPrompt)).collect(),
        };
        rows.extend(turn.reply_leaves().map(|leaf| (leaf, Listed::InReply)));
        self.table(turn, &rows)?;
        for (leaf, listed) in rows {
            let is_old = matches!(listed, Listed::Changed(Change::Removed | Change::Moved));
            if !is_old && !leaf.text.is_empty() {
                self.section(leaf)?;
            }
        }
        Ok(())
    }

    /// The count is known only once everything else has been written.
    pub fn closing(&mut self) -> Result<()> {
        match self.secrets.removed() {
            Some(count) => writeln!(
                self.out,
                "\n---\n\n{} redacted.",
                counted(count, "credential")
            ),
            None => Ok(()),
        }
    }

    fn has(&self, id: TurnId) -> bool {
        self.turns.binary_search_by_key(&id, |turn| turn.id).is_ok()
    }

    fn inline(&self, text: &str) -> String {
        inline(&self.secrets.text(text))
    }

    fn block(&mut self, text: &str) -> Result<()> {
        write!(self.out, "\n{}", block(&self.secrets.text(text)))
    }

    fn findings(&mut self, findings: &[&Finding]) -> Result<()> {
        if !findings.is_empty() {
            writeln!(self.out, "\n## Findings\n")?;
        }
        for finding in findings {
            let place = self.inline(&finding.place());
            let message = self.inline(&finding.message);
            writeln!(self.out, "- **{}** ({place}): {message}", finding.check)?;
        }
        Ok(())
    }

    fn notes(&mut self, notes: &[&PlacedNote]) -> Result<()> {
        if !notes.is_empty() {
            writeln!(self.out, "\n## Notes")?;
        }
        for placed in notes {
            let flag = if placed.note.flagged { "Flag" } else { "Note" };
            writeln!(self.out, "\n### {flag} on {}", self.inline(&placed.place()))?;
            if !placed.note.text.is_empty() {
                self.block(&placed.note.text)?;
            }
        }
        Ok(())
    }

    fn section(&mut self, leaf: &Section) -> Result<()> {
        let mut about = leaf.role.to_string();
        if !leaf.is_sent() {
            about += &format!(", {}", leaf.status);
        }
        writeln!(self.out, "\n### {} ({about})", self.inline(&leaf.id))?;
        self.block(&leaf.text)
    }

    fn table(&mut self, turn: &Turn, rows: &[Row]) -> Result<()> {
        writeln!(
            self.out,
            "\n| Section | Status | Source | Trust | Reason | Tokens |\n|---|---|---|---|---|--:|"
        )?;
        rows.iter().try_for_each(|(leaf, listed)| {
            let status = match listed {
                Listed::InPrompt => leaf.status.as_str(),
                Listed::Changed(change) => change.as_str(),
                Listed::InReply => "reply",
            };
            let reason = leaf.reason.as_ref().map(display::fact).unwrap_or_default();
            let cells = [
                &*leaf.id,
                status,
                &display::fact(&leaf.source),
                &display::fact(&leaf.trust),
                &reason,
                &display::tokens(turn, leaf.tokens()),
            ];
            writeln!(
                self.out,
                "| {} |",
                cells.map(|cell| self.inline(cell)).join(" | ")
            )
        })
    }
}

/// The line under a turn's heading.
fn facts(turn: &Turn) -> Vec<String> {
    let mut facts = vec![format!("Thread {}", turn.thread)];
    facts.extend(turn.bot.as_ref().map(ToString::to_string));
    facts.extend(turn.model.as_ref().map(ToString::to_string));
    facts.extend(turn.time.as_ref().map(Time::to_string));
    facts.push(display::fullness(turn));
    facts.extend(display::usage(turn.usage));
    if turn.rebuilt {
        facts.push("rebuilt".to_owned());
    }
    facts.extend(display::gaps(turn.gaps).map(|gaps| format!("not recorded: {gaps}")));
    facts.extend(turn.error.as_ref().map(|error| format!("failed: {error}")));
    facts
}

/// What changed since `before`. A section that is newly left out is listed with its status.
fn differences<'a>(before: &Turn, turn: &'a Turn, delta: &'a Delta) -> Vec<Row<'a>> {
    let unsent = |turn| Turn::leaves(turn).filter(|leaf| !leaf.is_sent());
    let unsent_before: FxHashSet<_> = unsent(before).map(|leaf| (&leaf.id, &leaf.text)).collect();
    let unsent_now: FxHashSet<_> = unsent(turn).map(|leaf| (&leaf.id, &leaf.text)).collect();
    let mut rows = Vec::new();
    for (leaf, change) in &delta.changes {
        if !unsent_now.contains(&(&leaf.id, &leaf.text)) {
            rows.push((leaf, Listed::Changed(*change)));
        }
    }
    for leaf in turn.leaves() {
        if !leaf.is_sent() && !unsent_before.contains(&(&leaf.id, &leaf.text)) {
            rows.push((leaf, Listed::InPrompt));
        }
    }
    rows
}
