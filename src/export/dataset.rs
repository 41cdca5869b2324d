//! One line of JSON a turn, for an evaluation or for training.

use std::io::Write;

use serde_json::{Value, json};

use super::extract::Cleaner;
use super::review::Review;
use super::whole_request::self_contained;
use crate::analysis::{calls, said};
use crate::model::{Json, Text, Turn};
use crate::{Error, Result};

/// Calls `step` after each turn.
pub fn write(
    review: &Review,
    out: &mut dyn Write,
    step: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let mut cleaner = Cleaner::new(review.secrets);
    let notes = review.notes_by_conversation();
    let field = |value: Value| Some(Json::Raw(Text::of_json(&value)));
    for turn in review.turns {
        let opinion = review.verdicts.of(&turn.thread);
        let line = Json::object([
            ("thread", field(json!(turn.thread))),
            ("turn", field(json!(turn.id))),
            (
                "request",
                self_contained(turn).or_else(|| field(Value::Null)),
            ),
            ("reply", field(reply(turn))),
            ("verdict", field(json!(opinion.verdict))),
            ("tags", field(json!(opinion.tags))),
            (
                "notes",
                field(json!(notes.get(&turn.thread).unwrap_or(&Vec::new()))),
            ),
        ]);
        writeln!(out, "{}", cleaner.json("", &line)).map_err(Error::Output)?;
        step()?;
    }
    Ok(())
}

/// The same for every API. Null unless the model answered this very request.
fn reply(turn: &Turn) -> Value {
    if turn.reply.is_none() || turn.is_stale() {
        return Value::Null;
    }
    let calls = calls(turn).map(|(name, arguments)| json!({"name": name, "arguments": arguments}));
    json!({"text": said(turn), "calls": Vec::from_iter(calls)})
}
