//! The checks, one a file. Each is structural: no lists of phrases, and no calls to a model.

mod capability_mismatch;
mod duplicate_rule;
mod finding;
mod over_budget;
mod provenance_mismatch;
mod secret;
mod tag_breakout;
mod trust_escalation;
mod unresolved_variable;
mod volatile_prefix;

pub use finding::{Comparison, Finding};

use crate::model::Trace;
use crate::{Error, Result};
use finding::Report;

/// Every check, the gravest first.
pub const ALL: &[Check] = &[
    trust_escalation::CHECK,
    tag_breakout::CHECK,
    secret::CHECK,
    capability_mismatch::CHECK,
    provenance_mismatch::CHECK,
    over_budget::CHECK,
    unresolved_variable::CHECK,
    duplicate_rule::CHECK,
    volatile_prefix::CHECK,
];

/// A check and its documentation, which is Markdown.
pub struct Check {
    pub name: &'static str,
    /// Completes "Fires when".
    pub fires: &'static str,
    pub rationale: &'static str,
    pub example: &'static str,
    run: fn(&Subject, &mut Report),
}

/// What is being checked.
struct Subject<'a> {
    trace: &'a Trace,
}

/// The checks to run. The default is all of them.
#[derive(Debug, Clone, Default)]
pub struct Checks {
    silenced: Vec<&'static str>,
}

impl Check {
    /// The check with this name, in any letter case.
    pub fn named(name: &str) -> Result<&'static Check> {
        let wanted = name.trim().replace('_', "-");
        ALL.iter().find(|check| check.name.eq_ignore_ascii_case(&wanted)).ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|check| check.name).collect();
            Error::Refused(format!("there is no check named `{name}`; use one of: {}", names.join(", ")))
        })
    }
}

impl Checks {
    /// Every check but these. An unknown name is an error.
    pub fn without(names: &[String]) -> Result<Checks> {
        Ok(Checks { silenced: names.iter().map(|name| Ok(Check::named(name)?.name)).collect::<Result<_>>()? })
    }

    /// The findings in a trace whose tokens are counted, by first turn.
    pub fn trace(&self, trace: &Trace) -> Vec<Finding> {
        self.run(&Subject { trace })
    }

    fn run(&self, subject: &Subject) -> Vec<Finding> {
        let mut findings = Vec::new();
        for check in ALL.iter().filter(|check| !self.silenced.contains(&check.name)) {
            let mut report = Report::new(check.name);
            (check.run)(subject, &mut report);
            findings.extend(report.finish());
        }
        findings.sort_by_key(Finding::turn);
        findings
    }
}
