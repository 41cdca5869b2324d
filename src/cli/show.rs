//! `show`: one turn's tree.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Value, json};

use super::output::Output;
use super::turns::Summary;
use super::{Context, Outcome};
use crate::analysis::{Ages, Change};
use crate::model::{Section, Status, Time, Trace, Trust, Turn};
use crate::report::{self, Cell, Line, Report, Span, Surface, Tone, WIDEST_COLUMN, squeezed};
use crate::secrets::redact::Redactor;
use crate::text::{clip, visible, width};
use crate::{Result, display};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// The turn, counted from 1 [default: the last]
    #[arg(long, value_name = "N")]
    turn: Option<usize>,
    /// Also print each section's text
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let trace = context.trace(&self.trace)?;
        let turn = trace.numbered(self.turn.unwrap_or(trace.last_number()))?;
        if self.json {
            context.out.json(&turn_json(trace, turn))?;
            return Ok(Outcome::Success);
        }
        print_tree(trace, turn, &mut context.out);
        if self.text {
            for leaf in turn.leaves().chain(turn.reply_leaves()) {
                let mut report = Report::default();
                report
                    .line(Tone::Title, format!("── {} ({})", leaf.id, leaf.status))
                    .quote_after("> ", Tone::Text, &leaf.text);
                context.out.line(Tone::Text, "");
                context.out.report(&report);
            }
        }
        Ok(Outcome::Success)
    }
}

pub fn print_tree(trace: &Trace, turn: &Turn, out: &mut Output) {
    let mut title = vec![format!("turn {}/{}", turn.id, trace.turns.len())];
    title.extend(turn.bot.as_ref().map(ToString::to_string));
    title.extend(display::model(turn));
    title.extend(turn.time.as_ref().map(Time::to_string));
    title.push(display::fullness(turn));
    title.extend(display::usage(turn.usage));
    title.extend(turn.is_stale().then(|| display::STALE.to_owned()));
    title.extend(turn.rebuilt.then(|| "rebuilt".to_owned()));
    out.line(Tone::Title, &visible(&title.join("  ")));
    if let Some(error) = &turn.error {
        out.line(Tone::Bad, &format!("failed: {error}"));
    }
    let mut table = Table {
        turn,
        ages: Ages::of(trace, turn),
        rows: Vec::new(),
    };
    for section in display::rows(turn)
        .iter()
        .chain(turn.reply.as_ref().map(|reply| &reply.section))
    {
        table.add(section, "", 0);
    }
    out.lines(table.lines(out.width().unwrap_or(u16::MAX.into())));
    out.line(
        Tone::Dim,
        "? inferred  = matched  ~ estimated  + new  Δ changed; the reply is not counted",
    );
}

const HEADINGS: [&str; 5] = ["  SECTION", "SOURCE", "TRUST", "REASON", "TOKENS"];

struct Table<'a> {
    turn: &'a Turn,
    ages: Ages,
    rows: Vec<Vec<Cell>>,
}

impl Table<'_> {
    /// What is too long for its column stands whole on a line below, so that nothing is cut.
    fn lines(mut self, cells: usize) -> Vec<Line> {
        let [name, source, trust, reason, tokens] = std::array::from_fn(|column| {
            let texts = self
                .rows
                .iter()
                .map(|row| width(&visible(&row[column].span.text)));
            let widest = texts.max().unwrap_or(0).min(WIDEST_COLUMN);
            widest.max(HEADINGS[column].len())
        });
        let room = cells.saturating_sub(trust + tokens + 4);
        // Most rows have no reason, so its column is the first to give way.
        let mut fitted = squeezed(&[name, source], room);
        let left = room.saturating_sub(fitted[0] + fitted[1] + 4);
        fitted.push(if left < HEADINGS[3].len() {
            0
        } else {
            left.min(reason)
        });
        let mut below = Vec::new();
        for row in &mut self.rows {
            let name = visible(&row[0].span.text).into_owned();
            let depth = name.chars().skip(1).take_while(|c| *c == ' ').count();
            let mut moved = Vec::new();
            if width(&name) > fitted[0] {
                row[0].span.text = clip(&name, fitted[0]);
                moved.push(name.chars().skip(1 + depth).collect());
            }
            for (column, cells, word) in [(1, fitted[1], "from"), (3, fitted[2], "why")] {
                let text = &mut row[column].span.text;
                if width(&visible(text)) > cells {
                    moved.push(format!("{word} {}", visible(&std::mem::take(text))));
                }
            }
            let (indent, tone) = (" ".repeat(depth + 3), row[0].span.tone);
            let line = |text: String| Line::of(vec![Span::new(tone, format!("{indent}{text}"))]);
            below.push(Vec::from_iter(moved.into_iter().map(line)));
        }
        let table = report::Table::of(&HEADINGS, self.rows);
        let below = [Vec::new()].into_iter().chain(below);
        let rows = table.lines(Surface::Terminal).zip(below);
        rows.flat_map(|(row, below)| [row].into_iter().chain(below))
            .collect()
    }

    fn add(&mut self, section: &Section, parent: &str, depth: usize) {
        let count = display::tokens(self.turn, section.tokens());
        let tokens = if section.status == Status::Sent {
            count
        } else {
            format!("{} {count}", section.status)
        };
        let style = if section.is_sent() {
            Tone::Text
        } else {
            Tone::Dim
        };
        let mark = match self.ages.mark(section) {
            Some(Change::Added) => '+',
            Some(_) => 'Δ',
            None => ' ',
        };
        let reason = section.reason.as_ref().map(display::fact);
        let untrusted = section.trust.value == Trust::Untrusted;
        self.rows.push(vec![
            Cell::left(format!(
                "{mark} {}{}",
                "  ".repeat(depth),
                display::label(section, parent)
            ))
            .styled(style),
            Cell::left(display::fact(&section.source)).styled(style),
            Cell::left(display::trust(section)).styled(if untrusted { Tone::Bad } else { style }),
            Cell::left(reason.unwrap_or_default()).styled(style),
            Cell::right(tokens).styled(style),
        ]);
        for child in section.children.iter() {
            self.add(child, &section.id, depth + 1);
        }
    }
}

fn turn_json(trace: &Trace, turn: &Turn) -> Value {
    let ages = Ages::of(trace, turn);
    let mut json = json!(Summary::of(turn, &Redactor::default()));
    json["window"] = json!(turn.tally.as_ref().and_then(|tally| tally.window));
    if turn.limit_is_guessed() {
        json["window_guessed"] = json!(true);
    }
    json["unrecorded"] = json!(display::gaps(turn.gaps));
    json["settings"] = turn
        .prompt
        .settings
        .iter()
        .map(|(key, _)| (&**key, turn.prompt.setting(key)))
        .collect();
    json["sections"] = sections_json(&display::rows(turn), &ages);
    json["response"] = json!(
        turn.reply
            .as_ref()
            .map(|reply| section_json(&reply.section, &ages))
    );
    json
}

fn sections_json(sections: &[Arc<Section>], ages: &Ages) -> Value {
    sections
        .iter()
        .map(|section| section_json(section, ages))
        .collect()
}

fn section_json(section: &Section, ages: &Ages) -> Value {
    let reason = display::reason(section);
    let mut json = json!({
        "id": section.id,
        "kind": section.kind,
        "role": section.role,
        "source": section.source.value,
        "trust": section.trust.value,
        "reason": reason.value,
        "status": section.status,
        "lifetime": section.lifetime,
        "tokens": section.tokens(),
        "basis": {"source": section.source.basis, "trust": section.trust.basis, "reason": reason.basis},
    });
    let details = section.details.as_deref().cloned().unwrap_or_default();
    let holes = section.holes().into_iter().map(|hole| {
        json!({"start": hole.range.start, "end": hole.range.end, "expression": hole.expression, "value": hole.value, "source": hole.source})
    });
    let holes: Vec<Value> = holes.collect();
    let pasted = section.pasted().iter().map(|value| {
        json!({"start": value.range.start, "end": value.range.end, "trust": value.trust, "source": value.origin, "turn": value.turn})
    });
    let pasted: Vec<Value> = pasted.collect();
    let optional = [
        ("text", json!(section.is_leaf().then_some(&section.text))),
        ("original", json!(details.original)),
        ("template", json!(details.template)),
        ("priority", details.priority),
        ("score", details.score),
        ("version", details.version),
        ("meta", details.meta),
        (
            "candidates",
            json!((!details.candidates.is_empty()).then_some(&details.candidates)),
        ),
        ("holes", json!((!holes.is_empty()).then_some(holes))),
        ("pasted", json!((!pasted.is_empty()).then_some(pasted))),
        ("change", json!(ages.mark(section).map(Change::as_str))),
        ("tool", json!(section.tool())),
        ("cache_marker", json!(section.cache_marker.then_some(true))),
    ];
    for (key, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
        json[key] = value;
    }
    if !section.is_leaf() {
        json["children"] = sections_json(&section.children.to_vec(), ages);
    }
    json
}
