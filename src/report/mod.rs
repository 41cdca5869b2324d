//! A result, worded once as lines and tables.
//!
//! Whoever has a result builds a [`Report`], and knows nothing of where it is drawn.
//! [`Report::lines`] lays it out for a terminal or a pane, and [`Report::markdown`] and
//! [`Report::html`] write it for a page. It holds users' text as it is, and each of them makes that
//! text safe. Output that is meant to be shared is [`Report::redacted`] first.

mod html;
mod layout;
pub mod markdown;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Instant;

pub use layout::{Surface, WIDEST_COLUMN, squeezed};

use crate::model::{SectionId, TurnId};
use crate::text::{Edit, PATIENCE, clip, diff, line_diff, word_diff};

/// Characters of unchanged text that are shown on each side of a change.
const CONTEXT: usize = 60;
/// The same for a patch, in lines.
const CONTEXT_LINES: usize = 2;
/// Marks a line as somebody else's text, which can then never pass for ours.
const MARGIN: &str = "  > ";

/// What a piece of text means. Each way of drawing chooses how that looks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Text,
    Dim,
    /// The answer.
    Title,
    Heading,
    /// A name or a message in which a page must find no markup, link or mention.
    Code,
    Good,
    Warning,
    Bad,
    /// The words that a change took out of a text, and those that it put in.
    Deleted,
    Inserted,
}

#[derive(Debug, Clone, Default)]
pub struct Report {
    blocks: Vec<Block>,
}

#[derive(Debug, Clone)]
enum Block {
    Line(Line),
    /// Users' text, which may have line breaks, under the line that says what it is. Each of its
    /// lines is drawn after the margin.
    Quotation(&'static str, Line),
    Table(Table),
    Gap,
}

#[derive(Debug, Clone, Default)]
pub struct Line {
    pub spans: Vec<Span>,
    pub target: Option<Target>,
}

#[derive(Debug, Clone)]
pub struct Span {
    pub tone: Tone,
    pub text: String,
}

/// What a line or a table's row is about, so that a pane can go there.
#[derive(Debug, Clone)]
pub struct Target {
    /// Ascending.
    pub turns: Arc<[TurnId]>,
    pub section: Option<SectionId>,
}

/// Aligned columns. A terminal or a pane leaves out a column whose cells are all empty.
#[derive(Debug, Clone)]
pub struct Table {
    headings: Vec<String>,
    rows: Vec<(Vec<Cell>, Option<Target>)>,
}

#[derive(Debug, Clone)]
pub struct Cell {
    pub span: Span,
    is_right: bool,
}

impl Report {
    pub fn line(&mut self, tone: Tone, text: impl Into<String>) -> &mut Report {
        self.spans(vec![Span::new(tone, text)])
    }

    pub fn spans(&mut self, spans: Vec<Span>) -> &mut Report {
        self.add(Block::Line(Line::of(spans)))
    }

    /// Points the line that was just added, and the quotations under it, at a place in the run.
    pub fn pointing_at(&mut self, target: Option<Target>) -> &mut Report {
        if let Some(Block::Line(line)) = self.blocks.last_mut() {
            line.target = target;
        }
        self
    }

    pub fn quote(&mut self, tone: Tone, text: &str) -> &mut Report {
        self.quote_after(MARGIN, tone, text.trim_end())
    }

    /// As [`Report::quote`], with `margin` before each line.
    pub fn quote_after(&mut self, margin: &'static str, tone: Tone, text: &str) -> &mut Report {
        self.quotation(margin, vec![Span::new(tone, text)])
    }

    /// Quotes the lines that differ, after `-` and `+`.
    pub fn quote_changed_lines(&mut self, old: &str, new: &str) -> &mut Report {
        for (edit, line) in line_diff(old, new, PATIENCE) {
            match edit {
                Edit::Removed => self.quote_after("- ", Tone::Bad, line),
                Edit::Added => self.quote_after("+ ", Tone::Good, line),
                Edit::Equal => self,
            };
        }
        self
    }

    /// Quotes the lines that differ and those near them, as a patch has them.
    pub fn quote_patch(&mut self, old: &str, new: &str) -> &mut Report {
        let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines()));
        let hunks = diff::patch(&old, &new, CONTEXT_LINES, Some(Instant::now() + PATIENCE));
        for (index, hunk) in hunks.into_iter().enumerate() {
            if index > 0 {
                self.quote_after("@@", Tone::Dim, "");
            }
            for (edit, line) in hunk.lines {
                match edit {
                    Edit::Equal => self.quote_after(" ", Tone::Text, line),
                    Edit::Removed => self.quote_after("-", Tone::Bad, line),
                    Edit::Added => self.quote_after("+", Tone::Good, line),
                };
            }
        }
        self
    }

    /// Quotes the words that differ, with the text near them.
    pub fn quote_change(&mut self, old: &str, new: &str) -> &mut Report {
        let pieces = word_diff(old, new);
        let last = pieces.len().saturating_sub(1);
        let spans = pieces
            .into_iter()
            .enumerate()
            .map(|(at, piece)| match piece.edit {
                Edit::Removed => Span::new(Tone::Deleted, piece.text),
                Edit::Added => Span::new(Tone::Inserted, piece.text),
                Edit::Equal if at == last => {
                    Span::new(Tone::Text, ends_of(piece.text.trim_end(), at > 0, false))
                }
                Edit::Equal => Span::new(Tone::Text, ends_of(&piece.text, at > 0, true)),
            });
        self.quotation(MARGIN, spans.collect())
    }

    pub fn table(&mut self, table: Table) -> &mut Report {
        if table.rows.is_empty() {
            return self;
        }
        self.add(Block::Table(table))
    }

    /// Leaves one line empty, if anything follows.
    pub fn gap(&mut self) -> &mut Report {
        match self.blocks.last() {
            None | Some(Block::Gap) => self,
            Some(_) => self.add(Block::Gap),
        }
    }

    pub fn append(&mut self, other: Report) -> &mut Report {
        self.blocks.extend(other.blocks);
        self
    }

    /// With `redact` applied to every piece of text.
    pub fn redacted(mut self, redact: impl Fn(&str) -> Cow<str>) -> Report {
        let clean = |span: &mut Span| span.text = redact(&span.text).into_owned();
        for block in &mut self.blocks {
            match block {
                Block::Line(line) | Block::Quotation(_, line) => {
                    line.spans.iter_mut().for_each(clean)
                }
                Block::Table(table) => {
                    let cells = table.rows.iter_mut().flat_map(|(cells, _)| cells);
                    cells.for_each(|cell| clean(&mut cell.span));
                }
                Block::Gap => {}
            }
        }
        self
    }

    fn quotation(&mut self, margin: &'static str, spans: Vec<Span>) -> &mut Report {
        let target = match self.blocks.last() {
            Some(Block::Line(above) | Block::Quotation(_, above)) => above.target.clone(),
            _ => None,
        };
        self.add(Block::Quotation(margin, Line { spans, target }))
    }

    /// The blocks, with each run of lines or of quotations together.
    fn paragraphs(&self) -> impl Iterator<Item = &[Block]> {
        self.blocks.chunk_by(|one, next| {
            matches!(
                (one, next),
                (Block::Line(_), Block::Line(_)) | (Block::Quotation(..), Block::Quotation(..))
            )
        })
    }

    fn add(&mut self, block: Block) -> &mut Report {
        self.blocks.push(block);
        self
    }
}

impl Line {
    pub fn of(spans: Vec<Span>) -> Line {
        Line {
            spans,
            target: None,
        }
    }
}

impl Span {
    pub fn new(tone: Tone, text: impl Into<String>) -> Span {
        Span {
            tone,
            text: text.into(),
        }
    }
}

impl Target {
    /// `None` if there is no turn.
    pub fn of(turns: &[TurnId], section: Option<SectionId>) -> Option<Target> {
        (!turns.is_empty()).then(|| Target {
            turns: turns.into(),
            section,
        })
    }
}

impl Table {
    pub fn new(headings: &[&str]) -> Table {
        Table {
            headings: headings.iter().map(ToString::to_string).collect(),
            rows: Vec::new(),
        }
    }

    pub fn of(headings: &[&str], rows: impl IntoIterator<Item = Vec<Cell>>) -> Table {
        Table {
            rows: rows.into_iter().map(|cells| (cells, None)).collect(),
            ..Table::new(headings)
        }
    }

    /// Adds a row, with a cell for each heading.
    pub fn row(&mut self, cells: Vec<Cell>, target: Option<Target>) {
        self.rows.push((cells, target));
    }
}

impl Cell {
    pub fn left(text: impl ToString) -> Cell {
        Cell {
            span: Span::new(Tone::Text, text.to_string()),
            is_right: false,
        }
    }

    /// Text from a trace, cut to `cells`, between marks that say so.
    pub fn quoted(text: &str, cells: usize) -> Cell {
        match clip(text, cells) {
            text if text.is_empty() => Cell::left(""),
            text => Cell::left(format!("“{text}”")),
        }
    }

    pub fn right(text: impl ToString) -> Cell {
        Cell {
            is_right: true,
            ..Cell::left(text)
        }
    }

    pub fn styled(mut self, tone: Tone) -> Cell {
        self.span.tone = tone;
        self
    }
}

/// A long text with `…` for all but the ends that are kept.
fn ends_of(text: &str, keep_start: bool, keep_end: bool) -> String {
    let start = text
        .char_indices()
        .nth(if keep_start { CONTEXT } else { 0 })
        .map_or(text.len(), |(at, _)| at);
    let end = if keep_end {
        text.char_indices()
            .nth_back(CONTEXT)
            .map_or(0, |(at, _)| at)
    } else {
        text.len()
    };
    if start + CONTEXT / 4 >= end {
        text.to_owned()
    } else {
        format!("{}…{}", &text[..start], &text[end..])
    }
}
