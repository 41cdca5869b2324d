use super::{Check, Finding, Report, Subject};
use crate::model::{Layer, TemplateUse};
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
    in_turns,
    in_files: Some(in_files),
};

fn in_turns(subject: &Subject, report: &mut Report) {
    let Some(workspace) = subject.workspace.filter(|_| subject.assembly.is_none()) else {
        return;
    };
    for shadowed in workspace.shadowed() {
        let Some(key) = workspace.key_of(&shadowed.target) else {
            continue;
        };
        for turn in &subject.trace.turns {
            let bot = turn
                .bot
                .as_deref()
                .and_then(|bot| workspace.recorded_bot(bot));
            if !shadowed
                .hidden
                .iter()
                .any(|(hidden, _)| Some(&**hidden) == bot)
            {
                continue;
            }
            // A turn from before the file was hidden did get it.
            let is_hider = |used: &TemplateUse| {
                used.key == key.name && used.layer.is_none_or(|layer| layer == Layer::Bot)
            };
            if let Some(leaf) = turn
                .sent_leaves()
                .find(|leaf| leaf.template().is_some_and(is_hider))
            {
                report.add(turn, &shadowed.target, || {
                    Finding::about(leaf, message(workspace, &shadowed))
                });
            }
        }
    }
}

fn in_files(workspace: &Workspace, report: &mut Report) {
    for shadowed in workspace.shadowed() {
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
