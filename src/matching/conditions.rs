//! Why each fixed text of a template is sent, and which of its branches a match has left out.
//!
//! Nothing is said of an arm unless a sent text can show whether it was taken. So an arm with no
//! words of its own, or with those of its neighbour, gives neither a reason nor a dropped row.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use super::graph::Piece;
use super::squeezed::squeeze;
use crate::model::{Branch, Conditions, Hole, Match, MatchedText, Name, Source, Step};
use crate::template::{ArmWords, NESTED, Tag, Template, is_prose};

pub fn reasons(template: &Template) -> Vec<Option<Name>> {
    let words = ArmWords::of(template);
    let reason = |text: usize| {
        let conditions = words.conditions_of(text);
        (!conditions.is_empty()).then(|| conditions.join(NESTED).into())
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
        if let Some(arms) = arms_around(template, run[0])
            && !arms.is_empty()
            && words.show_use_of(run[0])
            && template.broken_at.is_none()
            && !template.code.treatments.may_lose_text()
        {
            branches.extend(branch(template, pieces, texts, arms));
        }
    }
    Conditions { reasons, branches }
}

/// As [`Branch::arms`]. `None` if the text could not have been sent, as when it is in a block that
/// another template may have replaced.
fn arms_around(template: &Template, text: usize) -> Option<Vec<(Name, Range<usize>)>> {
    let mut arms = Vec::new();
    for arm in template.arms_around(text) {
        let words = template.condition(arm).filter(|it| !is_never_true(it))?;
        let first = template.arms[arm].tag + 1;
        let is_inside = |text: &usize| template.arms_around(*text).any(|it| it == arm);
        let inside = (first..template.fixed.len()).take_while(is_inside);
        arms.insert(0, (words.into(), first..first + inside.count()));
    }
    Some(arms)
}

fn is_never_true(condition: &str) -> bool {
    let is_one_of = |condition: &str, constants: [&str; 3]| {
        let test = condition.trim_start_matches("else ").split_once(' ');
        test.is_some_and(|(_, test)| constants.contains(&test.trim_matches(['(', ')'])))
    };
    match condition.strip_prefix("else of ") {
        Some(earlier) => (earlier.split(", ")).any(|it| is_one_of(it, ["True", "true", "1"])),
        None => is_one_of(condition, ["False", "false", "0"]),
    }
}

/// `None` if it has no wording.
fn branch(
    template: &Template,
    pieces: &[Piece],
    texts: Range<usize>,
    arms: Vec<(Name, Range<usize>)>,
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
        arms,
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
    let sent = LazyCell::new(|| squeeze(sent));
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
            reason: why_not_taken(branch, found),
            matched: Arc::new(as_match(branch, found)),
        }
    });
    left_out.collect()
}

/// The conditions that were seen to hold are not what kept the branch out.
fn why_not_taken(branch: &Branch, found: &Match) -> Name {
    let was_taken = |(_, texts): &&(Name, Range<usize>)| {
        let mut steps = found.steps.iter();
        steps.any(|step| !step.range.is_empty() && texts.contains(&step.fixed))
    };
    let outer = &branch.arms[..branch.arms.len() - 1];
    let open = &branch.arms[outer.iter().take_while(was_taken).count()..];
    let words: Vec<&str> = open.iter().map(|(words, _)| &**words).collect();
    format!("not taken: {}", words.join(NESTED)).into()
}

/// A value may have swallowed the branch, or other code may have sent the same words.
fn may_be_in(sent: &str, branch: &Branch) -> bool {
    let mut texts = branch.steps.iter().map(|it| &branch.text[it.range.clone()]);
    texts.all(|text| sent.contains(&squeeze(text)))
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
