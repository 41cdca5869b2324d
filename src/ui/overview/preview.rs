//! A conversation in brief, beside the overview's list.

use crate::analysis::{Thread, Threads};
use crate::display;
use crate::model::Trace;
use crate::notes::Verdicts;
use crate::text::{clip, counted, marked_count, visible};
use crate::transcript::{Entry, EntryKind, entries, first_words, preview, with_subagents};
use crate::ui::theme::Tone;
use crate::ui::transcript::sign_of;
use crate::ui::widgets::{Document, DocumentBuilder};

use super::conversations::tone_of;

/// A longer conversation shows this many turns at each end.
const TURNS_AT_AN_END: usize = 15;
/// In bytes, and in cells.
const LONGEST_SPEECH: usize = 1200;
const LONGEST_OTHER: usize = 160;

pub(super) fn of(
    thread: &Thread,
    trace: &Trace,
    threads: &Threads,
    verdicts: &Verdicts,
) -> Document {
    let mut page = DocumentBuilder::default();
    let turns = thread.turns.len();
    let tokens = marked_count(thread.tokens, thread.is_estimated);
    let size = format!(" · {} · {tokens} tokens", counted(turns, "turn"));
    page.push(Tone::Title, &visible(&thread.id.to_string()))
        .line(Tone::Dim, &size);
    for mark in verdicts.marks_on(&thread.id) {
        page.line(tone_of(mark.opinion.verdict), &visible(&mark.signed()));
    }
    let skipped = TURNS_AT_AN_END..turns.saturating_sub(TURNS_AT_AN_END);
    let start = thread.turns.iter().take(skipped.start);
    let end = thread.turns.iter().skip(skipped.start.max(skipped.end));
    for (place, turn) in start.chain(end).filter_map(|id| trace.get(*id)).enumerate() {
        if place == skipped.start && !skipped.is_empty() {
            let left_out = counted(skipped.len(), "more turn");
            page.line(Tone::Dim, &format!("… {left_out}; Enter reads all"));
        }
        for entry in with_subagents(entries(trace, turn), turn, trace, threads) {
            add(&entry, &mut page);
        }
        if turn.is_stale() {
            page.line(Tone::Warning, display::STALE);
        }
    }
    page.finish()
}

fn add(entry: &Entry, page: &mut DocumentBuilder) {
    let speech = || {
        let text = entry.text.trim();
        let start = &text[..text.floor_char_boundary(LONGEST_SPEECH)];
        format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
    };
    let brief = || {
        let words = entry
            .section
            .as_deref()
            .map_or_else(|| first_words(&entry.text), preview);
        clip(&format!("{} {words}", entry.title), LONGEST_OTHER)
    };
    let (tone, text) = match entry.kind {
        EntryKind::Person => (Tone::User, speech()),
        EntryKind::Said | EntryKind::Brief => (Tone::Text, speech()),
        EntryKind::Subagent => (Tone::Dim, entry.title.clone()),
        EntryKind::Call => (Tone::Heading, brief()),
        EntryKind::Result => (Tone::Dim, brief()),
        EntryKind::ToolError | EntryKind::Failure => (Tone::Error, brief()),
        _ => return,
    };
    let (sign, sign_tone) = sign_of(entry.kind);
    page.push(sign_tone, sign).line(tone, &format!(" {text}"));
}
