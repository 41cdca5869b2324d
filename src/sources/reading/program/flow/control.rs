//! What branches and loops do to the texts that are being built.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::{Flow, MOST_PIECES, Variables, unknown};
use crate::sources::reading::program::pieces::{self, Arm, Piece, Pieces};
use crate::sources::reading::program::shapes::{self, Clause};
use crate::template::{Logic, names_in, otherwise};

/// These say nothing about why a text is sent.
const TRIVIAL: [&str; 3] = ["if __name__ ==", "while True", "while (true)"];

impl<'t> Flow<'_, 't> {
    pub(super) fn choice(&mut self, clauses: Vec<Clause<'t>>) -> Option<Pieces> {
        self.use_heads(&clauses);
        let before = self.variables.clone();
        let mut results = Vec::new();
        let mut outcomes = Vec::new();
        for (index, clause) in clauses.iter().enumerate() {
            let words = match clause.kind {
                Logic::Else => otherwise(clauses[..index].iter().map(|it| it.words.as_str())),
                _ => clause.words.clone(),
            };
            results.push(arm(clause, self.under(words, &clause.body)));
            let after = std::mem::replace(&mut self.variables, before.clone());
            // What an arm adds before it leaves the function is never in a later text.
            let goes_on = !shapes::leaves(&clause.body);
            outcomes.push(if goes_on { after } else { before.clone() });
        }
        for name in changed(&before, &outcomes) {
            match self.merged(name, &clauses, &outcomes) {
                Some(text) => self.variables.insert(name, Rc::new(text)),
                None => self.variables.remove(name),
            };
        }
        let result = vec![Piece::Block(results)];
        pieces::has_wording(&result, self.strings).then_some(result)
    }

    /// What a variable holds after a branch, given what it held at the end of each arm.
    fn merged(&mut self, name: &str, clauses: &[Clause], outcomes: &[Variables]) -> Option<Pieces> {
        let last = clauses.last()?;
        let mut arms: Vec<(Arm, Option<Rc<Pieces>>)> = Vec::new();
        for (clause, variables) in clauses.iter().zip(outcomes) {
            arms.push((arm(clause, Vec::new()), variables.get(name).cloned()));
        }
        if last.kind != Logic::Else {
            // A case or a handler is one of several ways, so that it was not taken explains nothing.
            let words = if last.head.is_some() { "else" } else { "" };
            let implied = Arm {
                kind: Logic::Else,
                words: words.to_owned(),
                ..arm(last, Vec::new())
            };
            arms.push((implied, self.variable(name)));
        }
        let texts: Option<Vec<&Rc<Pieces>>> = arms.iter().map(|it| it.1.as_ref()).collect();
        let Some(texts) = texts else {
            for text in arms.into_iter().filter_map(|it| it.1) {
                self.use_text(text.to_vec(), Some(name));
            }
            return None;
        };
        let shared = |text: &&Rc<Pieces>| {
            let pairs = text.iter().zip(texts[0].iter());
            pairs.take_while(|(a, b)| a == b).count()
        };
        let shared = texts.iter().map(shared).min()?;
        let mut block: Vec<Arm> = arms.iter().map(|(arm, _)| arm.clone()).collect();
        for (index, (arm, text)) in block.iter_mut().zip(&texts).enumerate() {
            if !clauses
                .get(index)
                .is_some_and(|it| shapes::leaves(&it.body))
            {
                arm.pieces = text[shared..].to_vec();
            }
        }
        let text = [&texts[0][..shared], &[Piece::Block(block)]].concat();
        (pieces::all(&text).len() <= MOST_PIECES).then_some(text)
    }

    pub(super) fn repeat(&mut self, statement: Node<'t>, clause: Clause<'t>) {
        self.use_heads(std::slice::from_ref(&clause));
        let before = self.variables.clone();
        let jumped_outside = std::mem::take(&mut self.has_jumped);
        self.under(clause.words.clone(), &clause.body);
        let has_jumped = std::mem::replace(&mut self.has_jumped, jumped_outside);
        let after = [std::mem::replace(&mut self.variables, before.clone())];
        for name in changed(&before, &after) {
            let (start, end) = (self.variables.remove(name), after[0].get(name));
            let (Some(start), Some(end)) = (start, end) else {
                continue;
            };
            let Some(round) = end.strip_prefix(&start[..]) else {
                continue;
            };
            // Only words of its own show how often a round was sent.
            let rounds = if !has_jumped && pieces::has_wording(round, self.strings) {
                vec![Piece::Block(vec![arm(&clause, round.to_vec())])]
            } else {
                unknown(clause.head.unwrap_or(statement))
            };
            let text = [start.to_vec(), rounds].concat();
            self.variables.insert(name, Rc::new(text));
        }
    }

    /// The list that has the `item` for each round of the clauses.
    pub(super) fn comprehension(
        &mut self,
        item: Node<'t>,
        clauses: &[Clause<'t>],
    ) -> Option<Pieces> {
        self.use_heads(clauses);
        let words: Vec<&str> = clauses.iter().map(|it| it.words.as_str()).collect();
        let text = self.under(words.join(" "), &[item]);
        let first = clauses.first()?;
        let round = Arm {
            words: words.join(" "),
            ..arm(first, vec![Piece::Item(text)])
        };
        let list = vec![Piece::Block(vec![round])];
        pieces::has_wording(&list, self.strings).then_some(list)
    }

    /// A text that is only tested is not sent, so it does not count as used.
    fn use_heads(&mut self, clauses: &[Clause<'t>]) {
        for clause in clauses {
            let Some(head) = clause.head else { continue };
            self.value(head);
            if clause.kind == Logic::Loop {
                self.loops.push((self.code(head), clause.words.clone()));
            }
        }
    }

    /// Follows the body of a clause, and gives its value.
    fn under(&mut self, words: String, body: &[Node<'t>]) -> Pieces {
        let outer = self.conditions.len();
        if !TRIVIAL.iter().any(|start| words.starts_with(start)) {
            self.conditions.push(words);
        }
        let value = body.iter().flat_map(|node| self.value(*node)).collect();
        self.conditions.truncate(outer);
        value
    }

    /// If all that the file does with one of its lists is to loop over it, that loop sends its items.
    pub(super) fn note_loops_over_constants(&mut self) {
        let frame = self.strings.frame();
        let mut mentions: FxHashMap<&str, usize> = FxHashMap::default();
        for word in names_in(&frame) {
            *mentions.entry(word).or_default() += 1;
        }
        for (code, condition) in &self.loops {
            let only_here = names_in(code).filter(|word| mentions.get(word) == Some(&2));
            let lists = only_here.filter_map(|word| self.constants.get(word));
            for used in lists.flat_map(|list| pieces::uses(list)) {
                let literal = &mut self.strings.literals[used.number];
                if literal.list.is_some() {
                    literal.code.conditions.push(condition.clone());
                }
            }
        }
    }
}

fn arm(clause: &Clause, pieces: Pieces) -> Arm {
    Arm {
        kind: clause.kind,
        words: clause.words.clone(),
        line: clause.line,
        pieces,
    }
}

/// The variables that hold something else in one of the `outcomes`.
fn changed<'t>(before: &Variables<'t>, outcomes: &[Variables<'t>]) -> BTreeSet<&'t str> {
    let differs = |name: &&str| {
        let held = |variables: &Variables| variables.get(name).map(Rc::as_ptr);
        outcomes.iter().any(|after| held(after) != held(before))
    };
    let names = outcomes.iter().chain([before]).flat_map(|it| it.keys());
    names.copied().filter(differs).collect()
}
