//! Choosing a tag from those in use or making one up, and the list of tags with their counts.

use super::Review;
use crate::filter::{Filter, quoted};
use crate::model::TurnId;
use crate::notes::{Opinion, Verdict, Verdicts, is_same_tag, tag_named};
use crate::text::percent;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{LinePrompt, List, ListId, MenuEntry, Overlays, QueryEvent, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::trace::TraceScreen;
use crate::{Error, Result};

pub(super) const COUNTS: ListId = ListId("tags");
const REPLACED: &str = "the file was replaced, so nothing is tagged; choose the conversation again";

impl Review {
    pub fn open_tags(&self, shell: &mut Shell) {
        let list = List::new(COUNTS, "Tags", counts(self.verdicts()));
        shell.open(list.with_scopes(&[KeyScope::Tags]));
    }

    pub(super) fn ask_for_tag(&mut self, first: TurnId, shell: &mut Shell) {
        self.marking.tagged = Some(first);
        let thread = self.trace.get(first).map(|turn| turn.thread.to_string());
        let thread = thread.unwrap_or_default();
        let title = match self.own_opinion(first).verdict {
            None => format!("Fail {thread} with a tag"),
            Some(_) => format!("Add or remove a tag of {thread}"),
        };
        shell.open(List::menu(title, self.choices("")).with_query_field(on_typing));
    }

    /// The tags in use that hold what was typed, the likeliest first, and then that as a new one.
    fn choices(&mut self, typed: &str) -> Table {
        let Some(first) = self.marking.tagged else {
            return Table::remark(REPLACED);
        };
        let own = self.own_opinion(first);
        let typed = tag_named(typed).unwrap_or_default();
        let lowercase = typed.to_lowercase();
        let mut tags = self.verdicts().tally(self.verdicts().reviewed()).tags;
        tags.retain(|(tag, _)| tag.to_lowercase().contains(&lowercase));
        tags.sort_by_key(|(tag, _)| {
            (
                !is_same_tag(tag, &typed),
                !tag.to_lowercase().starts_with(&lowercase),
            )
        });
        let entry = |tag: &str, remark: &str| {
            let chosen = tag.to_owned();
            MenuEntry::named(&[tag, remark], move |shell| {
                shell.attempt(move |review: &mut Review, shell| review.take_tag(&chosen, shell));
            })
        };
        let in_use = tags.iter().map(|(tag, count)| match own.has_tag(tag) {
            true => entry(tag, "remove"),
            false => entry(tag, &count.to_string()),
        });
        let mut entries: Vec<_> = in_use.collect();
        if !typed.is_empty() && !tags.iter().any(|(tag, _)| is_same_tag(tag, &typed)) {
            entries.push(entry(&typed, "new"));
        }
        if entries.is_empty() {
            return Table::remark("Type the kind of failure.");
        }
        Table::new(&[Left("TAG"), Right("")], entries)
    }

    fn take_tag(&mut self, tag: &str, shell: &mut Shell) -> Result<()> {
        let first = self
            .marking
            .tagged
            .ok_or(Error::NotApplicable(REPLACED.into()))?;
        if self.own_opinion(first).verdict.is_none() {
            return self.judge(first, Verdict::Fail, Some(tag), shell);
        }
        let toggle = |own: &mut Opinion| match own.has_tag(tag) {
            true => own.untag(tag),
            false => own.tag(tag),
        };
        self.change(first, toggle, shell)
    }
}

fn on_typing(event: QueryEvent, shell: &mut Shell) {
    match event {
        QueryEvent::Retyped(typed) => shell.send(move |review: &mut Review, shell| {
            let table = review.choices(&typed);
            shell.send(|overlays: &mut Overlays, shell| {
                overlays.fill(ListId::MENU, || table, shell)
            });
        }),
        QueryEvent::Entered(table) if table.rows.count() > 0 => table.rows.choose(0, shell),
        _ => {}
    }
}

/// Enter lists a tag's conversations in the overview.
pub(super) fn counts(verdicts: &Verdicts) -> Table {
    let tally = verdicts.tally(verdicts.reviewed());
    if tally.tags.is_empty() {
        return Table::remark("No tags yet; # in the overview gives one.");
    }
    let entry = |(tag, count): &(String, usize)| {
        let cells = [
            (tag.clone(), Tone::Text),
            (count.to_string(), Tone::Text),
            (percent(*count as i64, tally.reviewed as i64), Tone::Dim),
        ];
        let written = format!("tag:{}", quoted(tag));
        let show = move |shell: &mut Shell| {
            shell.attempt(move |screen: &mut TraceScreen, shell| {
                screen.overview.set_filter(Filter::parse(&written)?, shell);
                screen.open_overview();
                Ok(())
            });
        };
        let tag = tag.clone();
        MenuEntry::new(cells, show).on_key(Action::Edit, move |shell| ask_for_name(tag, shell))
    };
    let headings = [
        Left("TAG"),
        Right("CONVERSATIONS"),
        Right("OF THE REVIEWED"),
    ];
    Table::new(&headings, Vec::from_iter(tally.tags.iter().map(entry)))
}

fn ask_for_name(old: String, shell: &mut Shell) {
    let title = format!("Rename {old}; a name that is in use merges the two");
    let typed = old.clone();
    let rename = move |review: &mut Review, new: &str, shell: &mut Shell| {
        review.rename_tag(&old, &tag_named(new)?, shell)
    };
    shell.open(LinePrompt::new(title, &typed, rename));
}
