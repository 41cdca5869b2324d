//! Giving a conversation a verdict, and taking that back. Each is saved at once.

use super::Review;
use crate::Result;
use crate::model::TurnId;
use crate::notes::{MarkChanges, MarkPlace, Opinion, Verdict, author};
use crate::text::counted;
use crate::ui::action::MarkAction;
use crate::ui::shell::Shell;
use crate::ui::trace::TraceScreen;

#[derive(Default)]
pub(super) struct Marking {
    /// Finding it may run git, so that is done once.
    author: Option<String>,
    /// What can be undone, each with the first turn of its conversation if it was about one.
    steps: Vec<(MarkChanges, Option<TurnId>)>,
    /// The first turn of the conversation that a tag is being typed for.
    pub tagged: Option<TurnId>,
}

impl Marking {
    /// For when the file has been replaced, and its turns have other numbers.
    pub fn without_turns(mut self) -> Marking {
        self.tagged = None;
        for (_, first) in &mut self.steps {
            *first = None;
        }
        self
    }
}

impl Review {
    pub fn can_undo(&self) -> bool {
        !self.marking.steps.is_empty()
    }

    pub fn mark(&mut self, action: MarkAction, screen: &mut TraceScreen, shell: &mut Shell) {
        if action == MarkAction::TakeBack {
            return self.undo(shell);
        }
        let Some(first) = screen.conversation_to_mark(shell) else {
            return;
        };
        let done = match action {
            MarkAction::Judge(verdict) => self.judge(first, verdict, None, shell),
            MarkAction::Clear => self.change(first, |own| *own = Opinion::default(), shell),
            _ => return self.ask_for_tag(first, shell),
        };
        shell.warn_if_failed(done);
    }

    /// Gives the verdict, and goes to the next unreviewed conversation.
    pub(super) fn judge(
        &mut self,
        first: TurnId,
        verdict: Verdict,
        tag: Option<&str>,
        shell: &mut Shell,
    ) -> Result<()> {
        let change = |own: &mut Opinion| {
            own.verdict = Some(verdict);
            tag.into_iter().for_each(|tag| own.tag(tag));
        };
        self.change(first, change, shell)?;
        let author = self.author();
        shell
            .send(move |screen: &mut TraceScreen, shell| screen.review_next(first, &author, shell));
        Ok(())
    }

    /// Changes the user's own opinion of the conversation that starts with `first`.
    pub(super) fn change(
        &mut self,
        first: TurnId,
        change: impl FnOnce(&mut Opinion),
        shell: &mut Shell,
    ) -> Result<()> {
        let author = self.author();
        let turn = self.trace.numbered(first.number())?.clone();
        let place = MarkPlace::of(&self.trace, &turn, &author, self.verdicts())?;
        let changes = place.change(change)?;
        self.filed_notes.spots.learn(place.anchor, place.turn);
        self.remember(changes, Some(first), shell);
        let own = self.own_opinion(first);
        shell.tell(format!("{}: {own} · u undoes", turn.thread));
        Ok(())
    }

    pub(super) fn rename_tag(&mut self, old: &str, new: &str, shell: &mut Shell) -> Result<()> {
        let changes = MarkChanges::rename_tag(&self.notebooks, old, new)?;
        let count = counted(changes.count(), "verdict");
        self.remember(changes, None, shell);
        shell.tell(format!(
            "{old} is now {new}, in {count} · u in the overview undoes"
        ));
        Ok(())
    }

    pub(super) fn own_opinion(&mut self, first: TurnId) -> Opinion {
        let author = self.author();
        let turn = self.trace.get(first);
        let own = turn.and_then(|turn| self.verdicts().mark_by(&author, &turn.thread));
        own.map(|(mark, _)| mark.opinion.clone())
            .unwrap_or_default()
    }

    fn remember(&mut self, changes: MarkChanges, first: Option<TurnId>, shell: &mut Shell) {
        if changes.count() > 0 {
            self.marking.steps.push((changes, first));
        }
        self.read_again(shell);
    }

    fn undo(&mut self, shell: &mut Shell) {
        let Some((changes, first)) = self.marking.steps.pop() else {
            return shell.tell("there is no verdict to undo; d clears an earlier one");
        };
        match changes.undo() {
            Ok(undone) if undone.count() == 0 => {
                shell.warn("not undone: it has been changed since")
            }
            Ok(undone) => shell.tell(format!("undone, in {}", counted(undone.count(), "verdict"))),
            Err(error) => {
                self.marking.steps.push((changes, first));
                return shell.warn(error);
            }
        }
        self.read_again(shell);
        if let Some(first) = first {
            shell.send(move |screen: &mut TraceScreen, _| screen.review(first));
        }
    }

    fn author(&mut self) -> String {
        let find = || {
            self.notebooks
                .first()
                .map(|it| author(it.path()))
                .unwrap_or_default()
        };
        self.marking.author.get_or_insert_with(find).clone()
    }
}
