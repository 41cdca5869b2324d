//! A prompt as a list of sentences, to compare with another run's.

use super::setting::Setting;
use super::slot::{Slot, Value};
use super::template::{Item, Passage, Template};
use super::{InstructionReader, Prompt};
use crate::analysis::conversations;
use crate::memo::OrderedMap;
use crate::model::TurnId;
use crate::text::{ValueKind, likeness::SLOT, sentences_by_line};

/// A passage with no more texts than this is a choice among wordings.
const MOST_WORDINGS: usize = 4;
/// One with more can still be a choice, such as a rule for each intent, if its texts keep coming back.
const MOST_CHOICES: usize = 30;
/// How many conversations a text of such a choice has on average, at least.
const FEWEST_PER_CHOICE: usize = 5;
/// How many of a passage's texts are read.
const MOST_TEXTS: usize = 100;

/// One sentence that a prompt can have.
pub struct Statement {
    /// Redacted, and with [`SLOT`] for each slot.
    pub text: String,
    /// One for each slot.
    pub fillings: Vec<Filling>,
    /// That of the passage of data that follows it, if one does.
    pub data_after: Option<Filling>,
    pub frequency: Frequency,
    /// It is in a passage that is there or not, and not one of several texts for a place.
    pub is_optional: bool,
    /// A turn that has it.
    pub example: TurnId,
}

/// How well a slot was filled.
pub struct Filling {
    /// The share of turns in which it was blank or a null.
    pub missing_share: f64,
    /// The commonest such value.
    pub missing: String,
    /// Its values, if they are so few that they may be a choice among wordings.
    pub wordings: Vec<Wording>,
}

pub struct Wording {
    pub text: String,
    pub conversations: usize,
    pub example: TurnId,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Frequency {
    Always,
    Sometimes {
        conversations: usize,
    },
    /// It is in one of many texts that slot `passage` keeps coming back to. Only another run can
    /// show whether they are wordings or data.
    Among {
        passage: usize,
        conversations: usize,
    },
    /// It is part of what the application fills in, such as a retrieved document.
    Data,
}

impl Statement {
    /// One with no slot, which is always there.
    pub fn fixed(text: String, example: TurnId) -> Statement {
        Statement {
            text,
            fillings: Vec::new(),
            data_after: None,
            frequency: Frequency::Always,
            is_optional: false,
            example,
        }
    }
}

impl Frequency {
    pub fn may_be_data(self) -> bool {
        matches!(self, Frequency::Among { .. } | Frequency::Data)
    }
}

impl Filling {
    fn of(slot: &Slot, run: &InstructionReader) -> Filling {
        let missing = slot.values.iter().filter(|value| value.shape.is_missing());
        let commonest = missing.max_by_key(|value| value.turns.len());
        let wording = |value: &Value| Wording {
            text: value.text(run),
            conversations: conversations(run.trace, &value.turns).len(),
            example: value.turns[0],
        };
        let is_choice = slot.values.len() <= MOST_WORDINGS;
        Filling {
            wordings: (slot.values.iter().filter(|_| is_choice).map(wording)).collect(),
            missing_share: slot.missing_share(),
            missing: commonest.map(|value| value.text(run)).unwrap_or_default(),
        }
    }
}

impl Prompt {
    pub(in crate::analysis) fn statements(&self, run: &InstructionReader) -> Vec<Statement> {
        let mut lister = Lister {
            run,
            slots: self.slots.iter(),
            statements: Vec::new(),
        };
        lister.template(&self.template, Frequency::Always, self.turns[0]);
        lister.statements
    }
}

struct Lister<'a> {
    run: &'a InstructionReader<'a>,
    /// The slots that are still to come.
    slots: std::slice::Iter<'a, Slot>,
    statements: Vec<Statement>,
}

impl Lister<'_> {
    fn template(&mut self, template: &Template, frequency: Frequency, example: TurnId) {
        for item in &template.items {
            match item {
                Item::Sentence(sentence) => {
                    let slots = self.slots.by_ref().take(sentence.pieces.len() - 1);
                    self.statements.push(Statement {
                        text: sentence.redacted().join(SLOT),
                        fillings: slots.map(|slot| Filling::of(slot, self.run)).collect(),
                        data_after: None,
                        frequency,
                        is_optional: frequency != Frequency::Always,
                        example,
                    });
                }
                Item::Passage(Passage::Optional(inner)) => {
                    let mut values = self.slots.next().into_iter().flat_map(|slot| &slot.values);
                    let present = values.find(|value| value.shape != ValueKind::Blank);
                    let turns = present.map_or(&[][..], |value| &value.turns);
                    let conversations = conversations(self.run.trace, turns).len();
                    let example = turns.first().copied().unwrap_or(example);
                    self.template(inner, Frequency::Sometimes { conversations }, example);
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
        let mut values = slot.commonest_first();
        values.truncate(MOST_TEXTS);
        let counts = values
            .iter()
            .map(|value| conversations(self.run.trace, &value.turns).len());
        let counts: Vec<_> = counts.collect();
        let is_choice = values.len() <= MOST_CHOICES
            && slot.setting != Setting::Retrieved
            && counts.iter().sum::<usize>() >= FEWEST_PER_CHOICE * values.len();
        let frequency = if values.len() <= MOST_WORDINGS {
            Frequency::Sometimes { conversations: 0 }
        } else if is_choice {
            Frequency::Among {
                passage: slot.number,
                conversations: 0,
            }
        } else {
            Frequency::Data
        };
        if frequency.may_be_data()
            && let Some(last) = self.statements.last_mut()
        {
            last.data_after = Some(Filling::of(slot, self.run));
        }
        let mut distinct = OrderedMap::default();
        for (value, count) in values.into_iter().zip(counts) {
            let text = value.text(self.run);
            for range in sentences_by_line(&text) {
                let entry = distinct.entry(text[range].to_owned());
                let statement = entry.or_insert_with_key(|sentence| Statement {
                    frequency,
                    ..Statement::fixed(sentence.clone(), value.turns[0])
                });
                if let Frequency::Sometimes { conversations }
                | Frequency::Among { conversations, .. } = &mut statement.frequency
                {
                    *conversations += count;
                }
            }
        }
        self.statements.extend(distinct.into_values());
    }
}
