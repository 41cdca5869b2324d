//! What a sent text shows of a template's branches and loops, and how they are put in words.

use super::{Logic, Template};
use crate::text::one_line;

/// Stands between a condition and one that is inside it.
pub const NESTED: &str = "; ";

/// The words for an `else`, given the conditions before it.
pub fn otherwise<'a>(earlier: impl Iterator<Item = &'a str>) -> String {
    format!("else of {}", earlier.collect::<Vec<_>>().join(", "))
}

pub struct ArmWords<'a> {
    template: &'a Template,
    /// For each arm, whether a text shows how often it was sent.
    shows_use: Vec<bool>,
}

impl ArmWords<'_> {
    pub fn of(template: &Template) -> ArmWords<'_> {
        // For each arm, its fixed text outside any inner arm, without white space.
        let mut words = vec![String::new(); template.arms.len()];
        for fixed in &template.fixed {
            if let Some(arm) = fixed.arm {
                words[arm].extend(fixed.text.split_whitespace());
            }
        }
        let first_text = |arm: usize| template.arms[arm].tag + 1;
        let depth = |text: usize| template.arms_around(text).count();
        let shows_use = |own: usize| {
            let text = first_text(own);
            let sets_apart = |other: usize| {
                depth(other) < depth(text) && !template.fixed[other].text.trim().is_empty()
            };
            let is_twin = |other: usize| {
                let mut between = first_text(own.min(other))..first_text(own.max(other));
                other != own && words[other] == words[own] && !between.any(sets_apart)
            };
            !words[own].is_empty()
                && !(0..template.arms.len()).any(is_twin)
                && !template.is_in(Logic::Indirect, text)
        };
        ArmWords {
            template,
            shows_use: (0..template.arms.len()).map(shows_use).collect(),
        }
    }

    /// It does for a fixed text whose arm has words, if no arm nearby has the same.
    pub fn show_use_of(&self, text: usize) -> bool {
        let own = self.template.fixed[text].arm;
        own.is_none_or(|arm| self.shows_use[arm])
    }

    /// The conditions and loops that are known to have held where a fixed text was sent, the
    /// outermost first.
    pub fn conditions_of(&self, text: usize) -> Vec<String> {
        let template = self.template;
        let arms = template.arms_around(text);
        let arms: Vec<usize> = arms.skip_while(|arm| !self.shows_use[*arm]).collect();
        let mut conditions = template.code.conditions.clone();
        for words in arms.iter().rev().filter_map(|arm| template.condition(*arm)) {
            if !conditions.contains(&words) {
                conditions.push(words);
            }
        }
        conditions
    }
}

impl Template {
    /// What opens an arm, as it is written. `None` if nothing is written, and for a block that
    /// another template may replace.
    pub fn condition(&self, arm: usize) -> Option<String> {
        let written = |arm: usize| one_line(&self.tags[self.arms[arm].tag].expression);
        let own = written(arm);
        if matches!(own.split(' ').next(), Some("block" | "endblock" | "")) {
            return None;
        }
        if self.arms[arm].kind != Logic::Else {
            return Some(own);
        }
        let mut earlier = Vec::new();
        let is_sibling = |other: &usize| self.arms[*other].parent == self.arms[arm].parent;
        for other in (0..arm).rev().filter(is_sibling) {
            earlier.insert(0, written(other));
            if self.arms[other].kind != Logic::ElseIf {
                break;
            }
        }
        Some(otherwise(earlier.iter().map(String::as_str)))
    }
}
