//! The commands that work on a workspace.

mod changes;
mod history;
mod overrides;
mod render;
pub(super) mod replay;
mod serve;
mod setup;
pub(super) mod templates;
mod test;

use super::{Context, Outcome, warn};
use crate::Result;
use crate::edit::{Direction, Window};
use crate::workspace::{Workspace, Writer};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a small working workspace
    Init(setup::Init),
    /// List each key and the layer that wins, or the prompts of --sources
    Templates(templates::Args),
    /// Write an override from standard input
    Set(overrides::Set),
    /// Remove an override, so that the next layer shows through
    Reset(overrides::Which),
    /// Take back the last save or reset
    Undo(history::Undo),
    /// Make the last change that was undone again
    Redo(history::Consent),
    /// List the changes that can be undone or redone
    History(history::List),
    /// Print the assembled system prompt, a request body or a trace line
    Render(render::Args),
    /// Check the scenarios' expectations
    Test(test::Args),
    /// Show what the edits since a git revision do to each bot; Markdown if redirected
    Changes(changes::Args),
    /// Draw new suffixes for the context tags
    Publish,
    /// Show recorded turns under today's templates
    Replay(replay::Args),
}

impl Command {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        match self {
            Command::Init(args) => args.run(context),
            Command::Templates(args) => args.run(context),
            Command::Set(args) => args.run(context),
            Command::Reset(which) => which.reset(context),
            Command::Undo(args) => args.run(context),
            Command::Redo(args) => args.step(Direction::Redo, context),
            Command::History(args) => args.run(context),
            Command::Render(args) => args.run(context),
            Command::Test(args) => args.run(context),
            Command::Changes(args) => args.run(context),
            Command::Publish => setup::publish(context),
            Command::Replay(args) => args.run(context),
        }
    }
}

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
