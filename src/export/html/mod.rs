//! The HTML report: one file, with no script, that loads nothing.
//!
//! Markup is made only by `html!`, which escapes every value. Users' text is redacted on its way
//! there by [`Page::label`] or by [`Texts`], and is never part of an attribute.

mod opening;
mod texts;
mod transcript;
mod tree;
mod verdicts;

use std::io::Write;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};

use super::review::Review;
use crate::analysis::{Threads, by_conversation};
use crate::checks::Finding;
use crate::model::{Turn, TurnId};
use crate::notes::PlacedNote;
use crate::text::visible;
use crate::{Error, Result};
use texts::Texts;
use tree::Listed;

const STYLE: &str = include_str!("page.css");

/// The turns of one conversation, ascending. There is at least one.
type Conversation<'a> = Vec<&'a Arc<Turn>>;

struct Page<'a> {
    review: &'a Review<'a>,
    texts: Texts<'a>,
    listed: Listed,
    notes: FxHashMap<TurnId, Vec<&'a PlacedNote>>,
    /// By the first turn of each conversation that has them, each with its place in the list of findings.
    findings: FxHashMap<TurnId, Vec<(usize, &'a Finding)>>,
}

/// What is still to be written of the transcripts.
enum Piece<'a> {
    /// By its place, and whether it stands within another.
    Conversation(usize, bool),
    /// With the turn above it.
    Turn(&'a Turn, Option<TurnId>),
    EndOfSubagent,
}

/// Writes the page a turn at a time, and calls `step` after each.
pub fn write(
    review: &Review,
    out: &mut dyn Write,
    step: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let mut page = Page::new(review);
    let head = page.head().0;
    writeln!(out, "{}\n<html lang=\"en\">\n{head}", DOCTYPE.0).map_err(Error::Output)?;
    // A CI runner that the page is printed to must find no command in it.
    let mut put = |markup: &str| {
        let inert = markup.replace("##", "#&#35;").replace("::", "&#58;:");
        writeln!(out, "{inert}").map_err(Error::Output)
    };
    let threads = Threads::of_turns(review.turns);
    let conversation = |place: usize| -> Conversation {
        let ids = threads.list[place].turns.iter();
        ids.filter_map(|id| review.trace.get(*id)).collect()
    };
    let nested = (0..threads.list.len()).map(|rank| threads.at_rank(rank).0);
    let listed: Vec<_> = nested.clone().map(conversation).collect();
    put("<body><main>")?;
    put(&page.opening(&listed).0)?;
    let hangs = |place: &usize| {
        threads.list[*place]
            .parent
            .is_some_and(|(_, turn)| review.has(turn))
    };
    let outermost = nested.rev().filter(|place| !hangs(place));
    let mut pieces: Vec<_> = outermost.map(|at| Piece::Conversation(at, false)).collect();
    while let Some(piece) = pieces.pop() {
        match piece {
            Piece::Conversation(place, is_within) => {
                if is_within {
                    put("<section class=\"subagent\">")?;
                    pieces.push(Piece::EndOfSubagent);
                }
                let turns = conversation(place);
                put(&page.conversation_heading(&turns).0)?;
                for (index, turn) in turns.iter().enumerate().rev() {
                    let above = index.checked_sub(1).map(|above| turns[above].id);
                    pieces.push(Piece::Turn(turn, above));
                }
            }
            Piece::Turn(turn, above) => {
                put(&page.turn(turn, above).0)?;
                let started = threads.started_in(turn.id).iter().rev();
                pieces.extend(started.map(|place| Piece::Conversation(*place, true)));
                step()?;
            }
            Piece::EndOfSubagent => put("</section>")?,
        }
    }
    put(&page.footer().0)?;
    put("</main></body></html>")
}

impl<'a> Page<'a> {
    fn new(review: &'a Review<'a>) -> Page<'a> {
        let mut page = Page {
            review,
            texts: Texts::new(review.secrets),
            listed: Listed::default(),
            notes: FxHashMap::default(),
            findings: FxHashMap::default(),
        };
        for placed in &review.notes {
            if let Some(turn) = placed.turn() {
                page.notes.entry(turn).or_default().push(placed);
            }
        }
        for (place, finding) in review.findings.iter().enumerate() {
            let turns = finding.turns.iter().filter_map(|id| review.trace.get(*id));
            for turns in by_conversation(turns) {
                page.findings
                    .entry(turns[0].id)
                    .or_default()
                    .push((place, finding));
            }
        }
        page
    }

    /// One line of the user's, such as an id or a name: redacted, with hidden characters shown.
    fn label(&self, text: &str) -> String {
        visible(&self.review.secrets.text(text)).into_owned()
    }

    fn head(&self) -> Markup {
        // The browser allows this one style sheet, by its hash, and nothing else.
        let style = STYLE.replace("\r\n", "\n");
        let hash = BASE64_STANDARD.encode(Sha256::digest(style.as_bytes()));
        let policy = format!(
            "default-src 'none'; style-src 'sha256-{hash}'; base-uri 'none'; form-action 'none'"
        );
        html! {
            head {
                meta charset="utf-8";
                meta name="generator" content="promptscope";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (self.label(&self.review.title())) }
                style { (PreEscaped(style)) }
            }
        }
    }

    /// The count is known only once everything else has been written.
    fn footer(&self) -> Markup {
        html! {
            footer { "Made with promptscope; " (self.review.secrets.outcome()) "." }
        }
    }
}

fn link_to_turn(id: TurnId) -> String {
    format!("#turn-{id}")
}
