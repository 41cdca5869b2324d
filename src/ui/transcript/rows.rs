//! An entry of the transcript as rows of the screen.

use crate::text::{Edit, clip, counted, marked_count, pad, width};
use crate::transcript::{Entry, EntryKind, LaidOutLine, rejection};
use crate::ui::theme::Tone;
use crate::ui::timeline::Badge;
use crate::ui::widgets::{Toned, line_tones, shorten, wrap};

/// Unfolding shows this many rows at most. The section's own pane has the rest.
const MOST_ROWS: usize = 2000;
/// A smaller entry shows no token count.
const FEWEST_TOKENS_SHOWN: i64 = 500;
const MANY_TOKENS: i64 = 10_000;
const INDENT: &str = "  ";

pub(super) type TranscriptRow = Vec<Toned>;

/// How an entry is to be shown.
#[derive(Clone, Copy)]
pub(super) struct EntryForm {
    pub cells: usize,
    pub is_unfolded: bool,
    pub is_verbatim: bool,
    pub is_estimated: bool,
}

/// How a kind of entry looks.
struct EntryLook {
    sign: &'static str,
    title: Tone,
    text: Tone,
    /// How many rows of its text a folded entry shows.
    rows: usize,
}

fn look(kind: EntryKind) -> EntryLook {
    let ((sign, title), text, rows) = match kind {
        EntryKind::Person => (Badge::Person.look(), Tone::User, 12),
        EntryKind::Brief => (("↳", Tone::Heading), Tone::Text, 12),
        EntryKind::Subagent => (("↳", Tone::Title), Tone::Text, 8),
        EntryKind::Said => (("◇", Tone::Title), Tone::Text, 12),
        EntryKind::Call => (("→", Tone::Heading), Tone::Text, 10),
        EntryKind::Result => (("←", Tone::Dim), Tone::Dim, 3),
        EntryKind::ToolError => (Badge::ToolError.look(), Tone::Text, 6),
        EntryKind::Failure => (Badge::Failure.look(), Tone::Text, 6),
        EntryKind::PromptChange => (Badge::Change.look(), Tone::Dim, 4),
        EntryKind::Cut => (Badge::Compaction.look(), Tone::Dim, 4),
        EntryKind::Compaction => (Badge::Compaction.look(), Tone::Text, 10),
        EntryKind::Context | EntryKind::Thinking | EntryKind::Instructions => {
            (("·", Tone::Dim), Tone::Dim, 1)
        }
    };
    EntryLook {
        sign,
        title,
        text,
        rows,
    }
}

/// The sign before a kind of entry, wherever one is shown.
pub fn sign_of(kind: EntryKind) -> (&'static str, Tone) {
    let look = look(kind);
    (look.sign, look.title)
}

/// The title, the text as far as it is unfolded, and an empty row unless a result is to follow.
pub(super) fn rows(entry: &Entry, form: EntryForm) -> Vec<TranscriptRow> {
    let look = look(entry.kind);
    let lines = lines(entry, form.is_verbatim);
    // Saying that one more row is folded would take as much room as showing it.
    let most = if form.is_unfolded {
        MOST_ROWS
    } else {
        look.rows + 1
    };
    let mut body: Vec<(usize, TranscriptRow)> = Vec::new();
    for (number, line) in lines.iter().enumerate() {
        let wrapped = wrapped(line, look.text, form.cells).take(most + 1 - body.len());
        body.extend(wrapped.map(|row| (number, row)));
        if body.len() > most {
            break;
        }
    }
    let mut rows = vec![title(entry, &look, form)];
    if body.len() > most {
        let left = counted(lines.len() - body[most - 1].0, "more line");
        let how = if form.is_unfolded {
            "; Enter opens it"
        } else {
            ""
        };
        rows.extend(body.into_iter().take(most - 1).map(|(_, row)| row));
        rows.push(vec![(format!("{INDENT}… {left}{how}"), Tone::Bar)]);
    } else {
        rows.extend(body.into_iter().map(|(_, row)| row));
    }
    if entry.kind != EntryKind::Call {
        rows.push(TranscriptRow::new());
    }
    rows
}

fn lines(entry: &Entry, is_verbatim: bool) -> Vec<LaidOutLine> {
    if is_verbatim && entry.kind != EntryKind::Cut {
        let line = |text: &str| LaidOutLine {
            kind: Edit::Equal,
            label: String::new(),
            text: text.to_owned(),
        };
        return entry.text.split_terminator('\n').map(line).collect();
    }
    let mut lines = entry.lines();
    for line in lines.iter_mut().filter(|line| line.text.contains('\t')) {
        line.text = line.text.replace('\t', "    ");
    }
    lines
}

fn title(entry: &Entry, look: &EntryLook, form: EntryForm) -> TranscriptRow {
    let mut figure = String::new();
    if entry.tokens >= FEWEST_TOKENS_SHOWN {
        figure = format!(" {} tokens", marked_count(entry.tokens, form.is_estimated));
    }
    let room = form.cells.saturating_sub(width(&figure));
    let is_rejected = entry.section.as_deref().and_then(rejection).is_some();
    let outcome = match entry.kind {
        EntryKind::ToolError if is_rejected => " rejected",
        EntryKind::ToolError => " failed",
        _ if entry.leads_to.is_some() => "; Enter goes there",
        _ => "",
    };
    let words = format!(
        "{} {}{outcome}",
        look.sign,
        shorten(&entry.title, room.saturating_sub(2))
    );
    let tone = if entry.tokens >= MANY_TOKENS {
        Tone::Warning
    } else {
        Tone::Dim
    };
    vec![(pad(&words, room), look.title), (figure, tone)]
}

/// A line that wraps goes on under its text, and not under its label.
fn wrapped(line: &LaidOutLine, plain: Tone, cells: usize) -> impl Iterator<Item = TranscriptRow> {
    let (label_tone, mut tone) = line_tones(line.kind);
    if line.kind == Edit::Equal {
        tone = plain;
    }
    let label = clip(&format!("{INDENT}{}", line.label), cells / 2);
    let hang = width(&label);
    let mut pieces =
        wrap::rows(&line.text, 0, cells - hang).map(|range| line.text[range].to_owned());
    let first = vec![
        (label, label_tone),
        (pieces.next().unwrap_or_default(), tone),
    ];
    [first]
        .into_iter()
        .chain(pieces.map(move |piece| vec![(pad("", hang), tone), (piece, tone)]))
}
