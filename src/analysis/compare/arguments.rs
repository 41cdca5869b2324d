//! The arguments that changed where both runs answer the same question with the same tool.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::Value;

use crate::analysis::difference::fields;
use crate::analysis::{asked, calls};
use crate::model::{Trace, TurnId, parse_json};
use crate::secrets::redact::Redactor;
use crate::text::ValueKind;

#[derive(Debug, Clone, Serialize)]
pub struct ChangedArgument {
    pub tool: String,
    pub path: String,
    /// An example. It is `None` where the argument is not given.
    pub before: Option<String>,
    pub after: Option<String>,
    /// The turns of the newer run in which it changed.
    pub turns: Vec<TurnId>,
}

/// What was asked, the tool, and how many calls of that tool come before in the reply.
type Occasion<'a> = (u64, &'a str, usize);

/// The shortest values first: a model words its prose anew each time, but a number is a decision.
pub fn between(old: &Trace, new: &Trace, redactor: &Redactor) -> Vec<ChangedArgument> {
    let earlier = calls_by_occasion(old);
    let mut later = Vec::from_iter(calls_by_occasion(new));
    later.sort_by_key(|(occasion, call)| (call.map(|(turn, _)| turn), *occasion));
    let mut found: BTreeMap<_, ChangedArgument> = BTreeMap::new();
    for (occasion @ (_, tool, _), call) in later {
        let (Some(Some((_, before))), Some((turn, after))) = (earlier.get(&occasion), call) else {
            continue;
        };
        if *before == after {
            continue;
        }
        let [before, after] = [*before, after].map(|arguments| {
            let mut value = parse_json(arguments).unwrap_or_else(|_| Value::from(arguments));
            redactor.json(&mut value);
            value
        });
        for difference in fields::differences(tool, &[&before], &[&after]) {
            let shape = ValueKind::of(difference.after.as_deref().unwrap_or_default());
            if matches!(shape, ValueKind::Clock | ValueKind::Id) {
                continue;
            }
            let path = difference.path.unwrap_or_default();
            let changed = found
                .entry((tool, path.clone()))
                .or_insert(ChangedArgument {
                    tool: tool.to_owned(),
                    path,
                    before: difference.before,
                    after: difference.after,
                    turns: Vec::new(),
                });
            changed.turns.push(turn);
        }
    }
    let mut found = Vec::from_iter(found.into_values());
    found.sort_by_key(|changed| changed.after.as_ref().map(String::len));
    found
}

/// Each call's turn and arguments. `None` where the run itself answers an occasion in several ways.
fn calls_by_occasion(trace: &Trace) -> FxHashMap<Occasion<'_>, Option<(TurnId, &str)>> {
    let mut found = FxHashMap::default();
    for turn in &trace.turns {
        let question = asked(turn).map_or(0, |part| part.text.fingerprint());
        let mut counts: FxHashMap<&str, usize> = FxHashMap::default();
        for (tool, arguments) in calls(turn) {
            let nth = counts.entry(tool).or_default();
            let known = found
                .entry((question, tool, *nth))
                .or_insert(Some((turn.id, arguments)));
            known.take_if(|(_, first)| *first != arguments);
            *nth += 1;
        }
    }
    found
}
