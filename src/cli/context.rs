//! What every command needs: validated settings, and somewhere to write.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::output::Output;
use super::progress::ProgressLine;
use super::{Global, warn};
use crate::checks::Checks;
use crate::config::{Config, Folders};
use crate::import::{self, Event, Input, Maps, Mode};
use crate::model::Trace;
use crate::replay::Today;
use crate::run::{Options, Run};
use crate::sources::Sources;
use crate::text::counted;
use crate::tokens::Models;
use crate::workspace::Workspace;
use crate::{Error, Result};

const MOST_PROBLEMS_SHOWN: usize = 20;

pub struct Context {
    pub folders: Folders,
    pub config: Config,
    pub models: Arc<Models>,
    pub maps: Maps,
    /// The folder given with `-w`.
    pub workspace: Option<PathBuf>,
    /// The folders given with `--sources` and in the settings.
    pub sources: Vec<PathBuf>,
    /// The revision given with `--base`.
    pub base: Option<String>,
    pub out: Output,
    /// A command that reads two traces tells the share that was matched once.
    coverage_told: std::sync::Once,
}

impl Context {
    pub(super) fn new(global: Global) -> Result<Context> {
        let folders = Folders::of_user()?;
        let config = Config::load(&folders)?;
        Ok(Context {
            models: Arc::new(Models::load(&folders)?),
            maps: Maps::new(global.map.as_deref(), &config, &folders)?,
            workspace: global.workspace,
            sources: global
                .sources
                .into_iter()
                .chain(config.existing_sources())
                .collect(),
            base: None,
            coverage_told: std::sync::Once::new(),
            out: Output::new(global.color, global.limit.unwrap_or_default()),
            folders,
            config,
        })
    }

    /// A trace as it was recorded. Skipped lines are reported on standard error.
    pub fn recorded(&self, inputs: &[Input]) -> Result<Trace> {
        self.read(inputs, Mode::Once)
    }

    /// As [`Context::recorded`], in a mode that ends with the files.
    pub fn read(&self, inputs: &[Input], mode: Mode) -> Result<Trace> {
        refuse_templates(inputs)?;
        let mut trace = Trace::default();
        let mut line = ProgressLine::start();
        import::stream(inputs, &self.maps, &self.models, mode, |event| {
            if let Event::Turn(_, progress) = event {
                line.count_turn(progress);
            }
            event.add_to(&mut trace);
            ControlFlow::Continue(())
        })?;
        drop(line);
        report_reading(&trace);
        Ok(trace)
    }

    /// The trace with the sources and trust that a run finds.
    pub fn trace(&self, path: &Path) -> Result<&'static Trace> {
        Ok(self.run_of(&[path.to_owned()], None)?.trace())
    }

    /// The files as one run, with the workspace that is nearest to the first.
    pub fn run_of(&self, paths: &[PathBuf], checks: Option<Checks>) -> Result<&'static Run> {
        let inputs: Vec<_> = paths.iter().map(|path| Input::named(path)).collect();
        let workspace = self.workspace_near(paths.first().map(PathBuf::as_path))?;
        self.load(&inputs, workspace, checks)
    }

    /// The files as they are saved, to replay under.
    pub fn today(&self, workspace: Option<&Workspace>) -> Today {
        Today::of(workspace).within(self.sources())
    }

    fn sources(&self) -> Sources {
        Sources {
            paths: self.sources.clone(),
            base: self.base.clone(),
            folders: self.folders.clone(),
        }
    }

    /// The run is never freed, since that takes longer than letting the process end.
    pub fn load(
        &self,
        inputs: &[Input],
        workspace: Option<Workspace>,
        checks: Option<Checks>,
    ) -> Result<&'static Run> {
        refuse_templates(inputs)?;
        let mut line = ProgressLine::start();
        let options = Options {
            models: self.models.clone(),
            maps: self.maps.clone(),
            sources: self.sources(),
            workspace,
            checks,
        };
        let run = Run::load(inputs, options, move |progress| {
            line.count_turn(progress);
            Ok(())
        })?;
        report_reading(run.trace());
        if let Some(coverage) = run.coverage() {
            self.coverage_told.call_once(|| warn(coverage));
        }
        Ok(Box::leak(Box::new(run)))
    }

    /// The checks that neither the settings nor `silence` leave out.
    pub fn checks(&self, silence: &[String]) -> Result<Checks> {
        let settings = self.folders.config.join("config.toml");
        let in_settings = |error| Error::invalid(&settings, None, format!("`silence`: {error}"));
        Checks::default()
            .without(&self.config.silence)
            .map_err(in_settings)?
            .without(silence)
    }

    /// The workspace named with `-w`, else the nearest above the current folder, else above the trace.
    pub fn workspace_near(&self, trace: Option<&Path>) -> Result<Option<Workspace>> {
        let nearest = || Workspace::find(Path::new(".")).or_else(|| Workspace::find(trace?));
        self.workspace
            .clone()
            .or_else(nearest)
            .map(|path| Workspace::open(&path))
            .transpose()
    }
}

/// The interface opens a lone template, so people expect the commands to take one too.
fn refuse_templates(inputs: &[Input]) -> Result<()> {
    let mut paths = inputs.iter().map(Input::name);
    let Some(path) = paths.find(|path| Workspace::is_lone_template(path)) else {
        return Ok(());
    };
    let name = path.to_string_lossy();
    let advice = format!(
        "is a template, not a trace; `promptscope render {}` prints it, and with `--format trace` \
         gives a trace to pipe into this command as `-`",
        shell_words::quote(&name)
    );
    Err(Error::invalid(path, None, advice))
}

/// Reports how the fields of a log in an unknown format were interpreted, each guess once.
fn report_guesses(trace: &Trace) {
    let mut guesses: Vec<&str> = Vec::new();
    for guess in trace.turns.iter().flat_map(|turn| &turn.exchange.taken) {
        if guesses.len() < MOST_PROBLEMS_SHOWN && !guesses.contains(&&**guess) {
            guesses.push(guess);
        }
    }
    if !guesses.is_empty() {
        warn(format!("read {}", guesses.join(", ")));
    }
}

fn report_reading(trace: &Trace) {
    report_guesses(trace);
    for problem in trace.problems.iter().take(MOST_PROBLEMS_SHOWN) {
        warn(format!("{problem}; skipped"));
    }
    if trace.problems.len() > MOST_PROBLEMS_SHOWN {
        warn(format!(
            "{} skipped in all",
            counted(trace.problems.len(), "line")
        ));
    }
}
