//! The list of what sets some conversations apart from the others.

use super::filtering::OpenRun;
use super::notes::Review;
use super::overlays::{LinePrompt, List};
use super::report::ReportPane;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::contrast::Contrast;
use crate::filter::Filter;
use crate::report::Tone;

const NEXT_STEPS: &str = "Enter goes to an example. There, Q asks the model again with a change, and B blames a sentence.";

/// Asks which conversations. It proposes the failed ones, or else those of the overview's filter.
pub fn open(screen: &TraceScreen, review: &Review, shell: &mut Shell) {
    let verdicts = review.verdicts();
    let proposed = match verdicts.tally(verdicts.reviewed()).failed {
        0 => screen.overview.filter().to_string(),
        _ => "verdict:fail".to_owned(),
    };
    let accept = |(): &mut (), typed: &str, shell: &mut Shell| {
        let filter = Filter::parse(typed)?;
        OpenRun::fetch(shell, move |run, shell| show(run, filter, shell));
        Ok(())
    };
    let title = "Contrast the conversations that match, such as tag:rude or calls:refund";
    shell.open(LinePrompt::new(title, &proposed, accept));
}

fn show(run: OpenRun, filter: Filter, shell: &mut Shell) {
    let pane = ReportPane::new(&run.trace, shell);
    List::open_slow("What sets them apart", shell, move |cancel| {
        let among = filter.usual_scope();
        let contrast = Contrast::of(&run.trace, run.remarks(), &filter, &among, cancel)?;
        let mut report = contrast.report();
        if !contrast.rows.is_empty() {
            report.line(Tone::Dim, NEXT_STEPS);
        }
        Ok(pane.table(&report))
    });
}
