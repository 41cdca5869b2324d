//! `prompts`: a run's instructions as templates.

use std::path::PathBuf;

use serde_json::json;

use crate::Result;
use crate::analysis::{
    Conduct, MOST_PROMPTS, Prompt, Prompts, Shape, Slot, SlotKind, Value, conversations_named,
};
use crate::cli::output::{BAD, BOLD, Cell, DIM, Output, PLAIN};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::model::Trace;
use crate::secrets::redact;
use crate::text::{clip, counted, thousands, visible};

/// Without `--text`, a longer template is cut down to its first line and the lines that vary.
const MOST_LINES: usize = 40;
const VALUE_CELLS: usize = 40;
const EXAMPLES: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// List a slot's values if it has at most this many; odd ones are always listed
    #[arg(long, value_name = "N", default_value_t = 8)]
    top: usize,
    /// Print long templates whole
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let trace = self.selection.load(&self.traces, None, context)?.trace();
        let prompts = Prompts::of(&trace);
        let out = &mut context.out;
        if self.json {
            let listed = prompts.list().into_iter();
            let mut json = listed
                .map(|prompt| self.prompt_json(prompt, &trace))
                .collect();
            redact::json(&mut json);
            out.json(&json)?;
        } else {
            for (number, prompt) in (1..).zip(prompts.list()) {
                self.print(number, prompt, &trace, out)?;
            }
        }
        if prompts.without > 0 {
            warn(format!(
                "no system prompt in {}",
                counted(prompts.without, "turn")
            ));
        }
        if prompts.unlisted > 0 {
            let turns = counted(prompts.unlisted, "turn");
            warn(format!(
                "only the first {MOST_PROMPTS} prompts are listed, which leaves out {turns}; narrow the run with --where"
            ));
        }
        Ok(Outcome::Success)
    }

    fn print(&self, number: usize, prompt: &Prompt, trace: &Trace, out: &mut Output) -> Result<()> {
        if number > 1 {
            out.line(PLAIN, "")?;
        }
        out.line(
            BOLD,
            &visible(&format!("prompt {number}: {}", prompt.headline())),
        )?;
        self.print_template(prompt, out)?;
        let whole = Conduct::of(trace, &prompt.turns);
        let mut rows = Vec::new();
        for slot in &prompt.slots {
            rows.extend(self.rows(prompt, slot, &whole, trace));
        }
        if !rows.is_empty() {
            out.line(PLAIN, "")?;
        }
        out.table(
            &["SLOT", "VALUE", "CONVERSATIONS", "THE MODEL CALLED"],
            &rows,
        )
    }

    fn print_template(&self, prompt: &Prompt, out: &mut Output) -> Result<()> {
        let is_whole = self.text || prompt.text.lines().count() <= MOST_LINES;
        let mut left_out = 0;
        for (index, line) in prompt.text.lines().enumerate() {
            let has = |slot: &Slot| {
                let number = slot.number;
                line.contains(&format!("{{{number}}}")) || line.contains(&format!("[{number}: "))
            };
            let varies = prompt.slots.iter().any(has);
            if is_whole || varies || index == 0 {
                out.line(
                    if varies { PLAIN } else { DIM },
                    format!("  {line}").trim_end(),
                )?;
            } else {
                left_out += 1;
            }
        }
        if left_out > 0 {
            let lines = counted(left_out, "fixed line");
            out.line(DIM, &format!("  ({lines} left out; see --text)"))?;
        }
        Ok(())
    }

    fn rows(&self, prompt: &Prompt, slot: &Slot, whole: &Conduct, trace: &Trace) -> Vec<Vec<Cell>> {
        let odd = prompt.odd_values(slot, trace);
        let mut listed = slot.commonest_first();
        let mut rows = Vec::new();
        if listed.len() > self.top {
            let examples = listed.iter().take(EXAMPLES);
            let examples: Vec<_> = examples.map(|value| slot.caption(value, trace)).collect();
            let summary = format!(
                "{}: {}, …",
                counted(listed.len(), "value"),
                examples.join(", ")
            );
            rows.push(vec![
                Cell::left(""),
                Cell::left(clip(&summary, VALUE_CELLS)).styled(DIM),
                Cell::right(""),
                Cell::left(""),
            ]);
            listed = odd.iter().copied().take(self.top).collect();
        }
        for value in listed {
            let conduct = Conduct::of(trace, &value.turns);
            let mut remark = conduct.beside(whole);
            let mut style = PLAIN;
            if odd.iter().any(|odd| std::ptr::eq(*odd, value)) {
                let named = conversations_named(&conduct.conversations);
                remark = format!("{remark}  ! odd: {}", redact::text(&named));
                style = BAD;
            }
            rows.push(vec![
                Cell::left(""),
                Cell::left(clip(&slot.caption(value, trace), VALUE_CELLS)).styled(style),
                Cell::right(thousands(conduct.conversations.len() as i64)).styled(style),
                Cell::left(remark.trim_start()).styled(style),
            ]);
        }
        if let Some(first) = rows.first_mut() {
            first[0] = Cell::left(slot.title(trace));
        }
        rows
    }

    fn prompt_json(&self, prompt: &Prompt, trace: &Trace) -> serde_json::Value {
        let slot_json = |slot: &Slot| {
            let odd = prompt.odd_values(slot, trace);
            let is_odd = |value: &Value| odd.iter().any(|odd| std::ptr::eq(*odd, value));
            let ranked = slot.commonest_first().into_iter().enumerate();
            let values: Vec<_> = ranked
                .filter(|(rank, value)| *rank < self.top || is_odd(value))
                .map(|(_, value)| value_json(slot, value, is_odd(value), trace))
                .collect();
            let place = slot.whereabouts(trace);
            json!({
                "slot": slot.number,
                "kind": slot.kind.as_str(),
                "label": slot.label,
                "section": place.as_ref().map(|place| &place.section.id),
                "source": place.as_ref().and_then(|place| place.source.as_ref()),
                "expression": place.as_ref().and_then(|place| place.expression.as_ref()),
                "distinct": slot.values.len(),
                "values": values,
            })
        };
        json!({
            "template": prompt.text,
            "agent": prompt.agent,
            "count": prompt.turns.len(),
            "first_turn": prompt.turns[0],
            "conversations": prompt.conversations(),
            "slots": prompt.slots.iter().map(slot_json).collect::<Vec<_>>(),
        })
    }
}

fn value_json(slot: &Slot, value: &Value, is_odd: bool, trace: &Trace) -> serde_json::Value {
    let conduct = Conduct::of(trace, &value.turns);
    let mut json = json!({
        "value": value.text(trace),
        "count": value.turns.len(),
        "conversations": conduct.conversations.len(),
        "threads": conduct.conversations,
        "calls": conduct.calls,
        "errors": conduct.errors,
        "odd": is_odd,
    });
    if slot.kind == SlotKind::Optional {
        json["present"] = json!(value.shape != Shape::Blank);
    }
    json
}
