//! A contrast in words.

use super::{Contrast, Described, Distinction};
use crate::report::{Report, Span, Target, Tone};
use crate::results::Rate;
use crate::text::{counted, percent};

/// How many of the features that go with a row's first are spelled out.
const MOST_BESIDE: usize = 3;

impl Contrast {
    pub fn report(&self) -> Report {
        let mut report = Report::default();
        if let Some(why) = self.why_not_compared() {
            report.line(Tone::Warning, why);
        } else {
            report.line(Tone::Title, self.headline());
            for row in &self.rows {
                row.add_to(report.gap());
            }
            report.gap().line(Tone::Dim, self.closing());
        }
        if let Some(remark) = self.left_out() {
            report.line(Tone::Dim, remark);
        }
        report
    }

    /// What a reader of the rows alone would miss.
    pub fn caveats(&self) -> impl Iterator<Item = String> {
        self.why_not_compared().into_iter().chain(self.left_out())
    }

    fn scope(&self) -> String {
        if self.among.is_empty() {
            return String::new();
        }
        format!(" among {}", self.among)
    }

    fn why_not_compared(&self) -> Option<String> {
        let extent = match (self.selected, self.others) {
            (0, _) => "No",
            (_, 0) => "Every",
            _ => return None,
        };
        let (scope, filter) = (self.scope(), &self.filter);
        Some(format!(
            "{extent} conversation{scope} has {filter}, so there is nothing to compare."
        ))
    }

    fn left_out(&self) -> Option<String> {
        let stale = counted(self.stale, "conversation");
        (self.stale > 0).then(|| format!("Left out, since a stale reply is no evidence: {stale}."))
    }

    fn headline(&self) -> String {
        format!(
            "{} with {}, against {}{}",
            counted(self.selected, "conversation"),
            self.filter,
            counted(self.others, "other"),
            self.scope()
        )
    }

    fn closing(&self) -> String {
        let tried = counted(self.tried, "feature");
        if self.rows.is_empty() {
            format!(
                "Nothing stands out from chance, of {tried} tried. More conversations may show something."
            )
        } else {
            format!("This shows correlation, not cause. p allows for the {tried} tried.")
        }
    }
}

impl Distinction {
    fn add_to(&self, report: &mut Report) {
        let target = Target::of(&[self.turn], self.first.section.clone());
        let mut line = |spans| {
            report.spans(spans).pointing_at(target.clone());
        };
        line(self.first.spans("", Tone::Heading));
        let share = |rate: Rate| format!("{rate} ({})", percent(rate.hits as i64, rate.of as i64));
        let chance = match self.p {
            ..0.001 => "p < 0.001".to_owned(),
            p => format!("p = {p:.3}"),
        };
        line(vec![
            Span::new(
                Tone::Warning,
                format!("  {} selected", share(self.selected)),
            ),
            Span::new(Tone::Text, format!(", {} others", share(self.others))),
            Span::new(Tone::Dim, format!("  {chance}, as in turn {}", self.turn)),
        ]);
        // Saying that there is one more would take as much room as naming it.
        let named = match self.with.len() {
            all if all <= MOST_BESIDE + 1 => all,
            _ => MOST_BESIDE,
        };
        for beside in &self.with[..named] {
            line(beside.spans("  always with: ", Tone::Text));
        }
        if self.with.len() > named {
            let more = format!("  and {} more", self.with.len() - named);
            line(vec![Span::new(Tone::Dim, more)]);
        }
    }
}

impl Described {
    fn spans(&self, opening: &str, tone: Tone) -> Vec<Span> {
        let source = self.source.as_ref().map(ToString::to_string);
        let place = source.or_else(|| self.section.as_deref().map(str::to_owned));
        let mut spans = vec![Span::new(Tone::Dim, opening), Span::new(tone, &self.what)];
        spans.extend(place.map(|place| Span::new(Tone::Dim, format!("  {place}"))));
        spans
    }
}
