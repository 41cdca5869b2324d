//! What a template's row unfolds to: a piece for each condition that its text was sent under, for
//! each value that is too long to read as part of it, and for each branch that was left out.

use std::ops::Range;

use super::conditions::LeftOut;
use crate::model::{Match, Name, Source};
use crate::template::NESTED;

/// A piece is named after so many of its first words.
const NAMING_WORDS: usize = 4;
const LONGEST_NAME: usize = 32;
const LONGEST_HEADING: usize = 40;

#[derive(Debug, Clone)]
pub struct Piece {
    /// Empty for one that was left out.
    pub range: Range<usize>,
    pub name: Name,
    pub reason: Option<Name>,
    pub origin: Origin,
}

#[derive(Debug, Clone)]
pub enum Origin {
    Written(Source),
    /// What this expression gave. The piece is named after it.
    Value(Name),
    LeftOut(LeftOut),
}

/// The pieces of a match within `stretch`. `left_out` are the branches that belong there.
pub fn of_stretch(
    found: &Match,
    stretch: &Range<usize>,
    left_out: Vec<LeftOut>,
    text: &str,
) -> Vec<Piece> {
    let reasons = &found.conditions.reasons;
    let steps = found.steps.iter().map(|step| {
        let reason = reasons.get(step.fixed).cloned().flatten();
        (&step.range, reason, None)
    });
    let holes = found.holes.iter();
    let holes = holes.map(|hole| (&hole.range, hole.reason.clone(), Some(hole)));
    let mut spans: Vec<_> = steps.chain(holes).collect();
    spans.sort_by_key(|(range, ..)| range.start);

    let mut left_out = left_out.into_iter().peekable();
    let mut pieces: Vec<Piece> = Vec::new();
    for (range, reason, hole) in spans {
        let range = range.start.max(stretch.start)..range.end.min(stretch.end);
        if range.is_empty() {
            continue;
        }
        while let Some(branch) = left_out.next_if(|branch| branch.at <= range.start) {
            pieces.push(dropped(branch));
        }
        // A name from the template's own words is the same in every turn.
        let name = match hole {
            Some(_) => Name::default(),
            None => first_words(&text[range.clone()]),
        };
        match (hole.filter(|hole| !hole.is_inline()), pieces.last_mut()) {
            (Some(hole), _) => pieces.push(Piece {
                range,
                name: longest_name(&hole.expression),
                reason,
                origin: Origin::Value(hole.expression.clone()),
            }),
            (None, Some(last)) if last.is_written() && last.reason == reason => {
                last.range.end = range.end;
                if last.name.is_empty() {
                    last.name = name;
                }
            }
            (None, _) => {
                // It may open with the full stop of the line before.
                let word = text[range.clone()].find(char::is_alphanumeric);
                let source = match hole {
                    Some(hole) => hole.source.clone(),
                    None => found.source_from(text, range.start + word.unwrap_or(0)),
                };
                pieces.push(Piece {
                    origin: Origin::Written(source),
                    range,
                    name,
                    reason,
                });
            }
        }
    }
    pieces.extend(left_out.map(dropped));
    pieces
}

fn dropped(branch: LeftOut) -> Piece {
    let first = &branch.matched.matches[0].steps[0].range;
    Piece {
        range: branch.at..branch.at,
        name: first_words(&branch.matched.text[first.clone()]),
        reason: Some(branch.reason.clone()),
        origin: Origin::LeftOut(branch),
    }
}

/// Makes the sent pieces cover `whole`. Headings and separators go to a neighbour.
pub fn tidied(mut pieces: Vec<Piece>, whole: &Range<usize>, text: &str) -> Vec<Piece> {
    pieces.retain(|piece| {
        let own = &text[piece.range.clone()];
        let is_figures = !piece.is_written() && own.len() > LONGEST_HEADING;
        !piece.is_sent() || is_figures || own.contains(char::is_alphabetic)
    });
    let mut tidy: Vec<Piece> = Vec::new();
    for mut piece in pieces {
        let is_its_heading = |last: &mut Piece| {
            last.is_written()
                && piece.is_written()
                && piece.is_under(last.reason.as_deref())
                && is_heading(&text[last.range.clone()])
        };
        if let Some(heading) = tidy.pop_if(is_its_heading) {
            piece.range.start = heading.range.start;
        }
        tidy.push(piece);
    }
    // A left-out text is put back after the piece before it, so it needs one.
    let Some(first) = tidy.iter().position(Piece::is_sent) else {
        return Vec::new();
    };
    tidy[..=first].rotate_right(1);
    let mut end = whole.end;
    let sent: Vec<usize> = (0..tidy.len()).filter(|at| tidy[*at].is_sent()).collect();
    for (place, index) in sent.iter().enumerate().rev() {
        let own = tidy[*index].range.start;
        let start = place.checked_sub(1).map_or(whole.start, |before| {
            let from = tidy[sent[before]].range.end.min(own);
            text[from..own].rfind('\n').map_or(own, |at| from + at + 1)
        });
        tidy[*index].range = start..end;
        end = start;
    }
    tidy
}

/// One short line such as `Rules:` or `## Rules`, perhaps with the dash or the number of what follows.
pub fn is_heading(text: &str) -> bool {
    let text = text.trim();
    let (line, rest) = text.split_once('\n').unwrap_or((text, ""));
    line.len() <= LONGEST_HEADING
        && (line.trim_end().ends_with(':') || line.starts_with('#'))
        && !rest.contains(char::is_alphabetic)
}

/// They can be part of an id. Empty if there are none.
fn first_words(text: &str) -> Name {
    if let Some(tag) = text.strip_prefix("</").and_then(|it| it.strip_suffix('>')) {
        return format!("end of {}", first_words(tag)).into();
    }
    let start = text.trim_start_matches(|c: char| !c.is_alphabetic());
    let line = start.lines().next().unwrap_or_default();
    let words = line.split(|c: char| c.is_whitespace() || "/#<>()".contains(c));
    let mut name = String::new();
    for word in words.filter(|it| !it.is_empty()).take(NAMING_WORDS) {
        if name.is_empty() {
            name.extend(word.chars().take(LONGEST_NAME));
        } else if name.len() + word.len() < LONGEST_NAME {
            name = format!("{name} {word}");
        } else {
            break;
        }
    }
    name.trim_end_matches(['.', ',', ':', ';']).into()
}

/// The variable or function that says the most about an expression.
pub fn longest_name(expression: &str) -> Name {
    let names = expression.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    first_words(names.max_by_key(|name| name.len()).unwrap_or_default())
}

impl Piece {
    /// Whether its reason is this one, or lies inside it.
    fn is_under(&self, reason: Option<&str>) -> bool {
        let own = self.reason.as_deref().unwrap_or_default();
        reason.is_none_or(|outer| {
            let inner = own.strip_prefix(outer);
            inner.is_some_and(|inner| inner.is_empty() || inner.starts_with(NESTED))
        })
    }

    pub fn is_sent(&self) -> bool {
        !matches!(self.origin, Origin::LeftOut(_))
    }

    pub fn is_written(&self) -> bool {
        matches!(self.origin, Origin::Written(_))
    }
}
