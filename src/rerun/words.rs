//! A rerun's review as a report.

use super::review::{Call, Review, When};
use crate::analysis::asked;
use crate::display;
use crate::model::{Served, Trace, TurnId};
use crate::report::{Report, Tone};
use crate::secrets::redact::Redactor;
use crate::text::{clip, counted};

const MOST_CHANGES: usize = 30;
const MOST_CALLS_QUOTED: usize = 5;
const LONGEST_QUOTE: usize = 100;

impl Review {
    pub fn report(&self, redactor: &Redactor) -> Report {
        let mut report = Report::default();
        self.write_headline(&mut report);
        let changes = self.changes();
        for change in changes.iter().take(MOST_CHANGES) {
            change.write(true, report.gap());
        }
        if changes.len() > MOST_CHANGES {
            let more = counted(changes.len() - MOST_CHANGES, "more change");
            report
                .gap()
                .line(Tone::Dim, format!("{more}; --json has all."));
        }
        let added = self.turns(|call| call.recorded.is_none());
        if !added.is_empty() {
            let title = format!(
                "+ new, with no recorded call in its place: {}",
                display::turns(&added)
            );
            report.gap().line(Tone::Good, title);
            quote_calls(&self.new, &added, redactor, &mut report);
        }
        if !self.missing.is_empty() {
            let title = format!(
                "- no longer made: recorded {}",
                display::turns(&self.missing)
            );
            report.gap().line(Tone::Bad, title);
            quote_calls(&self.old, &self.missing, redactor, &mut report);
        }
        for route in &self.unanswered {
            let title = format!("+ a request to /{route} that the recording has no answer to");
            report.gap().line(Tone::Good, redactor.text(&title));
        }
        self.write_replies(report.gap());
        report
    }

    fn turns(&self, wanted: impl Fn(&Call) -> bool) -> Vec<TurnId> {
        let calls = self.calls.iter().filter(|call| wanted(call));
        calls.map(|call| call.turn).collect()
    }

    fn write_headline(&self, report: &mut Report) {
        let all = counted(self.calls.len(), "request");
        if self.is_same() {
            report.line(
                Tone::Warning,
                format!("NOTHING CHANGED: {all}, as recorded."),
            );
            let advice = match self.calls.iter().any(|call| call.has_ticks) {
                true => {
                    "Only clocks and ids differ. Any other edit is not what the application sends."
                }
                false => "If you edited a prompt, that text is not what the application sends.",
            };
            report.line(Tone::Warning, advice);
            return;
        }
        let changed = self.turns(|call| call.differs && call.recorded.is_some());
        let added = self.turns(|call| call.recorded.is_none());
        let mut counts = vec![format!("{} of {all} changed", changed.len())];
        counts.extend((!added.is_empty()).then(|| format!("{} new", added.len())));
        let missing = self.missing.len();
        counts.extend((missing > 0).then(|| format!("{missing} no longer made")));
        report.line(Tone::Title, counts.join(", ") + ".");
    }

    /// Where the replies came from, and what can be told from them.
    fn write_replies(&self, report: &mut Report) {
        let guessed = self.turns(|call| call.is_guess);
        if !guessed.is_empty() {
            let turns = display::turns(&guessed);
            let line = format!(
                "The pair of {turns} cannot be known: several recorded calls fit as well, and the first was taken."
            );
            report.line(Tone::Warning, line);
        }
        if let Some(when) = &self.when {
            report.line(Tone::Title, when.line());
        }
        let count = |served: Served| self.turns(|call| call.served == served).len();
        let kinds = [
            Served::Recorded,
            Served::Stale,
            Served::Live,
            Served::Refused,
        ];
        let counts = kinds.into_iter().filter(|kind| count(*kind) > 0);
        let counts = counts.map(|kind| format!("{} {}", count(kind), kind.as_str()));
        let mut line = format!("Replies: {}.", Vec::from_iter(counts).join(", "));
        if count(Served::Stale) > 0 {
            line += " A stale one answered the old request; --live asks the model.";
        }
        report.line(Tone::Dim, line);
        let ticks = self.turns(|call| call.has_ticks).len();
        if ticks > 0 {
            let requests = counted(ticks, "request");
            report.line(
                Tone::Dim,
                format!("Clocks and fresh ids were set aside in {requests}."),
            );
        }
    }
}

impl When {
    fn line(&self) -> String {
        if self.after.of == 0 {
            return format!(
                "{}: {} replies before. No reply since is evidence; --live asks the model.",
                self.filter, self.before
            );
        }
        format!(
            "{}: {} replies before, {} after.",
            self.filter, self.before, self.after
        )
    }
}

/// What each call asked, which is how people know it.
fn quote_calls(run: &Trace, turns: &[TurnId], redactor: &Redactor, report: &mut Report) {
    let turns = turns.iter().filter_map(|id| run.get(*id));
    for part in turns.filter_map(|turn| asked(turn)).take(MOST_CALLS_QUOTED) {
        let text = redactor.text(&part.text);
        let words: Vec<&str> = text.split_whitespace().take(LONGEST_QUOTE).collect();
        report.quote(Tone::Text, &clip(&words.join(" "), LONGEST_QUOTE));
    }
}
