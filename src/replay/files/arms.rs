//! Whether a recorded text shows how often a branch or a loop's body was sent.

use crate::template::{Logic, Template};

pub struct ArmWords<'a> {
    template: &'a Template,
    /// For each arm, its fixed text outside any inner arm, without white space.
    words: Vec<String>,
}

impl ArmWords<'_> {
    pub fn of(template: &Template) -> ArmWords<'_> {
        let mut words = vec![String::new(); template.arms.len()];
        for fixed in &template.fixed {
            if let Some(arm) = fixed.arm {
                words[arm].extend(fixed.text.split_whitespace());
            }
        }
        ArmWords { template, words }
    }

    /// It does for a fixed text whose arm has words, if no arm nearby has the same.
    pub fn show_use_of(&self, text: usize) -> bool {
        let template = self.template;
        let Some(own) = template.fixed[text].arm else {
            return true;
        };
        let depth = |text: usize| template.arms_around(text).count();
        let sets_apart = |other: usize| {
            depth(other) < depth(text) && !template.fixed[other].text.trim().is_empty()
        };
        let is_twin = |other: usize| {
            let [first, last] =
                [own.min(other), own.max(other)].map(|arm| template.arms[arm].tag + 1);
            other != own && self.words[other] == self.words[own] && !(first..last).any(sets_apart)
        };
        !self.words[own].is_empty()
            && !(0..template.arms.len()).any(is_twin)
            && !template.is_in(Logic::Indirect, text)
    }
}
