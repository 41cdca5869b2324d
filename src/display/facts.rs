//! A section's name and facts.

use std::fmt::Display;

use crate::model::{Basis, Fact, Kinship, Name, Pasted, Section, StartingCall, Trust, Turn};

/// What stands before a value, so that its basis can be read without colour.
pub fn basis_sign(basis: Basis) -> &'static str {
    match basis {
        Basis::Recorded => "",
        Basis::Matched => "=",
        Basis::Inferred => "?",
    }
}

/// The value, after the sign of its basis.
pub fn fact(fact: &Fact<impl Display>) -> String {
    format!("{}{}", basis_sign(fact.basis), fact.value)
}

/// As [`fact`], for where a guess is told by its style and needs no sign.
pub fn quiet_fact(known: &Fact<impl Display>) -> String {
    match known.basis {
        Basis::Inferred => known.value.to_string(),
        _ => fact(known),
    }
}

/// The section's reason, for where a blank will not do.
pub fn reason(section: &Section) -> Fact<Name> {
    let reason = section.reason.clone();
    reason.unwrap_or_else(|| Fact::inferred("not known"))
}

/// Such as "model, turn 3", or a document's file and line.
pub fn origin(value: &Pasted) -> String {
    match value.turn {
        Some(turn) => format!("{}, turn {turn}", value.origin),
        None => value.origin.to_string(),
    }
}

/// Whether it is a group that holds several levels of trust.
pub fn has_mixed_trust(section: &Section) -> bool {
    section.trust == Fact::inferred(Trust::Unknown) && !section.is_leaf()
}

/// The section's trust or, for a group that holds several levels, "mixed".
pub fn trust(section: &Section) -> String {
    if has_mixed_trust(section) {
        return "mixed".to_owned();
    }
    fact(&section.trust)
}

/// The section's id without its parent's: `Role` for `system/Role` under `system`.
pub fn label<'a>(section: &'a Section, parent: &str) -> &'a str {
    let rest = section.id.strip_prefix(parent.trim_end_matches('/'));
    match rest.and_then(|rest| rest.strip_prefix('/')) {
        Some(own) if !own.is_empty() && !parent.is_empty() => own,
        _ => &section.id,
    }
}

/// Such as "Task in turn 3".
pub fn starting_call(call: &StartingCall) -> String {
    format!("{} in turn {}", call.tool, call.turn)
}

/// Says so if the turn is a subagent's.
pub fn delegation(turn: &Turn) -> Option<String> {
    Some(match &turn.delegation.as_ref()?.call {
        Some(call) => format!("a subagent, started by {}", starting_call(call)),
        None => "a subagent".to_owned(),
    })
}

/// The model that was asked for, and the one that answered if that is more than another name for it.
pub fn model(turn: &Turn) -> Option<String> {
    let asked = turn.model.as_ref()?;
    let other = (turn.answered_by()).filter(|it| Kinship::of(asked, it) != Kinship::Same);
    Some(other.map_or_else(|| asked.to_string(), |it| format!("{asked} → {it}")))
}
