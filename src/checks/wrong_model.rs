//! An answer from another model than was asked for.

use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::memo::Memo;
use crate::model::{Kinship, Name};

pub const CHECK: Check = Check {
    name: "wrong-model",
    fires: "another model answered than the request names",
    rationale: "\
A gateway falls back, or a local server answers with whatever it has loaded, and the prompt gets the blame. Another
version or size in the same family is an error. A name that could be a deployment's is a note. A dated name, and an
alias with no version, are left out.",
    example: "{\"request\": {\"model\": \"qwen3:32b\"}, \"response\": {\"model\": \"qwen3:4b\"}}",
    observer: || Box::new(WrongModels::default()),
};

#[derive(Default)]
struct WrongModels(Memo<(Name, Name), Kinship>);

impl Observer for WrongModels {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let turn = step.turn;
        let (Some(asked), Some(answered)) = (&turn.model, turn.answered_by()) else {
            return;
        };
        let names = (asked.clone(), answered.clone());
        let kinship = *self.0.get_or(names, || Kinship::of(asked, answered));
        if kinship != Kinship::Same {
            report.add(turn.id, (asked, answered), || {
                let what = format!("{asked} was asked for, and {answered} answered");
                let message =
                    format!("{what}; see what the server or the gateway does with that name");
                Finding::near(turn.answer_leaves().next(), message)
                    .note_if(kinship == Kinship::Unclear)
            });
        }
    }
}
