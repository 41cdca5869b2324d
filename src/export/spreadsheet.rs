//! One row a conversation, as CSV in which no cell is a formula.

use std::collections::BTreeSet;
use std::io::Write;
use std::sync::LazyLock;

use regex::Regex;
use rustc_hash::FxHashMap;

use super::review::Review;
use super::tally::Gist;
use crate::analysis::{by_conversation, calls, conversations};
use crate::model::Time;
use crate::notes::{Mark, Verdict};
use crate::text::{inert, one_line, pattern, visible};
use crate::{Error, Result};

const HEADINGS: [&str; 14] = [
    "thread",
    "verdict",
    "tags",
    "notes",
    "reviews",
    "asked",
    "answered",
    "calls",
    "findings",
    "errors",
    "turns",
    "first_turn",
    "tokens",
    "time",
];

/// Calls `step` for each turn.
pub fn write(
    review: &Review,
    out: &mut dyn Write,
    step: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let notes = review.notes_by_conversation();
    let mut checks: FxHashMap<_, BTreeSet<&str>> = FxHashMap::default();
    for finding in &review.findings {
        for thread in conversations(review.trace, &finding.turns) {
            checks.entry(thread).or_default().insert(finding.check);
        }
    }
    let mut put = |row: &[String]| write!(out, "{}\r\n", row.join(",")).map_err(Error::Output);
    put(&HEADINGS.map(cell))?;
    for turns in by_conversation(review.turns) {
        let (first, thread) = (turns[0], &turns[0].thread);
        let opinion = review.verdicts.of(thread);
        let reviews = Vec::from_iter(review.verdicts.marks_on(thread).map(Mark::signed));
        let gist = Gist::of(&turns, review.secrets);
        let tools = turns
            .iter()
            .flat_map(|turn| calls(turn).map(|(tool, _)| tool));
        let listed = |names: BTreeSet<&str>| Vec::from_iter(names).join(", ");
        let clean = |text: &str| review.secrets.text(text).into_owned();
        let notes = notes.get(thread).into_iter().flatten();
        let row: [String; HEADINGS.len()] = [
            clean(&thread.to_string()),
            opinion.verdict.map_or("", Verdict::as_str).to_owned(),
            clean(&opinion.tags.join(", ")),
            Vec::from_iter(notes.map(|note| clean(note))).join(" | "),
            clean(&reviews.join(" | ")),
            gist.asked,
            gist.answered,
            clean(&listed(tools.collect())),
            listed(checks.remove(thread).unwrap_or_default()),
            turns
                .iter()
                .filter(|it| it.error.is_some())
                .count()
                .to_string(),
            turns.len().to_string(),
            first.id.to_string(),
            turns.iter().map(|it| it.tokens()).sum::<i64>().to_string(),
            clean(first.time.as_ref().map_or("", Time::as_str)),
        ];
        put(&row.map(|text| cell(&text)))?;
        turns.iter().try_for_each(|_| step())?;
    }
    Ok(())
}

/// The text on one line, with `'` before what would start a formula. Where lists are separated by
/// semicolons, a spreadsheet starts a cell after each of those too.
fn cell(text: &str) -> String {
    static FORMULA: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(^|;)([ "]*[-=+@－＝＋＠])"#));
    let line = one_line(text);
    let line = FORMULA
        .replace_all(&inert(&visible(&line)), "$1'$2")
        .into_owned();
    if line.contains([',', '"', ';']) {
        format!("\"{}\"", line.replace('"', "\"\""))
    } else {
        line
    }
}
