//! The checks, one a file. None calls a model.

mod broken_schema;
mod broken_value;
mod capability_mismatch;
mod checker;
mod crossed_users;
mod duplicate_rule;
mod failed_call;
mod finding;
mod invalid_request;
mod lost_history;
mod lost_instructions;
mod lost_message;
mod lost_reply;
mod mangled_text;
mod messages;
mod missing_context_tag;
mod missing_variable;
mod odd_value;
mod over_budget;
mod prompt_injection;
mod provenance_mismatch;
mod reordered_history;
mod repeated_message;
mod repeated_request;
mod report;
mod same_passage;
mod secret;
mod setbacks;
mod shadowed_override;
mod stale_clock;
mod stale_template;
mod step;
mod surroundings;
mod tag_breakout;
mod tool_loop;
mod truncated_input;
mod trust_escalation;
mod unanswered_call;
mod unfinished_reply;
mod unpaired_tool_call;
mod unresolved_variable;
mod volatile_prefix;
mod withdrawn_tool;
mod workspace;
mod wrong_model;

pub use checker::Checker;
pub use finding::{Comparison, Finding, Severity, by_importance, summary};
pub use step::Subject;
pub use workspace::Checked;

use crate::model::Trace;
use crate::trust::Arrivals;
use crate::workspace::{Assembly, Workspace};
use crate::{Error, Result};
use report::CheckReport;
use step::{CheckStep, SharedRow};

/// The name of a broken rule's finding. It is silenced and filtered by as a check's name is.
pub const EXPECTATION: &str = "expectation";

/// Every check, the gravest first.
pub const ALL: &[Check] = &[
    trust_escalation::CHECK,
    tag_breakout::CHECK,
    prompt_injection::CHECK,
    secret::CHECK,
    crossed_users::CHECK,
    unpaired_tool_call::CHECK,
    invalid_request::CHECK,
    lost_instructions::CHECK,
    truncated_input::CHECK,
    broken_value::CHECK,
    odd_value::CHECK,
    capability_mismatch::CHECK,
    provenance_mismatch::CHECK,
    over_budget::CHECK,
    // It keeps quiet where one of the checks above has said why the call failed.
    failed_call::CHECK,
    wrong_model::CHECK,
    unfinished_reply::CHECK,
    broken_schema::CHECK,
    lost_history::CHECK,
    lost_reply::CHECK,
    reordered_history::CHECK,
    repeated_message::CHECK,
    repeated_request::CHECK,
    tool_loop::CHECK,
    mangled_text::CHECK,
    unresolved_variable::CHECK,
    missing_variable::CHECK,
    missing_context_tag::CHECK,
    shadowed_override::CHECK,
    stale_template::CHECK,
    duplicate_rule::CHECK,
    volatile_prefix::CHECK,
    stale_clock::CHECK,
    same_passage::CHECK,
    lost_message::CHECK,
    withdrawn_tool::CHECK,
    unanswered_call::CHECK,
];

/// A check and its documentation, which is Markdown.
pub struct Check {
    pub name: &'static str,
    /// Completes "Fires when".
    pub fires: &'static str,
    pub rationale: &'static str,
    pub example: &'static str,
    /// Makes the observer for one run.
    observer: fn() -> Box<dyn Observer>,
}

/// Sees each turn of a run once, in order. Its work for a turn must follow what is new in the turn,
/// and not the length of the run or of the history: see [`CheckStep::new_leaves`].
trait Observer: Send {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport);

    /// Reports what only the run as a whole shows, and a later turn may take back.
    fn conclude(&self, _trace: &Trace, _report: &mut CheckReport) {}
}

/// A check that remembers nothing is a plain function.
impl<F: Fn(&CheckStep, &mut CheckReport) + Send> Observer for F {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        self(step, report);
    }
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
                    "there is no check named `{name}`; use one of: {}, {EXPECTATION}",
                    names.join(", ")
                ))
            })
    }
}

/// The name that findings have, for one that a user typed.
pub fn finding_name(typed: &str) -> Result<&'static str> {
    if typed.trim().eq_ignore_ascii_case(EXPECTATION) {
        return Ok(EXPECTATION);
    }
    Ok(Check::named(typed)?.name)
}

impl Checks {
    pub fn tests_rules(&self) -> bool {
        !self.silenced.contains(&EXPECTATION)
    }

    /// Leaves these out too. An unknown name is an error.
    pub fn without(mut self, names: &[String]) -> Result<Checks> {
        for name in names {
            self.silenced.push(finding_name(name)?);
        }
        Ok(self)
    }

    /// The findings in a whole trace, the most important first. A workspace adds what it shows about the trace's
    /// templates and tools.
    pub fn trace(&self, trace: &Trace, workspace: Option<&Workspace>) -> Vec<Finding> {
        self.whole(trace, workspace, None)
    }

    fn whole(
        &self,
        trace: &Trace,
        workspace: Option<&Workspace>,
        assembly: Option<&Assembly>,
    ) -> Vec<Finding> {
        let mut checker = Checker::new(self);
        let mut arrivals = Arrivals::default();
        for turn in &trace.turns {
            arrivals.observe(trace, turn);
            checker.observe(
                Subject {
                    trace,
                    arrivals: &arrivals,
                    workspace,
                    assembly,
                },
                turn,
            );
        }
        checker.findings(trace)
    }

    fn chosen(&self) -> impl Iterator<Item = &'static Check> {
        ALL.iter()
            .filter(|check| !self.silenced.contains(&check.name))
    }
}
