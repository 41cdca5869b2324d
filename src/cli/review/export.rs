//! `export`: something to share.

use std::io::Write;
use std::path::PathBuf;

use crate::cli::author::replay::Base;
use crate::cli::output::Output;
use crate::cli::selection::{Reviewed, Selection};
use crate::cli::{Context, Outcome, warn};
use crate::export::{Export, Exported, Format};
use crate::filter::Waivers;
use crate::model::Gaps;
use crate::replay::replay_to_send;
use crate::secrets::redact::Pattern;
use crate::{Error, Result, display, results};

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    /// What to print
    #[arg(long, value_enum, ignore_case = true, default_value_t = Format::Markdown)]
    format: Format,
    /// Write to this new file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Export the turns as today's templates would make them
    #[arg(long)]
    replayed: bool,
    #[command(flatten)]
    base: Base,
    /// Also redact what this regular expression matches, in any letter case; can be repeated
    #[arg(
        long,
        value_name = "PATTERN",
        allow_hyphen_values = true,
        conflicts_with = "no_redact"
    )]
    redact: Vec<String>,
    /// Keep credentials in the output
    #[arg(long)]
    no_redact: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        if self.replayed
            && let Some(first) = self.traces.first()
        {
            self.base.prepare(first, context)?;
        }
        let patterns = self.redact.iter().map(|written| Pattern::parse(written));
        let patterns = patterns.collect::<Result<_>>()?;
        let selected = self.selection.load(&self.traces, None, context)?;
        let recorded = selected.run.trace();
        let workspace = selected.run.workspace().cloned();
        let Some(last) = selected.turns.last().and_then(|id| recorded.get(*id)) else {
            return Err(Error::Usage("there is no turn to export".to_owned()));
        };
        let turns = match self.format {
            Format::Request if self.selection.is_everything() => &[last.id][..],
            _ => &selected.turns,
        };
        let only = (turns.len() == 1).then_some(last.id);
        let mut trace = recorded.clone();
        if self.replayed {
            let today = context.today(workspace.as_ref());
            replay_to_send(&mut trace, only, &today, &context.models)?
                .iter()
                .for_each(warn);
        }
        let mut export = Export::of_turns(&trace, turns).redacting(patterns);
        if self.no_redact {
            export = export.unredacted();
        }
        let mut findings = Vec::new();
        let mut results = Vec::new();
        if matches!(self.format, Format::Markdown | Format::Html | Format::Csv) {
            findings = context.checks(&[])?.trace(&trace, workspace.as_ref());
            findings = Waivers::beside(self.traces.first())?.without_waived(findings);
            results = results::of_trace(&context.folders, recorded)?;
        }
        let reviewed = Reviewed::if_needed(self.format.has_commentary(), recorded)?;
        let export = export.with(reviewed.with(&findings), &results);
        let exported = match &self.output {
            Some(path) => export.save(self.format, path, &mut |_| Ok(()))?,
            None => print(&export, self.format, &mut context.out)?,
        };
        warn(exported);
        let gaps = turns.iter().filter_map(|id| recorded.get(*id));
        let gaps = gaps.fold(Gaps::default(), |all, turn| all | turn.gaps);
        if matches!(self.format, Format::Request | Format::Dataset)
            && let Some(gaps) = display::gaps(gaps)
        {
            warn(format!(
                "the request lacks what the file does not record: {gaps}"
            ));
        }
        Ok(Outcome::Success)
    }
}

fn print(export: &Export, format: Format, out: &mut Output) -> Result<Exported> {
    let exported;
    if out.is_terminal {
        let mut document = Vec::new();
        exported = export.write(format, &mut document)?;
        out.document(&String::from_utf8_lossy(&document))?;
    } else {
        // Some file systems have no permissions, and the export is still wanted there.
        export.protect_standard_output().unwrap_or_else(warn);
        exported = export.write(format, out)?;
    }
    // Flushed now, so that the summary on standard error comes after the export.
    out.flush().map_err(Error::Output)?;
    Ok(exported)
}
