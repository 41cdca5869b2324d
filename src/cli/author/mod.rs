//! The commands that work on a workspace.

pub mod changes;
pub mod history;
pub mod overrides;
pub mod render;
pub mod replay;
mod serve;
pub mod setup;
pub mod templates;
pub mod test;

use super::{Context, Outcome, warn};
use crate::Result;
use crate::edit::Window;
use crate::workspace::{Workspace, Writer};

fn open(context: &Context) -> Result<Workspace> {
    Workspace::require(context.workspace.as_deref())
}

fn open_for_writing(context: &Context) -> Result<(Workspace, Writer)> {
    let workspace = open(context)?;
    let writer = Writer::new(&workspace, &context.folders).in_window(Window::this_shell());
    Ok((workspace, writer))
}

/// Warns if the change that was just made cannot be undone, and returns whether it can.
fn report_history(writer: &Writer) -> bool {
    let Some(unrecorded) = writer.take_unrecorded() else {
        return true;
    };
    warn(unrecorded);
    false
}

/// Reports the workspace's problems. The outcome is an error if any file is broken.
fn report_problems(workspace: &Workspace) -> Outcome {
    workspace.problems().iter().for_each(warn);
    if workspace.problems().iter().any(|problem| problem.broken) {
        Outcome::Error
    } else {
        Outcome::Success
    }
}
