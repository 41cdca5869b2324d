//! Why each fixed text of a template is sent, and which of its branches a match has left out.
//!
//! Nothing is said of an arm unless a sent text can show whether it was taken. So an arm with no
//! words of its own, or with those of its neighbour, gives neither a reason nor a dropped row.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use super::graph::Piece;
use crate::model::{Branch, Conditions, Hole, Match, MatchedText, Name, Source, Step};
use crate::template::{ArmWords, Tag, Template, is_prose};

/// A branch under one of these could never be sent.
const NEVER: [&str; 3] = ["if False", "if false", "if 0"];

pub fn reasons(template: &Template) -> Vec<Option<Name>> {
    let words = ArmWords::of(template);
    let reason = |text: usize| {
        let conditions = words.conditions_of(text);
        (!conditions.is_empty()).then(|| conditions.join(", ").into())
    };
    (0..template.fixed.len()).map(reason).collect()
}

/// `pieces` has one for each fixed text.
pub fn of_whole(template: &Template, pieces: &[Piece]) -> Conditions {
    let words = ArmWords::of(template);
    let reasons = reasons(template);
    let indexes: Vec<usize> = (0..template.fixed.len()).collect();
    let mut branches = Vec::new();
    for run in indexes.chunk_by(|a, b| template.fixed[*a].arm == template.fixed[*b].arm) {
        let texts = run[0]..run[0] + run.len();
        let arms =
            std::iter::successors(template.fixed[run[0]].arm, |it| template.arms[*it].parent);
        let conditions: Vec<Option<String>> = arms.map(|arm| template.condition(arm)).collect();
        // A block may be replaced, and then none of its branches could have been sent.
        let is_possible = |words: &Option<String>| {
            words
                .as_ref()
                .is_some_and(|it| !NEVER.contains(&it.as_str()))
        };
        if !conditions.is_empty()
            && conditions.iter().all(is_possible)
            && words.show_use_of(run[0])
            && template.broken_at.is_none()
            && let Some(reason) = &reasons[run[0]]
        {
            branches.extend(branch(template, pieces, texts, reason));
        }
    }
    Conditions { reasons, branches }
}

/// `None` if it has no wording.
fn branch(
    template: &Template,
    pieces: &[Piece],
    texts: Range<usize>,
    reason: &str,
) -> Option<Branch> {
    let mut text = String::new();
    let (mut steps, mut holes) = (Vec::new(), Vec::new());
    for index in texts.clone() {
        let fixed = template.fixed[index].text.as_str();
        let fixed = if text.is_empty() {
            fixed.trim_ascii_start()
        } else {
            fixed
        };
        let start = text.len() + fixed.len() - fixed.trim_ascii_start().len();
        text += fixed;
        if !fixed.trim_ascii().is_empty() {
            steps.push(Step {
                fixed: index,
                range: start..start + fixed.trim_ascii().len(),
                lines: pieces[index].lines.clone(),
            });
        }
        if let Some(tag) = template.tags.get(index).filter(|tag| Tag::is_hole(tag)) {
            let start = text.len();
            text += &tag.spelled();
            holes.push((start..text.len(), tag.expression.as_str().into(), tag.line));
        }
    }
    text.truncate(text.trim_ascii_end().len());
    let has_letters = |step: &Step| text[step.range.clone()].contains(char::is_alphabetic);
    (is_prose(&text) && steps.iter().any(has_letters)).then(|| Branch {
        texts,
        reason: format!("not taken: {reason}").into(),
        text: text.into(),
        steps,
        holes,
    })
}

/// A branch that was not sent.
#[derive(Debug, Clone)]
pub struct LeftOut {
    /// Where it would have stood in the sent text.
    pub at: usize,
    pub reason: Name,
    /// Its own text, as one match. Its holes are as they are written.
    pub matched: Arc<MatchedText>,
}

/// In the order of the template.
pub fn left_out(found: &Match, sent: &str) -> Vec<LeftOut> {
    let sent = LazyCell::new(|| squeezed(sent));
    let is_passed = |branch: &&Branch| {
        let mut steps = found.steps.iter();
        !steps.any(|step| branch.texts.contains(&step.fixed)) && !may_be_in(&sent, branch)
    };
    let passed = found.conditions.branches.iter().filter(is_passed);
    let left_out = passed.map(|branch| {
        let mut steps = found.steps.iter();
        let next = steps.find(|it| it.fixed >= branch.texts.end && !it.range.is_empty());
        let next = next.map_or(found.range.end, |step| step.range.start);
        LeftOut {
            at: next,
            reason: branch.reason.clone(),
            matched: Arc::new(as_match(branch, found)),
        }
    });
    left_out.collect()
}

/// A value may have swallowed the branch, or other code may have sent the same words.
fn may_be_in(sent: &str, branch: &Branch) -> bool {
    let mut texts = branch.steps.iter().map(|it| &branch.text[it.range.clone()]);
    texts.all(|text| sent.contains(&squeezed(text)))
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

fn as_match(branch: &Branch, found: &Match) -> MatchedText {
    let holes = branch.holes.iter().map(|(range, expression, line)| Hole {
        value: branch.text.slice(range.clone()),
        range: range.clone(),
        expression: expression.clone(),
        source: Source::file(found.file.label.clone(), Some(*line as usize)),
        ..Hole::default()
    });
    let own = Match {
        range: 0..branch.text.len(),
        steps: branch.steps.clone(),
        holes: holes.collect(),
        is_whole: false,
        ..found.clone()
    };
    MatchedText {
        text: branch.text.clone(),
        matches: vec![Arc::new(own)],
        ties: Vec::new(),
    }
}
