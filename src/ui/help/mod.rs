//! The help page and the palette, both made from the key table.

mod palette;

pub use palette::palette;

use crate::notes::Verdict;
use crate::text::pad;
use crate::ui::action::Action::{self, *};
use crate::ui::action::Landmark;
use crate::ui::action::MarkAction::{Judge, Tag, TakeBack};
use crate::ui::action::Motion::Rows;
use crate::ui::action::Way::{Back as Earlier, Forward as Later};
use crate::ui::action::WorkspaceAction::*;
use crate::ui::detail::Tab;
use crate::ui::keys::{self, KeyScope, TABLE};
use crate::ui::overlays::{Overlays, Page};
use crate::ui::theme::Tone;
use crate::ui::timeline::Badge;
use crate::ui::widgets::{Document, DocumentBuilder};

const KEYS: usize = 16;

type FirstKeys = [(&'static [Action], &'static str); 12];

#[rustfmt::skip]
const FIRST_IN_A_TRACE: FirstKeys = [
    (&[Move(Rows(1)), Move(Rows(-1)), SwitchPane], "move, and change pane"),
    (&[Step(Earlier, Landmark::Turn), Step(Later, Landmark::Turn)], "step through the turns"),
    (&[Transcript], "read the conversation as a transcript"),
    (&[Step(Earlier, Landmark::Person), Step(Later, Landmark::Person)], "go to what the person said"),
    (&[Step(Earlier, Landmark::ToolError), Step(Later, Landmark::ToolError)], "go to a tool's error"),
    (&[Step(Earlier, Landmark::Change), Step(Later, Landmark::Change)], "go to where the prompt changed"),
    (&[Search], "search: did the model see this?"),
    (&[Findings, Overview], "list the findings; see all conversations"),
    (&[Costs], "see what fills the context"),
    (&[OpenTab(Tab::Why), Edit], "see why a section is there; edit it"),
    (&[Note, Export], "write a note; write a report"),
    (&[Palette], "find any other action by its name"),
];

#[rustfmt::skip]
const FIRST_IN_A_REVIEW: FirstKeys = [
    (&[Move(Rows(1)), Move(Rows(-1)), SwitchPane], "move, and change pane"),
    (&[Accept, Overview], "open what is selected; see all conversations"),
    (&[Sample, FilterTurns], "list a random sample; filter the list"),
    (&[Mark(Judge(Verdict::Pass)), Mark(Judge(Verdict::Fail))], "pass or fail a conversation, and go on"),
    (&[Mark(Tag)], "fail it with a tag, and go on"),
    (&[Mark(TakeBack)], "undo a slip"),
    (&[Tags], "count, rename and merge the tags"),
    (&[Contrast], "see what sets the failed ones apart"),
    (&[Search], "search: did the model see this?"),
    (&[Step(Earlier, Landmark::Turn), Step(Later, Landmark::Turn)], "step through the turns"),
    (&[Note, Export], "write a note; write a report"),
    (&[Palette], "find any other action by its name"),
];

#[rustfmt::skip]
const FIRST_IN_A_WORKSPACE: FirstKeys = [
    (&[Move(Rows(1)), Move(Rows(-1)), SwitchPane], "move, and change pane"),
    (&[Workspace(Bots), Workspace(Scenarios)], "pick a bot; pick a scenario"),
    (&[Workspace(BotSettings)], "change the bot's settings"),
    (&[OpenTab(Tab::Why)], "see why a section is there"),
    (&[Edit, Reset], "edit the section's template; reset its override"),
    (&[Workspace(New)], "add a skill, a memory, an expectation or a Jinja template"),
    (&[Undo, Redo], "undo and redo a save"),
    (&[Workspace(Templates), Workspace(Layers)], "list every template; see which layer wins for each bot"),
    (&[Workspace(Changes), Workspace(RunTests)], "see what your edits do to each bot; run the tests"),
    (&[Search, Findings], "search the prompt; list the findings"),
    (&[SwitchScreen], "switch to a trace"),
    (&[Palette], "find any other action by its name"),
];

const SIGNS: &[(&str, &str)] = &[
    ("→ ←", "a call to a tool, and its result"),
    ("(blank)", "the fact is the same as in the row's group"),
    ("italics", "inferred from the request's structure: a guess"),
    (
        "=value",
        "matched to a file; a value with no sign was recorded",
    ),
    ("~123", "an estimate: the model's tokenizer is not public"),
    (
        "+ - Δ ↕",
        "added, removed, changed, moved since the previous call",
    ),
    ("! *", "the section has a finding, a note"),
    ("¤", "a cache marker follows the section"),
    ("┄static", "the long-lived prefix of the prompt ends here"),
];

pub fn toggle(active: &[KeyScope], overlays: &mut Overlays) {
    if overlays.top_as::<Page>().is_some_and(Page::is_help) {
        overlays.close_top();
    } else {
        overlays.push(Box::new(Page::help("Keys", help(active))));
    }
}

/// The groups that apply now come first.
fn help(active: &[KeyScope]) -> Document {
    let mut groups: Vec<_> = TABLE.iter().collect();
    groups.sort_by_key(|group| !active.contains(&group.scope));
    let mut page = DocumentBuilder::default();
    let first: &[_] = match active.first() {
        Some(KeyScope::Trace) => &FIRST_IN_A_TRACE,
        Some(KeyScope::Review) => &FIRST_IN_A_REVIEW,
        Some(KeyScope::Workspace) => &FIRST_IN_A_WORKSPACE,
        _ => &[],
    };
    if !first.is_empty() {
        page.heading("To start with");
    }
    for (actions, words) in first {
        let key_of =
            |action: &Action| keys::bindings(active).find(|binding| binding.action == *action);
        let names: Vec<_> = actions
            .iter()
            .filter_map(key_of)
            .map(|binding| binding.keys[0])
            .collect();
        page.push(Tone::Key, &pad(&names.join(" "), KEYS))
            .line(Tone::Text, words);
    }
    for group in groups {
        page.heading(group.title);
        for binding in group.bindings {
            page.push(Tone::Key, &pad(&binding.keys.join(" "), KEYS))
                .line(Tone::Text, binding.help);
        }
    }
    page.heading("Signs in the tree");
    for (sign, meaning) in SIGNS {
        page.push(Tone::Key, &pad(sign, KEYS))
            .line(Tone::Text, meaning);
    }
    page.heading("Signs on the timeline and in lists of turns");
    for (badge, meaning) in Badge::MEANINGS {
        let (sign, tone) = badge.look();
        page.push(tone, &pad(sign, KEYS)).line(Tone::Text, meaning);
    }
    page.finish()
}
