//! A text or a list as code has put it together so far, and the template that this makes.

use std::ops::Range;

use super::strings::Strings;
use crate::template::{Expression, InCode, Literal, Logic, TagKind, Treatments, is_prose};

pub type Pieces = Vec<Piece>;

#[derive(Clone, PartialEq)]
pub enum Piece {
    Literal(Use),
    /// Code whose value is not known, and its line.
    Value(Range<usize>, u32),
    /// One item of a list.
    Item(Pieces),
    /// The arms of one branch, or the body of a loop.
    Block(Vec<Arm>),
}

/// A literal, and what the code does to it.
#[derive(Clone, Default, PartialEq)]
pub struct Use {
    pub number: usize,
    /// The texts that the code builds for some of its expressions, by their places among them.
    pub fills: Vec<(usize, Pieces)>,
    pub is_dedented: bool,
    pub is_trimmed: bool,
    pub is_formatted: bool,
}

#[derive(Clone, PartialEq)]
pub struct Arm {
    pub kind: Logic,
    pub words: String,
    pub line: u32,
    pub pieces: Pieces,
}

/// A text of several pieces, as it was when the code made use of it.
pub struct Built {
    pub pieces: Pieces,
    pub name: Option<String>,
    pub treatments: Treatments,
}

/// The pieces and all that are inside them, in order.
pub fn all(pieces: &[Piece]) -> Vec<&Piece> {
    let mut found = Vec::new();
    for piece in pieces {
        found.push(piece);
        match piece {
            Piece::Literal(used) => found.extend(used.fills.iter().flat_map(|it| all(&it.1))),
            Piece::Item(inner) => found.extend(all(inner)),
            Piece::Block(arms) => found.extend(arms.iter().flat_map(|arm| all(&arm.pieces))),
            Piece::Value(..) => {}
        }
    }
    found
}

pub fn uses(pieces: &[Piece]) -> impl Iterator<Item = &Use> {
    all(pieces).into_iter().filter_map(|piece| match piece {
        Piece::Literal(used) => Some(used),
        _ => None,
    })
}

/// Whether some of its fixed text is wording, as opposed to a name or punctuation.
pub fn has_wording(pieces: &[Piece], strings: &Strings) -> bool {
    let mut texts = uses(pieces).map(|used| &strings.literals[used.number].text);
    texts.any(|text| is_prose(text) && text.contains(char::is_alphabetic))
}

pub fn is_list(pieces: &[Piece]) -> bool {
    let is_item = |piece: &&Piece| matches!(piece, Piece::Item(_));
    all(pieces).iter().any(is_item)
}

/// The list with each item replaced by what `change` makes of its text. A value that stands for some
/// of a list counts as one item.
pub fn map_items(list: Pieces, change: &mut impl FnMut(Pieces) -> Pieces) -> Pieces {
    let mut mapped = Vec::new();
    for piece in list {
        match piece {
            Piece::Item(text) => mapped.extend(change(text)),
            Piece::Block(mut arms) => {
                for arm in &mut arms {
                    arm.pieces = map_items(std::mem::take(&mut arm.pieces), change);
                }
                mapped.push(Piece::Block(arms));
            }
            other => mapped.extend(change(vec![other])),
        }
    }
    mapped
}

/// The item as a list that has it only where it is not empty.
pub fn unless_empty(text: Pieces, strings: &Strings) -> Pieces {
    match &text[..] {
        [] => text,
        [Piece::Literal(only)] if strings.literals[only.number].text.is_empty() => Vec::new(),
        [Piece::Block(arms)] => {
            let arms = arms.iter().map(|arm| Arm {
                pieces: unless_empty(arm.pieces.clone(), strings),
                ..arm.clone()
            });
            vec![Piece::Block(arms.collect())]
        }
        _ => vec![Piece::Item(text)],
    }
}

/// The items with the separator between them, and whether that is exact. If every item is
/// conditional, the last has a separator after it that is not sent.
pub fn joined(mut list: Pieces, separator: &[Piece]) -> (Pieces, bool) {
    let is_certain = |piece: &Piece| !matches!(piece, Piece::Block(_));
    let first = list.iter().position(is_certain);
    let later = list.split_off(first.map_or(list.len(), |first| first + 1));
    let certain = list.split_off(first.unwrap_or(list.len()));
    let parts = [
        map_items(list, &mut |text| [&text, separator].concat()),
        map_items(certain, &mut |text| text),
        map_items(later, &mut |text| [separator, &text].concat()),
    ];
    (parts.concat(), first.is_some())
}

impl Built {
    pub fn literal(&self, strings: &Strings) -> Literal {
        let mut parts: Vec<usize> = uses(&self.pieces).map(|used| used.number).collect();
        parts.sort_unstable();
        parts.dedup();
        let literals = || parts.iter().map(|number| &strings.literals[*number]);
        let is_formatted = uses(&self.pieces).any(|used| used.is_formatted);
        let conditions = literals().map(|it| it.code.conditions.as_slice());
        let shared = conditions.reduce(|own, other| {
            let same = own.iter().zip(other).take_while(|(a, b)| a == b);
            &own[..same.count()]
        });
        let mut literal = Literal {
            name: self.name.clone(),
            interpolates: !is_formatted && literals().any(|it| it.interpolates),
            is_sum: true,
            code: InCode {
                conditions: shared.unwrap_or_default().to_vec(),
                is_remark: literals().any(|it| it.code.is_remark),
                parts: parts.clone(),
                stands_alone: false,
                treatments: self.treatments,
            },
            ..Literal::default()
        };
        write(&self.pieces, strings, &mut literal);
        literal
    }
}

fn write(pieces: &[Piece], strings: &Strings, into: &mut Literal) {
    for piece in pieces {
        match piece {
            Piece::Literal(used) => write_literal(used, strings, into),
            Piece::Item(text) => write(text, strings, into),
            Piece::Value(code, line) => {
                let value = Expression {
                    kind: TagKind::Value,
                    code: super::shapes::quote(&strings.code(code.clone())),
                    is_joined: true,
                };
                into.push_tag(value, *line);
            }
            Piece::Block(arms) => {
                for arm in arms {
                    into.push_logic(arm.kind, &arm.words, arm.line);
                    write(&arm.pieces, strings, into);
                }
                into.push_logic(Logic::End, "end", arms[0].line);
            }
        }
    }
}

fn write_literal(used: &Use, strings: &Strings, into: &mut Literal) {
    let literal = &strings.literals[used.number];
    let margin = used.is_dedented.then(|| literal.margin());
    // Variables may change between two literals, so replay must not move a value across this. Nor
    // can it tell what another margin would do to a value's lines.
    if !literal.expressions.is_empty() || used.is_formatted {
        let line = literal.lines.first().map_or(1, |first| first.1);
        into.push_logic(Logic::Statement, &format!("margin {margin:?}"), line);
    }
    let mut characters = literal.characters(margin);
    if used.is_trimmed {
        let is_word = |(character, _): &(char, u32)| !character.is_whitespace();
        characters.truncate(characters.iter().rposition(is_word).map_or(0, |at| at + 1));
        characters.drain(..characters.iter().position(is_word).unwrap_or(0));
    }
    let mut expressions = literal.expressions.iter().enumerate();
    for (character, line) in characters {
        if character == Expression::MARK
            && let Some((place, expression)) = expressions.next()
        {
            match used.fills.iter().find(|(filled, _)| *filled == place) {
                Some((_, text)) => write(text, strings, into),
                None => into.push_tag(expression.clone(), line),
            }
        } else {
            into.push(character.encode_utf8(&mut [0; 4]), line);
        }
    }
}
