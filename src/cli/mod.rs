//! The command line. Each command is one file, with its arguments beside its code.

mod ask;
mod author;
mod blame;
mod context;
mod format;
mod help;
mod limit;
mod manual;
mod open;
mod output;
mod progress;
mod record;
mod rerun;
mod review;
mod selection;
mod sending;
mod show;
mod threads;
mod turns;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ColorChoice, CommandFactory, FromArgMatches, Parser};

use crate::edit::Direction;
use crate::text::{inert, visible_lines};
use crate::{Error, Result};
use context::Context;

/// A terminal debugger for LLM prompts: see what the model saw, find where it came from, edit it,
/// and see the same turns again.
#[derive(Parser)]
#[command(name = "promptscope", version)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    open: open::Args,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
struct Global {
    /// The workspace [default: the nearest one above the current folder]
    #[arg(short, long, global = true, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Match prompt text to the files in this folder; can be repeated
    #[arg(long, global = true, value_name = "DIR")]
    sources: Vec<PathBuf>,
    /// Say where a log's calls are: a jq expression for each record, or @FILE
    #[arg(long, global = true, value_name = "EXPR")]
    map: Option<String>,
    /// Print the first N lines, or N items of a JSON list, or `all` [default: 200 lines; all JSON]
    #[arg(long, global = true, value_name = "N")]
    limit: Option<limit::Limit>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Open a scratch copy of the samples: a made-up incident and its workspace
    Demo(open::Look),
    /// Run a program, and write its model calls to a trace
    Record(record::Args),
    /// Run the program again on its recording, and say what it sends differently
    Rerun(rerun::Args),
    /// List a trace's turns, one a row
    Turns(turns::Args),
    /// List a trace's conversations, one a row; also called threads
    #[command(alias = "threads")]
    Conversations(threads::Args),
    /// Print one turn's tree of sections
    Show(show::Args),
    /// Say whether the model saw a text, and in which turns
    Find(review::find::Args),
    /// Show what changed between two turns
    Diff(review::diff::Args),
    /// Show a run's instructions as templates, with the values of each slot
    Prompts(review::prompts::Args),
    /// Show what changed between two runs, users' data aside; exits 1 if anything did
    Compare(review::compare::Args),
    /// Show where the tokens of a whole run go
    Costs(review::costs::Args),
    /// List the findings in a trace or workspace
    Check(review::check::Args),
    /// Pass or fail a conversation, and tag it
    Mark(review::mark::Args),
    /// Show what sets some conversations apart from the others
    Contrast(review::contrast::Args),
    /// Print a report, a table, a trace extract or requests, with credentials redacted
    Export(review::export::Args),
    /// Write a small working workspace
    Init(author::setup::Init),
    /// List each key and the layer that wins, or the prompts of --sources
    Templates(author::templates::Args),
    /// Write an override from standard input
    Set(author::overrides::Set),
    /// Remove an override, so that the next layer shows through
    Reset(author::overrides::Which),
    /// Take back the last save or reset
    Undo(author::history::Undo),
    /// Make the last change that was undone again
    Redo(author::history::Consent),
    /// List the changes that can be undone or redone
    History(author::history::List),
    /// Print the assembled system prompt, a request body or a trace line
    Render(author::render::Args),
    /// Check the scenarios' expectations
    Test(author::test::Args),
    /// Show what the edits since a git revision do to each bot; Markdown if redirected
    Changes(author::changes::Args),
    /// Draw new suffixes for the context tags
    Publish,
    /// Show recorded turns under today's templates
    Replay(author::replay::Args),
    /// Send turns to a model again, as recorded and as changed, and compare the replies
    Ask(ask::Args),
    /// Find the sentence of a prompt that causes a reply
    Blame(blame::Args),
    /// Print a SKILL.md that teaches a coding agent to use promptscope
    Skill,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, in roff
    Man,
}

/// How a command ended. The value is the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Outcome {
    Success = 0,
    /// Findings, a failed expectation, or text that was never sent.
    Negative = 1,
    /// An error that has already been reported.
    Error = 2,
}

impl Outcome {
    fn negative_if(is_negative: bool) -> Outcome {
        if is_negative {
            Outcome::Negative
        } else {
            Outcome::Success
        }
    }
}

/// What Linux and macOS give the main thread, and what the limits on nesting are made for.
const STACK_BYTES: usize = 8 << 20;

pub fn main() -> ExitCode {
    // Windows gives an eighth of that.
    let roomy = std::thread::Builder::new().stack_size(STACK_BYTES);
    if cfg!(windows)
        && let Ok(thread) = roomy.spawn(parse_and_run)
    {
        return thread
            .join()
            .unwrap_or(ExitCode::from(Outcome::Error as u8));
    }
    parse_and_run()
}

fn parse_and_run() -> ExitCode {
    let matches = help::with_grouped_commands(Arguments::command()).get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let outcome = match run(arguments) {
        Ok(outcome) => outcome,
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Outcome::Success,
        Err(error) => {
            warn(error);
            Outcome::Error
        }
    };
    ExitCode::from(outcome as u8)
}

fn run(arguments: Arguments) -> Result<Outcome> {
    let mut context = Context::new(arguments.global)?;
    let outcome = match arguments.command {
        None => arguments.open.run(&mut context),
        Some(Command::Demo(look)) => open::demo(arguments.open.look_under(look), &mut context),
        Some(Command::Record(args)) => args.run(&mut context),
        Some(Command::Rerun(args)) => args.run(&mut context),
        Some(Command::Turns(args)) => args.run(&mut context),
        Some(Command::Conversations(args)) => args.run(&mut context),
        Some(Command::Show(args)) => args.run(&mut context),
        Some(Command::Find(args)) => args.run(&mut context),
        Some(Command::Diff(args)) => args.run(&mut context),
        Some(Command::Prompts(args)) => args.run(&mut context),
        Some(Command::Compare(args)) => args.run(&mut context),
        Some(Command::Costs(args)) => args.run(&mut context),
        Some(Command::Check(args)) => args.run(&mut context),
        Some(Command::Mark(args)) => args.run(&mut context),
        Some(Command::Contrast(args)) => args.run(&mut context),
        Some(Command::Export(args)) => args.run(&mut context),
        Some(Command::Init(args)) => args.run(&mut context),
        Some(Command::Templates(args)) => args.run(&mut context),
        Some(Command::Set(args)) => args.run(&mut context),
        Some(Command::Reset(which)) => which.reset(&mut context),
        Some(Command::Undo(args)) => args.run(&mut context),
        Some(Command::Redo(args)) => args.step(Direction::Redo, &mut context),
        Some(Command::History(args)) => args.run(&mut context),
        Some(Command::Render(args)) => args.run(&mut context),
        Some(Command::Test(args)) => args.run(&mut context),
        Some(Command::Changes(args)) => args.run(&mut context),
        Some(Command::Publish) => author::setup::publish(&mut context),
        Some(Command::Replay(args)) => args.run(&mut context),
        Some(Command::Ask(args)) => args.run(&mut context),
        Some(Command::Blame(args)) => args.run(&mut context),
        Some(Command::Completions { shell }) => manual::completions(shell, &mut context),
        Some(Command::Skill) => manual::skill(&mut context),
        Some(Command::Man) => manual::page(&mut context),
    };
    match outcome {
        Ok(outcome) => context.out.finish().map(|()| outcome),
        Err(error) => {
            // What was printed before the error comes before it, if it can be written at all.
            let _ = context.out.flush();
            Err(error)
        }
    }
}

/// Writes a diagnostic to standard error.
fn warn(message: impl std::fmt::Display) {
    // If standard error is gone too, there is nobody left to tell.
    let _ = writeln!(
        io::stderr(),
        "promptscope: {}",
        inert(&visible_lines(&message.to_string()))
    );
}
