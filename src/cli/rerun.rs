//! `rerun`: the application again, with its recording standing in for the model.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::Arc;

use serde_json::json;

use super::author::replay::Base;
use super::format::{Format, FormatArgs};
use super::record::Routing;
use super::review::check::{formats, github};
use super::selection::Selection;
use super::sending::agree;
use super::{Context, Outcome, warn};
use crate::analysis::Difference;
use crate::checks::{EXPECTATION, Finding, Severity};
use crate::experiment::USUAL_MAX_CALLS;
use crate::filter::{Expectation, Filter};
use crate::import::Input;
use crate::kept::{Keeper, Recordings};
use crate::model::Trace;
use crate::record::{Recorder, child, new_trace_path};
use crate::report::{Report, Surface, Tone};
use crate::repository::repository_of;
use crate::rerun::{Mode, Recorded, Review, clear_output, kept_of, made_up_keys, offer};
use crate::text::counted;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The recording
    trace: PathBuf,
    /// Write the new trace here [default: a new one in the data folder]
    #[arg(short, long, value_name = "NEW")]
    output: Option<PathBuf>,
    /// Send the calls that differ, what follows them, and new ones to the model
    #[arg(long)]
    live: bool,
    /// Serve the turns before N from the recording, and send the rest to the model
    #[arg(long, value_name = "N", conflicts_with = "live")]
    live_from: Option<usize>,
    /// Never send more calls than this to the model
    #[arg(long, value_name = "N", default_value_t = USUAL_MAX_CALLS)]
    max_calls: usize,
    /// Count the replies that this filter holds for, before and after
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    when: Option<String>,
    /// Let the rules in this TOML file decide the exit code; can be repeated
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,
    #[command(flatten)]
    routing: Routing,
    #[command(flatten)]
    base: Base,
    /// Run without asking
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    format: FormatArgs,
    /// The program to run [default: the one that made the recording on this machine]
    #[arg(value_name = "COMMAND", last = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(mut self, context: &mut Context) -> Result<Outcome> {
        let when = self.when.as_deref().map(Filter::of_reply).transpose()?;
        let rules = Expectation::read_all(&self.expect)?;
        if !self.trace.is_file() && self.trace.exists() || self.trace == Path::new("-") {
            return Err(Error::Usage("the recording must be a file".into()));
        }
        let old = context.recorded(&[Input::named(&self.trace)])?;
        if !old.problems.is_empty() {
            let advice = "some of its calls cannot be read, so it cannot stand in for the model; record it again";
            return Err(Error::invalid(&self.trace, None, advice));
        }
        self.live_from.map(|turn| old.numbered(turn)).transpose()?;
        let stand_in = Arc::new(Recorded::new(
            &self.trace,
            &old,
            self.mode(),
            self.max_calls,
        )?);
        let folder = self.settle_what_to_run(&old, context)?;
        let output = self.output.clone().unwrap_or_else(|| {
            new_trace_path(&context.folders.recordings(), Some("rerun".as_ref()))
        });
        clear_output(&output, &self.trace)?;
        stand_in.begin_in(folder.clone().unwrap_or_else(|| ".".into()));
        let status = self.run_program(&output, folder.as_deref(), &stand_in, context)?;

        let new = context.recorded(&[Input::named(&output)])?;
        let mut review = Review::of(&old, &new, when.as_ref());
        review.unanswered = stand_in.unanswered();
        if review.has_changes() || !rules.is_empty() {
            context
                .sources
                .extend(folder.as_deref().and_then(repository_of));
            self.base.prepare_if_possible(&self.trace, context)?;
        }
        let verdict = self.report(review, &rules, &output, status, context)?;
        warn(format!("the new trace is {}", output.display()));
        Ok(verdict)
    }

    fn mode(&self) -> Mode {
        match self.live_from {
            Some(turn) => Mode::LiveFrom(turn),
            None if self.live => Mode::Live,
            None => Mode::Offline,
        }
    }

    /// Takes what is not given from what this machine has kept of the recording, and gets the user's
    /// consent. Returns the folder to run in, unless it is the current one.
    fn settle_what_to_run(&mut self, old: &Trace, context: &Context) -> Result<Option<PathBuf>> {
        let mut recordings = Recordings::of(&context.folders);
        let kept = kept_of(old, &mut recordings);
        if let Some(kept) = kept {
            self.routing.default_to(&kept.routing);
        }
        let mut folder = None;
        let mut terms = Vec::new();
        if self.command.is_empty() {
            let (command, offered) = offer(kept)?;
            self.command = command.iter().map(OsString::from).collect();
            terms.push(offered);
            folder = kept.map(|kept| kept.folder.clone());
        }
        if self.mode() != Mode::Offline {
            terms.push(format!(
                "At most {} may go to the model, at the program's own address and with its own key.",
                counted(self.max_calls, "call")
            ));
        }
        let needs_asking = !terms.is_empty() && !self.yes;
        agree(&terms, needs_asking.then_some(("Run", "run")))?;
        Ok(folder)
    }

    fn run_program(
        &self,
        output: &Path,
        folder: Option<&Path>,
        stand_in: &Arc<Recorded>,
        context: &Context,
    ) -> Result<ExitStatus> {
        let mut options = self.routing.options(output, &self.command, context)?;
        options.stand_in = Some(stand_in.clone());
        options.folder = folder.map(Path::to_owned);
        let mut recorder = Recorder::start(options)?;
        let launch = &mut recorder.launch;
        launch.cautions.iter().for_each(warn);
        launch.prints_to_stderr = self.format.chosen() == Format::Json;
        if self.mode() == Mode::Offline {
            let keys = made_up_keys(&stand_in.services).into_iter();
            (launch.variables).extend(keys.map(|(name, key)| (name, key.into())));
        }
        let started = self.routing.started(&self.command, folder);
        let keeper = Keeper::begin(&context.folders, output, started, &context.sources);
        let ended = recorder.run_program();
        let summary = recorder.finish();
        keeper.and_then(Keeper::finish).unwrap_or_else(warn);
        let status = ended.map_err(Error::io("run", Path::new(&self.command[0])))?;
        child::stop_catching_signals().unwrap_or_else(warn);
        let refused = stand_in.refused_paths();
        if !refused.is_empty() {
            let paths = refused.join(", ");
            warn(format!(
                "these are not recorded, so they were refused; --live sends them on: {paths}"
            ));
        }
        if summary.written.lost > 0 {
            return Err(Error::invalid(
                output,
                None,
                "some calls could not be written to it",
            ));
        }
        if summary.written.calls == 0 {
            return Err(Error::Usage(why_no_call(stand_in, status)));
        }
        Ok(status)
    }

    fn report(
        &self,
        mut review: Review,
        rules: &[Expectation],
        output: &Path,
        status: ExitStatus,
        context: &mut Context,
    ) -> Result<Outcome> {
        let mut broken = Vec::new();
        let mut matched = Trace::default();
        if review.has_changes() || !rules.is_empty() {
            let checks = (!rules.is_empty())
                .then(|| context.checks(&[]))
                .transpose()?;
            let new = Selection::default().load(&[output.to_owned()], checks, context)?;
            matched = new.trace();
            review.locate(context.trace(&self.trace)?, &matched);
            broken = new.findings(rules)?;
            broken.retain(|finding| finding.check == EXPECTATION);
        }
        // Rules say nothing of the calls that a program would have made after it failed.
        let is_cut_short = !status.success() && review.is_unfinished();
        let redactor = review.redact();
        if self.format.chosen() == Format::Json {
            let mut object = json!(review);
            object["rules"] = formats::json(&broken, &matched, &redactor);
            object["trace"] = json!(output);
            object["exit"] = json!(status.code());
            context.out.json(&object)?;
        } else {
            let mut report = review.report(&redactor);
            if !status.success() {
                report.line(Tone::Warning, format!("The program ended with {status}."));
            }
            context.out.report(&report);
        }
        let workspace = context.workspace_near(Some(output))?;
        let root = workspace.as_ref().map(|workspace| workspace.root());
        if self.format.chosen() == Format::Github {
            let changes = review.changes();
            let mut all = Vec::from_iter(changes.iter().map(|it| annotation(it, rules.is_empty())));
            all.extend(broken.clone());
            github::print(&all, &matched, root, &redactor, &mut context.out)?;
        } else if self.format.chosen() == Format::Text && !rules.is_empty() {
            let mut findings = formats::report(&broken, &matched);
            if broken.is_empty() && is_cut_short {
                findings = Report::default();
                findings.line(
                    Tone::Bad,
                    "No rule is broken, but the program failed before its work was done.",
                );
            } else if broken.is_empty() {
                findings = Report::default();
                findings.line(Tone::Good, "Every rule holds.");
            }
            context.out.line(Tone::Text, "");
            context.out.redacted(findings, &redactor);
        }
        // Each rule gives at most one finding, which is a note if stale replies kept it from being tested.
        let has_failed = match rules {
            [] => !review.is_same() || !status.success(),
            _ => {
                is_cut_short || broken.iter().any(Finding::is_error) || broken.len() == rules.len()
            }
        };
        Ok(Outcome::negative_if(has_failed))
    }
}

/// A change as a finding at its line. It is only a note where rules decide.
fn annotation(change: &Difference, is_error: bool) -> Finding {
    let mut report = Report::default();
    change.write(false, &mut report);
    let lines = report.lines(Surface::Terminal);
    let lines: Vec<String> = lines.iter().map(|line| line.text()).collect();
    let source = change.source.as_ref();
    Finding {
        severity: if is_error {
            Severity::Error
        } else {
            Severity::Note
        },
        check: "changed-request",
        turns: change.turns.clone(),
        section: Some(change.section.as_str().into()),
        file: source.and_then(|it| it.path()).map(str::to_owned),
        line: source.and_then(|it| it.line()),
        message: lines.join(" "),
        ..Finding::default()
    }
}

fn why_no_call(stand_in: &Recorded, status: ExitStatus) -> String {
    let unanswered = stand_in.unanswered();
    if !unanswered.is_empty() {
        return format!(
            "the program stopped at a request to /{} that the recording has no answer to; record it again, or add --live",
            unanswered.join(", /")
        );
    }
    if !stand_in.refused_paths().is_empty() {
        return "the program made no model call, so nothing was compared".into();
    }
    let first_advice = if status.success() {
        String::new()
    } else {
        format!(" The program failed with {status}, so read its own output first.")
    };
    format!(
        "no call reached the proxy, so nothing was compared.{first_advice} \
         If it ignores HTTPS_PROXY, as Node 20's fetch does, add --upstream PROVIDER. For a gateway, add --intercept HOST"
    )
}
