//! The edits, and the parts of edits, that comparing the prompts does not show.

use super::hunks::{Effect, TooMany, take_back_idle};
use super::{Named, Sent, TextChange, Version};
use crate::model::{Name, Text};
use crate::workspace::{HiddenBy, Scenario, Target, Workspace};

/// An edit of a file that is hidden from some bots, or that changes none of the cases.
#[derive(Debug, Clone)]
pub struct IdleEdit {
    pub file: TextChange,
    pub hidden: Vec<(Name, HiddenBy)>,
    pub shown: Shown,
}

/// Whether the cases show an edit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shown {
    Yes,
    No,
    /// They show the file's other edits, which are left out of this one.
    OnlyOthers,
    /// They show some of it, and it is too large to tell which.
    Unknown,
}

pub(super) fn idle_edits(file: &TextChange, old: &Version, new: &Version) -> Vec<IdleEdit> {
    // A removed file is tried where it still is. Put back here, it could clash with its successor,
    // as role.md does with role.j2.
    let (version, own, other) = match &file.after {
        Some(after) => (new, after.as_str(), &file.before),
        None => (old, file.before.as_deref().unwrap_or_default(), &None),
    };
    let showing = version.cases_changed_by(&file.name, other.clone());
    let whole = |hidden, shown| IdleEdit {
        file: file.clone(),
        hidden,
        shown,
    };
    let hidden = new.workspace.impact(&Target::at(&file.name)).reach().hidden;
    if showing.is_empty() {
        return vec![whole(hidden, Shown::No)];
    }
    let mut edits = Vec::new();
    if !hidden.is_empty() {
        edits.push(whole(hidden, Shown::Yes));
    }
    if is_broken(version.workspace, &file.name) {
        return edits;
    }
    let judge = |text: String| version.judge(&file.name, text.into(), &showing);
    match take_back_idle(other.as_deref().unwrap_or_default(), own, judge) {
        Ok(None) => {}
        Ok(Some(text)) => {
            let mut edit = whole(Vec::new(), Shown::OnlyOthers);
            match file.after {
                Some(_) => edit.file.before = Some(text.into()),
                None => edit.file.after = Some(text.into()),
            }
            edits.push(edit);
        }
        Err(TooMany) => edits.push(whole(Vec::new(), Shown::Unknown)),
    }
    edits
}

impl Version<'_> {
    fn cases_changed_by(&self, path: &str, text: Option<Text>) -> Vec<&(Scenario, Sent)> {
        let other = self.workspace.with_file(path, text);
        let cases = self.cases.iter().filter(|(_, sent)| !sent.is_unknown);
        cases
            .filter(|(case, sent)| Sent::by(&other, case, self.models) != *sent)
            .collect()
    }

    fn judge(&self, path: &str, text: Text, cases: &[&(Scenario, Sent)]) -> Effect {
        let other = self.workspace.with_file(path, Some(text));
        if is_broken(&other, path) {
            return Effect::Broken;
        }
        for (case, sent) in cases {
            let then = Sent::by(&other, case, self.models);
            if !lines(&then.texts).eq(lines(&sent.texts)) || then.tools != sent.tools {
                return Effect::Differs;
            }
        }
        Effect::Same
    }
}

fn is_broken(workspace: &Workspace, path: &str) -> bool {
    let mut problems = workspace.problems().iter();
    problems.any(|problem| problem.broken && problem.path == path)
}

/// Without the blank ones: a branch that is not taken leaves one behind, which does not show its text.
fn lines(texts: &Named) -> impl Iterator<Item = (&Name, &str)> {
    let all = texts
        .iter()
        .flat_map(|(name, text)| text.lines().map(move |line| (name, line.trim())));
    all.filter(|(_, line)| !line.is_empty())
}
