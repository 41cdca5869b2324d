//! `prompts`: a run's instructions as templates.

use std::path::PathBuf;

use serde_json::json;

use crate::Result;
use crate::analysis::{Conduct, InstructionReader, Prompt, Prompts, Slot, SlotKind, Value};
use crate::cli::selection::Selection;
use crate::cli::{Context, Outcome, warn};
use crate::secrets::redact::Redactor;
use crate::text::ValueKind;

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// List a slot's values if it has at most this many; odd ones are always listed
    #[arg(long, value_name = "N", default_value_t = Prompts::USUAL_TOP)]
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
        let selected = self.selection.load(&self.traces, None, context)?;
        let redactor = Redactor::of(selected.run.trace());
        let trace = selected.trace();
        let prompts = Prompts::of(&trace);
        if self.json {
            let run = InstructionReader::new(&trace);
            let listed = prompts.list().into_iter();
            let mut json = listed
                .map(|prompt| self.prompt_json(prompt, &run))
                .collect();
            redactor.json(&mut json);
            context.out.json(&json)?;
        } else {
            let report = prompts.report(&trace, self.top, self.text);
            context.out.redacted(report, &redactor);
        }
        prompts.caveats().iter().for_each(warn);
        Ok(Outcome::Success)
    }

    fn prompt_json(&self, prompt: &Prompt, run: &InstructionReader) -> serde_json::Value {
        let slot_json = |slot: &Slot| {
            let odd = prompt.odd_values(slot, run);
            let is_odd = |value: &Value| value.is_among(&odd);
            let ranked = slot.commonest_first().into_iter().enumerate();
            let values: Vec<_> = ranked
                .filter(|(rank, value)| *rank < self.top || is_odd(value))
                .map(|(_, value)| value_json(slot, value, is_odd(value), run))
                .collect();
            let place = slot.whereabouts(run);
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

fn value_json(
    slot: &Slot,
    value: &Value,
    is_odd: bool,
    run: &InstructionReader,
) -> serde_json::Value {
    let conduct = Conduct::of(run.trace, &value.turns);
    let mut json = json!({
        "value": value.text(run),
        "count": value.turns.len(),
        "conversations": conduct.conversations.len(),
        "threads": conduct.conversations,
        "calls": conduct.calls,
        "errors": conduct.errors,
        "odd": is_odd,
    });
    if slot.kind == SlotKind::Optional {
        json["present"] = json!(value.shape != ValueKind::Blank);
    }
    json
}
