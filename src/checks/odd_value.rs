//! A slot of the prompt that holds, in a few conversations, a value unlike all its others.

use std::cell::RefCell;

use super::{Check, CheckReport, CheckStep, Finding, Observer, broken_value};
use crate::analysis::{
    InstructionReader, Oddity, Prompt, Prompts, Slot, SlotKind, Value, conversations,
};
use crate::model::{Source, Trace, TurnId};
use crate::text::{ValueKind, clip, counted};

const LONGEST_VALUE: usize = 30;
/// A slot with more values is described by their kind.
const MOST_VALUES_NAMED: usize = 4;

pub const CHECK: Check = Check {
    name: "odd-value",
    fires: "a slot of the prompt holds, in a few conversations, a value unlike all its others",
    rationale: "\
A lookup that fails for one customer in a hundred leaves a prompt that still reads well, and the model acts on it.
The slots are those that `promptscope prompts` works out from the log. It is an error if one is blank or a null in
at most a tenth of the conversations, and so are empty documents under a label such as `Context:`. A number that its
sentence cannot do without is an error however often it is missing.

What healthy data has too is a note: rare text among numbers or times, a rare number fifty times the largest of a few
others, `None` in a field of text with few values, and documents that are often empty. A rare name or id is not odd.
Where `broken-value` finds the same value in the same turns, only this check reports it.",
    example: "You may refund up to $100.   (497 conversations)\nYou may refund up to $.      (3 conversations)",
    observer: || Box::new(OddValue::default()),
};

#[derive(Default)]
struct OddValue {
    /// Slots are only brought up to date when findings are asked for.
    prompts: RefCell<Prompts>,
}

impl Observer for OddValue {
    fn observe(&mut self, step: &CheckStep, _: &mut CheckReport) {
        self.prompts.get_mut().add(step.subject.trace, step.turn);
    }

    fn conclude(&self, trace: &Trace, report: &mut CheckReport) {
        let mut prompts = self.prompts.borrow_mut();
        prompts.settle(trace);
        let run = &InstructionReader::new(trace);
        for prompt in prompts.list() {
            for slot in &prompt.slots {
                for odd in prompt.oddities(slot, run) {
                    let turns = Value::turns_of(&odd.values);
                    let is_missing = odd.values[0].shape.is_missing();
                    let fault = (&prompt.agent, &slot.label, is_missing, odd.may_be_meant);
                    report.add_all(&turns, fault, || {
                        describe(run, prompt, slot, &odd, &turns).note_if(odd.may_be_meant)
                    });
                }
            }
        }
    }
}

/// One fault is one finding. This check's is kept, since it also says what the value usually is.
pub(super) fn drop_repeats(findings: &mut Vec<Finding>) {
    let mut odd: Vec<_> = findings
        .extract_if(.., |finding| finding.check == CHECK.name)
        .collect();
    findings.retain(|finding| {
        if finding.check != broken_value::CHECK.name {
            return true;
        }
        let Some(same) = odd.iter_mut().find(|odd| is_same_fault(odd, finding)) else {
            return true;
        };
        if finding.is_error() {
            same.severity = finding.severity;
        }
        false
    });
    findings.extend(odd);
}

fn is_same_fault(one: &Finding, other: &Finding) -> bool {
    let (Some(here), Some(there)) = (&one.range, &other.range) else {
        return false;
    };
    // A blank has an empty range, so touching counts.
    let is_same_text = here.start <= there.end && there.start <= here.end;
    is_same_text && one.section == other.section && one.turns == other.turns
}

fn describe(
    run: &InstructionReader,
    prompt: &Prompt,
    slot: &Slot,
    oddity: &Oddity,
    turns: &[TurnId],
) -> Finding {
    let odd = &oddity.values;
    let first = odd
        .iter()
        .find(|value| value.turns[0] == turns[0])
        .unwrap_or(&odd[0]);
    let place = first.whereabouts(run);
    let name = match place.as_ref().and_then(|place| place.expression.as_ref()) {
        Some(expression) => format!("`{expression}`"),
        None => "the value".to_owned(),
    };
    let mut message = format!(
        "{name} in \"{}\" is {} in {} of {}, and elsewhere {}",
        slot.label_with("{}"),
        spelled(first, run),
        conversations(run.trace, turns).len(),
        counted(prompt.conversations(), "conversation"),
        usual(slot, odd, run),
    );
    if let Some(companion) = companion(prompt, slot, turns, run) {
        message += &format!("; only they have \"{companion}\"");
    }
    message += if oddity.may_be_meant {
        "; if that is not meant, fix what fills it in"
    } else {
        "; fix what fills it in, and make a missing value an error"
    };
    let Some(place) = place else {
        return Finding::new(message);
    };
    Finding {
        file: place
            .source
            .as_ref()
            .and_then(Source::path)
            .map(str::to_owned),
        line: place.source.as_ref().and_then(Source::line),
        ..Finding::at(&place.section, place.range, message)
    }
}

fn spelled(value: &Value, run: &InstructionReader) -> String {
    match value.shape {
        ValueKind::Blank => "blank".to_owned(),
        ValueKind::Number => clip(&value.text(run), LONGEST_VALUE),
        _ => format!("\"{}\"", clip(&value.text(run), LONGEST_VALUE)),
    }
}

/// Such as "100 or 80". Only numbers are spelled out, since text is often about a person.
fn usual(slot: &Slot, odd: &[&Value], run: &InstructionReader) -> String {
    let shape = slot.usual_shape().unwrap_or(ValueKind::Words);
    if shape != ValueKind::Number || slot.values.len() > MOST_VALUES_NAMED + odd.len() {
        return shape.phrase().to_owned();
    }
    let mut others = slot.commonest_first();
    others.retain(|value| !value.is_among(odd));
    let spelled: Vec<_> = others.iter().map(|value| spelled(value, run)).collect();
    spelled.join(" or ")
}

/// Another slot's value that these very turns have, in its words. It is often the key of the lookup.
fn companion(
    prompt: &Prompt,
    odd: &Slot,
    turns: &[TurnId],
    run: &InstructionReader,
) -> Option<String> {
    // Where each conversation has a value of its own, as with names, that explains nothing.
    let is_category = |slot: &Slot| 2 * slot.values.len() <= prompt.conversations();
    let mut others = prompt.slots.iter().filter(|slot| {
        slot.number != odd.number && slot.kind == SlotKind::Inline && is_category(slot)
    });
    others.find_map(|slot| {
        let value = slot.values.iter().find(|value| value.turns[..] == *turns)?;
        Some(slot.label_with(&clip(&value.text(run), LONGEST_VALUE)))
    })
}
