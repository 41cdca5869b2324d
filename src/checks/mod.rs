//! The checks, one a file. Each is structural: no lists of phrases, and no calls to a model.

mod capability_mismatch;
mod duplicate_rule;
mod finding;
mod missing_context_tag;
mod missing_variable;
mod over_budget;
mod provenance_mismatch;
mod secret;
mod shadowed_override;
mod stale_template;
mod tag_breakout;
mod trust_escalation;
mod unresolved_variable;
mod volatile_prefix;
mod workspace;

pub use finding::{Comparison, Finding};
pub use workspace::Checked;

use crate::model::Trace;
use crate::workspace::{Assembly, Workspace};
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
    missing_variable::CHECK,
    missing_context_tag::CHECK,
    shadowed_override::CHECK,
    stale_template::CHECK,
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
    in_turns: fn(&Subject, &mut Report),
    /// For what a workspace's files show although no scenario does.
    in_files: Option<fn(&Workspace, &mut Report)>,
}

/// The turns that are being checked.
struct Subject<'a> {
    trace: &'a Trace,
    workspace: Option<&'a Workspace>,
    /// Set if the trace is one turn that the workspace has just assembled.
    assembly: Option<&'a Assembly>,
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
        ALL.iter()
            .find(|check| check.name.eq_ignore_ascii_case(&wanted))
            .ok_or_else(|| {
                let names: Vec<_> = ALL.iter().map(|check| check.name).collect();
                Error::Usage(format!(
                    "there is no check named `{name}`; use one of: {}",
                    names.join(", ")
                ))
            })
    }
}

impl Checks {
    /// Leaves these out too. An unknown name is an error.
    pub fn without(mut self, names: &[String]) -> Result<Checks> {
        for name in names {
            self.silenced.push(Check::named(name)?.name);
        }
        Ok(self)
    }

    /// The findings in a trace whose tokens are counted, by first turn. A workspace adds what it
    /// shows about the trace's templates and tools.
    pub fn trace(&self, trace: &Trace, workspace: Option<&Workspace>) -> Vec<Finding> {
        self.run(|check, report| {
            (check.in_turns)(
                &Subject {
                    trace,
                    workspace,
                    assembly: None,
                },
                report,
            )
        })
    }

    fn run(&self, run: impl Fn(&Check, &mut Report)) -> Vec<Finding> {
        let mut findings = Vec::new();
        for check in ALL
            .iter()
            .filter(|check| !self.silenced.contains(&check.name))
        {
            let mut report = Report::new(check.name);
            run(check, &mut report);
            findings.extend(report.finish());
        }
        findings.sort_by_key(Finding::turn);
        findings
    }
}
