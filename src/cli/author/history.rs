//! `undo`, `redo` and `history`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::cli::sending::confirms;
use crate::cli::{Context, Outcome};
use crate::edit::{Caution, Change, Direction, Edits, Operation, Step, Undone, Window};
use crate::report::{Cell, Tone};
use crate::repository::repository_of;
use crate::text::{Edit, diff};
use crate::workspace::{edits_of_sources, histories, next_to_step};
use crate::{Error, Result};

const DIFF_PATIENCE: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

#[derive(clap::Args)]
pub struct Consent {
    /// Do not ask, even about a change that is committed, old or another window's
    #[arg(short, long)]
    yes: bool,
    /// Only show what would change
    #[arg(short = 'n', long, conflicts_with = "yes")]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Undo {
    /// Leave the last change as it is, so that the next undo takes back the one before
    #[arg(long, conflicts_with = "dry_run")]
    skip: bool,
    #[command(flatten)]
    consent: Consent,
}

impl Undo {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        if !self.skip {
            return self.consent.step(Direction::Undo, context);
        }
        let scope = Scope::of(context)?;
        let edits = scope.next_to_step(Direction::Undo)?;
        let mut skipped = edits.skip()?;
        skipped.path = scope.name(&edits, &skipped.path);
        report("skipped", skipped, context)
    }
}

impl Consent {
    pub fn step(self, direction: Direction, context: &mut Context) -> Result<Outcome> {
        let scope = Scope::of(context)?;
        let edits = scope.next_to_step(direction)?;
        let step = edits.preview(direction)?;
        let mut shown = step.clone();
        shown.change.path = scope.name(&edits, &step.change.path);
        if self.dry_run {
            show(&shown, context)?;
            return Ok(Outcome::Success);
        }
        if let Some(caution) = step.caution
            && !self.yes
        {
            show(&shown, context)?;
            if !ask(caution, context)? {
                context.out.line(Tone::Text, "nothing was changed");
                return Ok(Outcome::Negative);
            }
        }
        let mut undone = edits.take(&step)?;
        undone.path = shown.change.path;
        report(direction.past_tense(), undone, context)
    }
}

/// The folders whose edits the commands act on.
struct Scope {
    /// The workspace or, as in the interface, the sources or else the repository.
    tops: Vec<PathBuf>,
    /// Those, and unless it is a workspace, the folders in them that were edited on their own.
    folders: Vec<Edits>,
}

impl Scope {
    fn of(context: &Context) -> Result<Scope> {
        let workspace = context.workspace_near(None)?;
        let named = match &workspace {
            Some(workspace) => vec![workspace.root().to_owned()],
            None if context.sources.is_empty() => Vec::from_iter(repository_of(Path::new("."))),
            None => context.sources.clone(),
        };
        for path in &named {
            path.metadata().map_err(Error::io("read", path))?;
        }
        let tops = edits_of_sources(&named, &context.folders);
        let tops = Vec::from_iter(tops.iter().map(|edits| edits.root().to_path_buf()));
        let is_inside = |root: &PathBuf| {
            let holds =
                |top: &PathBuf| root.starts_with(top) && repository_of(root) == repository_of(top);
            workspace.is_none() && tops.iter().any(holds)
        };
        let inside = Edits::roots(&context.folders).filter(is_inside);
        let all = Vec::from_iter(inside.chain(named));
        let folders = edits_of_sources(&all, &context.folders).into_iter();
        let folders = Vec::from_iter(folders.map(|it| it.in_window(Window::this_shell())));
        if folders.is_empty() {
            return Err(no_folder());
        }
        Ok(Scope { tops, folders })
    }

    fn next_to_step(&self, direction: Direction) -> Result<Edits> {
        next_to_step(self.folders.clone(), direction).ok_or_else(no_folder)
    }

    /// The path of a folder's file, from the top that holds the folder.
    fn name(&self, edits: &Edits, path: &str) -> String {
        let within = |top: &PathBuf| edits.root().strip_prefix(top).ok();
        let between = self.tops.iter().find_map(within).into_iter().flatten();
        String::from_iter(between.map(|part| format!("{}/", part.display()))) + path
    }
}

fn no_folder() -> Error {
    Error::Usage(
        "no promptscope.toml or git repository here or above; name a workspace with -w, or the \
         edited folder with --sources"
            .into(),
    )
}

fn show(step: &Step, context: &mut Context) -> Result<()> {
    let out = &mut context.out;
    out.line(Tone::Title, &format!("This would {step}."));
    match (&step.before, &step.after) {
        (Some(_), None) => out.line(Tone::Warning, "The file would be deleted."),
        (None, Some(_)) => out.line(Tone::Warning, "The file would be created."),
        _ => {}
    }
    let [before, after] = [&step.before, &step.after]
        .map(|text| Vec::from_iter(text.as_deref().unwrap_or_default().split_inclusive('\n')));
    let deadline = Instant::now() + DIFF_PATIENCE;
    for hunk in diff::patch(&before, &after, CONTEXT_LINES, Some(deadline)) {
        out.line(Tone::Dim, &hunk.header);
        for (edit, line) in hunk.lines {
            let (sign, style) = match edit {
                Edit::Removed => ('-', Tone::Bad),
                Edit::Added => ('+', Tone::Good),
                Edit::Equal => (' ', Tone::Text),
            };
            out.line(style, &format!("{sign}{}", line.trim_end_matches('\n')));
        }
    }
    out.flush().map_err(Error::Output)
}

/// Fails where nobody is there to see the change and answer.
fn ask(caution: Caution, context: &Context) -> Result<bool> {
    let answer = match context.out.is_terminal {
        true => confirms(&format!("Note that {caution}. Go ahead"))?,
        false => None,
    };
    answer.ok_or_else(|| {
        Error::Usage(format!(
            "nothing was changed, as {caution}; add --yes to go ahead"
        ))
    })
}

fn report(verb: &str, undone: Undone, context: &mut Context) -> Result<Outcome> {
    let Undone { action, path, kept } = undone;
    let done = format!("{verb} the {action} of {path}");
    context.out.line(Tone::Text, &done);
    if let Some(kept) = kept {
        let place = format!("the text that it had is in {}", kept.display());
        context.out.line(Tone::Dim, &place);
    }
    Ok(Outcome::Success)
}

#[derive(clap::Args)]
pub struct List {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    time: Option<String>,
    action: Operation,
    path: &'a str,
    undone: bool,
    own: bool,
}

impl List {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let scope = Scope::of(context)?;
        let mut history = Vec::new();
        for (edits, changes) in histories(scope.folders.clone()) {
            history.extend(changes.into_iter().map(|change| Change {
                path: scope.name(&edits, &change.path),
                ..change
            }));
        }
        if self.json {
            context.out.json(&Vec::from_iter(history.iter().map(row)))?;
        } else if history.is_empty() {
            context.out.line(Tone::Text, "no changes yet");
        } else {
            context
                .out
                .table(&Change::HEADINGS, history.iter().map(cells));
        }
        Ok(Outcome::Success)
    }
}

fn row(change: &Change) -> Row<'_> {
    Row {
        time: change.time.map(|time| format!("{time:.0}")),
        action: change.action,
        path: &change.path,
        undone: change.is_undone,
        own: change.is_own,
    }
}

fn cells(change: &Change) -> Vec<Cell> {
    let style = if change.is_undone {
        Tone::Dim
    } else {
        Tone::Text
    };
    change
        .columns()
        .map(|text| Cell::left(text).styled(style))
        .into()
}
