//! A date in the instructions that was the day of a call, and has stood still since.

use std::ops::Range;
use std::sync::Arc;

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::finding::{kind_of, quote};
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::memo::Memo;
use crate::model::{Area, Section, Turn, TurnId, hash_of};
use crate::text::dates::is_day_of;
use crate::text::{counted, prose, sentences_by_line};

pub const CHECK: Check = Check {
    name: "stale-clock",
    fires: "the prompt's date stands still while the calls' times move on (a note)",
    rationale: "\
The model takes yesterday for today. The usual cause is a prompt that is built once, when the process or the session
starts. A sentence is taken for a clock if its date was the day of the first call that sent it. It is reported a whole
day later, unless a newer clock has come. The date of something that happened that day looks the same, so it is a note.",
    example: "\
2 March  system  Today is 2026-03-02.
4 March  system  Today is 2026-03-02.",
    observer: || Box::new(StaleClocks::default()),
};

/// After this, it is another day in every time zone.
const DAY: SignedDuration = SignedDuration::from_hours(24);

/// The first call that sent a sentence.
type Since = (Timestamp, TurnId);
/// A clock, with its bytes in the leaf that holds it.
type Placed = (Since, Range<usize>, Arc<Section>);

#[derive(Default)]
struct StaleClocks {
    /// `None` for a sentence whose date was not that call's day.
    sentences: Memo<u64, Option<Since>>,
    /// The newest clock of each text, and of each system prompt.
    in_leaves: Memo<u64, Option<(Since, Range<usize>)>>,
    in_prompts: Memo<u64, Option<Placed>>,
}

impl Observer for StaleClocks {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let turn = step.turn;
        let Some(now) = turn.time.as_ref().and_then(|time| time.instant()) else {
            return;
        };
        let system = turn.prompt.system.iter();
        let key = system.fold(0, |key, message| hash_of((key, message.content)));
        let newest = self.in_prompts.get_or(key, || {
            let leaves = turn
                .area(Area::System)
                .into_iter()
                .flat_map(Section::leaves);
            let clocks = leaves.filter(|leaf| leaf.is_sent()).filter_map(|leaf| {
                let find = || newest_clock(&leaf.text, turn, now, &mut self.sentences);
                let (since, range) = self
                    .in_leaves
                    .get_or(leaf.text.fingerprint(), find)
                    .clone()?;
                Some((since, range, leaf.clone()))
            });
            clocks.max_by_key(|(since, ..)| *since)
        });
        if let Some(((then, first), range, leaf)) = newest
            && now.duration_since(*then) >= DAY
        {
            report.add(turn.id, (kind_of(leaf), &turn.bot), || {
                let days = now.duration_since(*then).as_hours() / DAY.as_hours();
                let message = format!(
                    "{} had the day of turn {first}, and is unchanged {} later; if it means today, fill it in for each call",
                    quote(&leaf.text, range.clone()),
                    counted(days as usize, "day"),
                );
                Finding::at(leaf, range.clone(), message).note()
            });
        }
    }
}

fn newest_clock(
    text: &str,
    turn: &Turn,
    now: Timestamp,
    known: &mut Memo<u64, Option<Since>>,
) -> Option<(Since, Range<usize>)> {
    let year = Offset::UTC.to_datetime(now).year().to_string();
    if !text.contains(&year) {
        return None;
    }
    let lines = prose::lines(text).filter(|(_, line)| line.contains(&year));
    let sentences = lines.flat_map(|(start, line)| {
        let ranges = sentences_by_line(line).into_iter();
        ranges.map(move |range| start + range.start..start + range.end)
    });
    // A sentence with several dates is a list of events.
    let dated = sentences.filter(|range| text[range.clone()].matches(&year).count() == 1);
    let clocks = dated.filter_map(|range| {
        let sentence = &text[range.clone()];
        let since = || is_day_of(sentence, now).then_some((now, turn.id));
        Some(((*known.get_or(hash_of(sentence), since))?, range))
    });
    clocks.max_by_key(|(since, _)| *since)
}
