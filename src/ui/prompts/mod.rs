//! The list of a run's prompts: each template, its slots and their values.

use super::overlays::List;
use super::report::ReportPane;
use super::shell::Shell;
use crate::analysis::Prompts;
use crate::model::Trace;
use crate::report::Tone;

pub fn open(trace: Trace, shell: &mut Shell) {
    let pane = ReportPane::new(&trace, shell);
    List::open_slow("The run's prompts", shell, move |cancel| {
        let prompts = Prompts::until(&trace, cancel)?;
        let mut report = prompts.report(&trace, Prompts::USUAL_TOP, true);
        for caveat in prompts.caveats() {
            report.gap().line(Tone::Dim, caveat);
        }
        Ok(pane.table(&report))
    });
}
