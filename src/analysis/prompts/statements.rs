//! A prompt as a list of sentences, to compare with another run's.

use rustc_hash::FxHashMap;

use super::slot::Slot;
use super::template::{Item, Passage, Template};
use super::{Prompt, words};
use crate::analysis::conversations;
use crate::model::{Trace, TurnId};

/// A passage with no more texts than this is a choice among wordings. With more, it is data.
const MOST_WORDINGS: usize = 4;
/// How many of a passage's texts are read.
const MOST_TEXTS: usize = 100;

/// One sentence that a prompt can have.
pub struct Statement {
    /// With [`words::SLOT`] for each slot.
    pub text: String,
    pub standing: Standing,
    /// A turn that has it.
    pub example: TurnId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Standing {
    Always,
    Sometimes {
        conversations: usize,
    },
    /// It is part of what the application fills in, such as a retrieved document.
    Data,
}

impl Prompt {
    pub(in crate::analysis) fn statements(&self, trace: &Trace) -> Vec<Statement> {
        let mut lister = Lister {
            trace,
            slots: self.slots.iter(),
            statements: Vec::new(),
        };
        lister.template(&self.template, Standing::Always, self.turns[0]);
        lister.statements
    }
}

struct Lister<'a> {
    trace: &'a Trace,
    /// The slots that are still to come.
    slots: std::slice::Iter<'a, Slot>,
    statements: Vec<Statement>,
}

impl Lister<'_> {
    fn template(&mut self, template: &Template, standing: Standing, example: TurnId) {
        for item in &template.items {
            match item {
                Item::Sentence(sentence) => {
                    for _ in 1..sentence.pieces.len() {
                        self.slots.next();
                    }
                    self.statements.push(Statement {
                        text: sentence.marked(),
                        standing,
                        example,
                    });
                }
                Item::Passage(Passage::Optional(inner)) => {
                    let mut values = self.slots.next().into_iter().flat_map(|slot| &slot.values);
                    let present = values.find(|value| value.shape != super::Shape::Blank);
                    let turns = present.map_or(&[][..], |value| &value.turns);
                    let conversations = conversations(self.trace, turns).len();
                    let example = turns.first().copied().unwrap_or(example);
                    self.template(inner, Standing::Sometimes { conversations }, example);
                }
                Item::Passage(_) => {
                    if let Some(slot) = self.slots.next() {
                        self.passage(slot);
                    }
                }
            }
        }
    }

    fn passage(&mut self, slot: &Slot) {
        let mut places = FxHashMap::default();
        for value in slot.commonest_first().into_iter().take(MOST_TEXTS) {
            let text = value.text(self.trace);
            let count = conversations(self.trace, &value.turns).len();
            for range in words::sentences(&text) {
                let sentence = text[range].to_owned();
                let place = *places
                    .entry(sentence.clone())
                    .or_insert(self.statements.len());
                if place == self.statements.len() {
                    let standing = if slot.values.len() <= MOST_WORDINGS {
                        Standing::Sometimes { conversations: 0 }
                    } else {
                        Standing::Data
                    };
                    self.statements.push(Statement {
                        text: sentence,
                        standing,
                        example: value.turns[0],
                    });
                }
                if let Standing::Sometimes { conversations } = &mut self.statements[place].standing
                {
                    *conversations += count;
                }
            }
        }
    }
}
