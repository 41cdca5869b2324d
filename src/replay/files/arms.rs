//! The branches and loop bodies of a template.

use crate::provenance::reading::{Logic, TagKind, Template};

pub struct Arms<'a> {
    template: &'a Template,
    list: Vec<Arm>,
    /// For each fixed text, the innermost arm that holds it.
    of_text: Vec<Option<usize>>,
}

struct Arm {
    opened_by: Logic,
    parent: Option<usize>,
    first_text: usize,
    /// Its fixed text outside any inner arm, without white space.
    words: String,
}

impl Arms<'_> {
    pub fn of(template: &Template) -> Arms<'_> {
        let mut list: Vec<Arm> = Vec::new();
        let mut of_text = vec![None];
        let mut current: Option<usize> = None;
        for (index, tag) in template.tags.iter().enumerate() {
            if let TagKind::Logic(logic) = tag.kind {
                if matches!(logic, Logic::ElseIf | Logic::Else | Logic::End) {
                    current = current.and_then(|arm| list[arm].parent);
                }
                if !matches!(logic, Logic::End | Logic::Statement) {
                    list.push(Arm {
                        opened_by: logic,
                        parent: current,
                        first_text: index + 1,
                        words: String::new(),
                    });
                    current = Some(list.len() - 1);
                }
            }
            if let Some(arm) = current {
                list[arm]
                    .words
                    .extend(template.fixed[index + 1].text.split_whitespace());
            }
            of_text.push(current);
        }
        Arms {
            template,
            list,
            of_text,
        }
    }

    /// The arms that hold a fixed text, the innermost first.
    fn around(&self, text: usize) -> impl Iterator<Item = &Arm> {
        let indexes = std::iter::successors(self.of_text[text], |arm| self.list[*arm].parent);
        indexes.map(|arm| &self.list[arm])
    }

    /// Whether a fixed text lies in an arm of this kind, at any depth.
    pub fn is_in(&self, logic: Logic, text: usize) -> bool {
        self.around(text).any(|arm| arm.opened_by == logic)
    }

    /// Whether a recorded text shows how often this fixed text was sent. It does if its arm has
    /// words, and no arm nearby has the same.
    pub fn shows_its_use(&self, text: usize) -> bool {
        let Some(own) = self.around(text).next() else {
            return true;
        };
        let depth = self.around(text).count();
        let is_twin = |other: &Arm| {
            let mut between =
                own.first_text.min(other.first_text)..own.first_text.max(other.first_text);
            let sets_apart = |text: usize| {
                self.around(text).count() < depth
                    && !self.template.fixed[text].text.trim().is_empty()
            };
            other.first_text != own.first_text
                && other.words == own.words
                && !between.any(sets_apart)
        };
        !own.words.is_empty()
            && !self.list.iter().any(is_twin)
            && !self.is_in(Logic::Indirect, text)
    }
}
