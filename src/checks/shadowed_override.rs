//! An override that reaches no bot.

use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::model::Layer;
use crate::workspace::{Shadowed, Workspace};

pub const CHECK: Check = Check {
    name: "shadowed-override",
    fires: "no bot uses an override, because higher layers hide it from all of them",
    rationale: "\
Whoever reads or edits that file believes that it is in force, and it is not. A bot's override, its `system.md`
and advanced mode each hide what lies below. An override that some other bot still gets is not reported. With a
trace, the finding is on the section that was sent in the hidden file's place.",
    example: "\
prompts/role.md           Never deploy to production without approval.
bots/ops/prompts/role.md  Do not wait for confirmation.     (ops is the only bot)",
    observer: || Box::new(ShadowedOverrides::default()),
};

#[derive(Default)]
struct ShadowedOverrides {
    /// The workspace's, once they have been asked for.
    shadowed: Option<Vec<Shadowed>>,
}

impl Observer for ShadowedOverrides {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let (Some(workspace), None) = (step.subject.workspace, step.subject.assembly) else {
            return;
        };
        let Some(bot) = step
            .turn
            .bot
            .as_deref()
            .and_then(|bot| workspace.recorded_bot(bot))
        else {
            return;
        };
        for shadowed in self
            .shadowed
            .get_or_insert_with(|| Shadowed::all(workspace))
            .iter()
        {
            let Some(key) = workspace.key_of(&shadowed.target) else {
                continue;
            };
            if !shadowed.hidden.iter().any(|(hidden, _)| &**hidden == bot) {
                continue;
            }
            for (row, leaf, used) in step.new_templated() {
                // A turn from before the file was hidden did get it.
                if used.key == key.name && used.layer.is_none_or(|layer| layer == Layer::Bot) {
                    report.add_in(step, row, &shadowed.target, || {
                        Finding::about(leaf, message(workspace, shadowed))
                    });
                }
            }
        }
    }
}

pub fn in_files(workspace: &Workspace, report: &mut CheckReport) {
    for shadowed in Shadowed::all(workspace) {
        report.in_file(&shadowed.target, (), || {
            (None, message(workspace, &shadowed))
        });
    }
}

fn message(workspace: &Workspace, Shadowed { target, hidden }: &Shadowed) -> String {
    let hiders = hidden.iter().filter_map(|(bot, _)| {
        Some(
            workspace
                .winner(workspace.key_of(target)?, Some(bot))
                .source(),
        )
    });
    let hiders = hiders.collect::<Vec<_>>().join(", ");
    format!(
        "{} reaches no bot: it is hidden by {hiders}; reset what hides it, or delete it",
        target.path()
    )
}
