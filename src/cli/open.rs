//! The interface: `promptscope [PATH...]` and `demo`.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::author::templates::print_prompts;
use super::{Context, Outcome, show};
use crate::config::Folders;
use crate::import::{Input, discover, recordings_first};
use crate::model::Trace;
use crate::report::Tone;
use crate::sources::prompts;
use crate::text::visible;
use crate::ui::{self, Launch, Setup, Theme};
use crate::workspace::{SETTINGS, Selection, Workspace};
use crate::{Error, Result};

static SAMPLES: Dir = include_dir!("$CARGO_MANIFEST_DIR/sample-traces");
const GREETING: &str = "Made-up incident: a bot deploys without approval. Why? Try v, ! or }";

#[derive(clap::Args)]
pub struct Args {
    /// Traces, a workspace, a .j2 or .prompty file, or a folder to pick a trace or a prompt from; - is standard input
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The values of a .j2 or .prompty file, as a JSON object
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    #[command(flatten)]
    look: Look,
}

#[derive(clap::Args)]
pub struct Look {
    /// Open at this turn [default: where you stopped, or the first]
    #[arg(long, value_name = "N")]
    turn: Option<usize>,
    /// dark, light, high-contrast, mono, or one of your own [default: by the background]
    #[arg(long, value_name = "NAME")]
    theme: Option<String>,
    /// Leave the mouse to the terminal, for selecting text
    #[arg(long)]
    no_mouse: bool,
}

/// What the paths turn out to be.
struct Subject {
    traces: Vec<Input>,
    workspace: Option<Workspace>,
    /// Where to look for traces, and whether that was asked for.
    folder: PathBuf,
    pick: bool,
}

impl Args {
    /// Fills the options that `look` leaves unset from those given before the command's name.
    pub fn look_under(self, look: Look) -> Look {
        Look {
            turn: look.turn.or(self.look.turn),
            theme: look.theme.or(self.look.theme),
            no_mouse: look.no_mouse || self.look.no_mouse,
        }
    }

    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let subject = match &self.paths[..] {
            [path] if Workspace::is_lone_template(path) => Subject {
                traces: Vec::new(),
                workspace: Some(Workspace::open_lone(path, self.input.as_deref())?),
                folder: ".".into(),
                pick: false,
            },
            _ if self.input.is_some() => {
                return Err(Error::Usage(
                    "--input goes with one .j2 or .prompty file, or after `render`".into(),
                ));
            }
            paths => Subject::of(paths, context)?,
        };
        self.look.open(subject, std::env::home_dir(), None, context)
    }
}

/// Edits, drafts and notes all go to a scratch folder, which is removed afterwards.
pub fn demo(look: Look, context: &mut Context) -> Result<Outcome> {
    let scratch = tempfile::Builder::new()
        .prefix("promptscope-demo-")
        .tempdir()
        .map_err(Error::io("create", &std::env::temp_dir()))?;
    let folder = scratch.path().join("samples");
    std::fs::create_dir(&folder)
        .and_then(|()| SAMPLES.extract(&folder))
        .map_err(Error::io("write", &folder))?;
    context.folders.data = Folders::under(scratch.path()).data;
    context.workspace = Some(folder.join("workspace"));
    context.sources.clear();
    let subject = Subject::of(&[folder.join("deploy-incident.jsonl")], context)?;
    look.open(subject, None, Some(GREETING.to_owned()), context)
}

impl Subject {
    fn of(paths: &[PathBuf], context: &Context) -> Result<Subject> {
        let is_workspace =
            |path: &&PathBuf| path.ends_with(SETTINGS) || path.join(SETTINGS).is_file();
        let (workspaces, others): (Vec<_>, Vec<_>) = paths.iter().partition(is_workspace);
        let (folders, files): (Vec<_>, Vec<_>) = others.into_iter().partition(|path| path.is_dir());
        if workspaces.len() > 1 || (!folders.is_empty() && paths.len() > 1) {
            return Err(Error::Usage(
                "name trace files and at most one workspace, or one folder to pick from".into(),
            ));
        }
        let mut traces: Vec<_> = files.iter().map(|path| Input::named(path)).collect();
        if paths.is_empty() && context.workspace.is_none() && is_piped_in() {
            traces.push(Input::Stdin);
        }
        let first = files.first().map(|path| path.as_path());
        let workspace = match workspaces.first() {
            Some(path) => Some(Workspace::open(path)?),
            None => context.workspace_near(first)?,
        };
        let beside = first
            .and_then(Path::parent)
            .filter(|parent| parent.is_dir());
        let folder = folders
            .first()
            .map(|path| path.as_path())
            .or(beside)
            .unwrap_or(Path::new("."))
            .to_owned();
        Ok(Subject {
            traces,
            workspace,
            folder,
            pick: !folders.is_empty(),
        })
    }

    /// What redirected output gets in place of the interface.
    fn print(&self, turn: Option<usize>, home: Option<&Path>, context: &mut Context) -> Result<()> {
        match &self.workspace {
            _ if !self.traces.is_empty() => {
                let run = context.load(&self.traces, self.workspace.clone(), None)?;
                let trace = run.trace();
                let turn = trace.numbered(turn.unwrap_or(trace.last_number()))?;
                show::print_tree(trace, turn, &mut context.out);
            }
            Some(workspace) if !self.pick => {
                let selection = Selection {
                    bot: workspace.bots().first().map(|bot| bot.id.clone()),
                    ..Selection::default()
                };
                let assembly = workspace.assemble(&selection, &context.models)?;
                assembly.errors.iter().for_each(super::warn);
                let turn = assembly.turn;
                show::print_tree(&Trace::of_one(turn.clone()), &turn, &mut context.out);
            }
            _ => {
                let found = discover(&self.folder, home);
                let found = recordings_first(&context.folders.recordings(), found);
                if found.is_empty() && self.pick {
                    let listed = prompts(std::slice::from_ref(&self.folder), None)?;
                    if !listed.is_empty() {
                        print_prompts(&listed, context);
                        return Ok(());
                    }
                }
                if found.is_empty() {
                    return Err(Error::invalid(
                        &self.folder,
                        None,
                        "no trace found here; name a file, or try `promptscope demo`",
                    ));
                }
                for trace in found {
                    let path = trace.path.to_string_lossy();
                    context.out.line(Tone::Text, &visible(&path));
                }
            }
        }
        Ok(())
    }
}

impl Look {
    fn open(
        self,
        subject: Subject,
        home: Option<PathBuf>,
        greeting: Option<String>,
        context: &mut Context,
    ) -> Result<Outcome> {
        if !context.out.is_terminal {
            subject.print(self.turn, home.as_deref(), context)?;
            return Ok(Outcome::Success);
        }
        if context.sources.is_empty() && subject.workspace.is_none() {
            context
                .sources
                .extend(crate::repository::repository_of(Path::new(".")));
        }
        let name = self.theme.or(context.config.theme.clone());
        let name = if context.out.colour {
            name.as_deref()
        } else {
            Some("mono")
        };
        // crossterm would otherwise obey NO_COLOR over `--color=always`.
        crossterm::style::force_color_output(true);
        let setup = Setup {
            maps: context.maps.clone(),
            theme: Theme::load(
                name,
                Theme::needs_background(name) && ui::has_light_background(),
                &context.folders,
            )?,
            checks: context.checks(&[])?,
            folders: context.folders.clone(),
            models: context.models.clone(),
            sources: context.sources.clone(),
            mouse: context.config.mouse && !self.no_mouse,
            trace_folder: subject.folder,
            home,
            variable: |name| std::env::var(name).ok(),
        };
        ui::run(Launch {
            setup,
            traces: subject.traces,
            turn: self.turn,
            workspace: subject.workspace,
            pick: subject.pick,
            greeting,
        })?;
        Ok(Outcome::Success)
    }
}

/// Whether a pipe or a file stands in for the keyboard. `/dev/null`, as under cron, is neither.
fn is_piped_in() -> bool {
    #[cfg(unix)]
    {
        use std::os::fd::AsFd;
        use std::os::unix::fs::FileTypeExt;
        let stdin = std::io::stdin().as_fd().try_clone_to_owned();
        let found = stdin.and_then(|stdin| std::fs::File::from(stdin).metadata());
        found.is_ok_and(|stdin| !stdin.file_type().is_char_device())
    }
    #[cfg(not(unix))]
    !std::io::IsTerminal::is_terminal(&std::io::stdin())
}
