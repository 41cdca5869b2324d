//! `contrast`: what sets some conversations apart from the others.

use std::path::PathBuf;

use crate::cancel::Cancel;
use crate::cli::selection::{Reviewed, Selection};
use crate::cli::{Context, Outcome, warn};
use crate::contrast::Contrast;
use crate::filter::{Expectation, Filter, Waivers};
use crate::report::Tone;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// Trace files, or - for standard input
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// Select the conversations that have a turn for which this holds, such as verdict:fail
    #[arg(
        long = "where",
        required = true,
        value_name = "FILTER",
        allow_hyphen_values = true
    )]
    filters: Vec<String>,
    /// Compare only within these conversations [default: all or, if --where names a verdict or a
    /// tag, the reviewed ones]
    #[arg(long, value_name = "FILTER", allow_hyphen_values = true)]
    among: Option<String>,
    /// Leave out these checks' findings; can be repeated
    #[arg(long, value_name = "CHECK", value_delimiter = ',')]
    silence: Vec<String>,
    /// Leave out every finding
    #[arg(long)]
    no_checks: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let mut filter = Filter::default();
        for written in &self.filters {
            filter = filter.and(Filter::parse(written)?);
        }
        let among = match &self.among {
            Some(written) => Filter::parse(written)?,
            None => filter.usual_scope(),
        };
        let both = filter.clone().and(among.clone());
        if filter.is_empty() {
            let advice = "--where needs a filter, such as verdict:fail or calls:refund";
            return Err(Error::Usage(advice.to_owned()));
        }
        if self.no_checks && both.needs_findings() {
            let advice = "`finding:` needs the checks; leave out --no-checks";
            return Err(Error::Usage(advice.to_owned()));
        }
        let mut rules = Vec::new();
        if both.needs_rules() {
            let file = Expectation::file_beside(self.traces.first().map(PathBuf::as_path));
            rules = Expectation::read_all(&[file])?;
        }
        let checks = Some(context.checks(&self.silence)?).filter(|_| !self.no_checks);
        let whole = Selection::default().load(&self.traces, checks, context)?;
        let trace = whole.run.trace();
        let findings =
            Waivers::beside(self.traces.first())?.without_waived(whole.findings(&rules)?);
        let reviewed = Reviewed::if_needed(both.needs_notes(), trace)?;
        let remarks = reviewed.with(&findings);
        let contrast = Contrast::of(trace, remarks, &filter, &among, &Cancel::default())?;
        if self.json {
            context.out.json(&contrast.rows)?;
            contrast.caveats().for_each(warn);
            return Ok(Outcome::Success);
        }
        let mut report = contrast.report();
        if let Some(row) = contrast.rows.first() {
            let advice = format!(
                "To test the first row, use `ask` or `blame` with --turn {}.",
                row.turn
            );
            report.line(Tone::Dim, advice);
        }
        context.out.report(&report);
        Ok(Outcome::Success)
    }
}
