//! The one key table. Dispatch, help, the footer and `docs/keys.md` all read it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::Action::{self, *};
use super::action::Landmark;
use super::action::MarkAction::{Clear, Judge, Tag, TakeBack};
use super::action::Motion::{Edge, HalfPage, Page, Rows};
use super::action::Way::{Back as Earlier, Forward as Later};
use super::action::WorkspaceAction::*;
use super::detail::Tab;
use crate::notes::Verdict;

/// Where a binding applies. The first active scope that has the key gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KeyScope {
    Trace,
    Review,
    Workspace,
    Editing,
    Sections,
    Editor,
    Templates,
    Scenarios,
    Form,
    Layers,
    Notes,
    Tags,
    Costs,
    List,
    Question,
    Sending,
    Cause,
    NoteField,
    Field,
    Moving,
    Everywhere,
}

impl KeyScope {
    /// Whether letters are text here, and so never an action.
    fn is_typing(self) -> bool {
        matches!(
            self,
            KeyScope::Editor | KeyScope::NoteField | KeyScope::Field
        )
    }
}

pub struct Binding {
    /// Alternatives, as [`name`] spells them.
    pub keys: &'static [&'static str],
    pub action: Action,
    pub help: &'static str,
    /// The word for the footer, if the binding is shown there.
    pub hint: &'static str,
}

pub struct KeyGroup {
    pub scope: KeyScope,
    pub title: &'static str,
    pub bindings: &'static [Binding],
}

const fn key(
    keys: &'static [&'static str],
    action: Action,
    hint: &'static str,
    help: &'static str,
) -> Binding {
    Binding {
        keys,
        action,
        help,
        hint,
    }
}

#[rustfmt::skip]
pub const TABLE: &[KeyGroup] = &[
    KeyGroup { scope: KeyScope::Trace, title: "In a trace", bindings: &[
        key(&["["], Step(Earlier, Landmark::Turn), "turn", "previous turn"),
        key(&["]"], Step(Later, Landmark::Turn), "turn", "next turn"),
        key(&["{"], Step(Earlier, Landmark::Change), "change", "previous change of instructions, tools or model, or cut"),
        key(&["}"], Step(Later, Landmark::Change), "change", "next change of instructions, tools or model, or cut"),
        key(&["X"], Step(Earlier, Landmark::Failure), "", "previous failed call"),
        key(&["x"], Step(Later, Landmark::Failure), "", "next failed call"),
        key(&["("], Step(Earlier, Landmark::Person), "", "previous message from the person in this conversation"),
        key(&[")"], Step(Later, Landmark::Person), "", "next message from the person in this conversation"),
        key(&["<"], Step(Earlier, Landmark::ToolError), "", "previous tool error"),
        key(&[">"], Step(Later, Landmark::ToolError), "", "next tool error"),
        key(&["v"], Transcript, "", "read the conversation as a transcript, or stop"),
        key(&["C"], Overview, "", "overview of the conversations and their findings"),
        key(&[":"], GoToTurn, "", "go to a turn by number"),
        key(&["t"], Turns, "", "list the turns"),
        key(&["T"], StayInThread, "", "stay in this conversation when stepping, or stop"),
        key(&["a"], NewOnly, "", "show only new messages and the reply, or all"),
        key(&["F"], Follow, "", "stay on the newest turn, or stop"),
        key(&["p"], Pin, "", "pin this turn as the base of comparisons, or unpin"),
        key(&["P"], PinOther, "", "pin a turn of another trace as the base"),
        key(&["c"], Costs, "", "where the run's tokens go"),
        key(&["I"], Prompts, "", "the run's instructions as templates, with each slot's values"),
        key(&["D"], CompareRuns, "", "compare this run with an earlier trace: what did the deploy change?"),
        key(&["|"], FilterTurns, "", "filter the turns or the overview, as with calls:refund"),
        key(&["m"], Note, "", "write a note on this section or turn"),
        key(&["M"], Notes, "", "list the notes"),
        key(&["%"], Sample, "", "take a random sample of the conversations to review"),
        key(&["@"], Tags, "", "list the tags with their counts, to filter by, rename or merge"),
        key(&["*"], Contrast, "", "contrast: what sets the failed conversations, or any others, apart?"),
        key(&["O"], Export, "", "export a report, an HTML web page, CSV, a dataset, a trace or a request"),
        key(&["R"], Replay, "", "preview the run under today's templates"),
        key(&["Ctrl-R"], Rerun, "", "rerun the application on this recording, and see what changed"),
        key(&["B"], Blame, "", "blame: find the sentence that causes this reply"),
        key(&["Q"], Ask, "", "ask the model again, as recorded and as changed"),
        key(&["S"], SaveScenario, "", "save a scenario that tests this section or, with no workspace, a rule"),
    ]},
    KeyGroup { scope: KeyScope::Review, title: "In the overview, and in transcripts once one is opened from it", bindings: &[
        key(&["p"], Mark(Judge(Verdict::Pass)), "", "pass this conversation, and go to the next unreviewed one"),
        key(&["f"], Mark(Judge(Verdict::Fail)), "", "fail it, and go on"),
        key(&["#"], Mark(Tag), "", "fail it with a tag, and go on; if it has your verdict, add or remove a tag"),
        key(&["d"], Mark(Clear), "", "clear your verdict and tags"),
        key(&["u"], Mark(TakeBack), "", "undo the last verdict, tag or renaming"),
    ]},
    KeyGroup { scope: KeyScope::Workspace, title: "In a workspace", bindings: &[
        key(&["b"], Workspace(Bots), "bot", "pick or create a bot"),
        key(&["S"], Workspace(Scenarios), "scenario", "pick, edit or create a scenario"),
        key(&["M"], Workspace(Modes), "mode", "preview another mode"),
        key(&["t"], Workspace(Templates), "templates", "list every template with the layer that wins"),
        key(&["["], Workspace(StepScenario(Earlier)), "", "previous scenario"),
        key(&["]"], Workspace(StepScenario(Later)), "", "next scenario"),
        key(&["Q"], Ask, "", "ask the model what it replies to this scenario"),
        key(&["A"], Workspace(ToggleAdvanced), "", "turn this bot's advanced mode on or off"),
        key(&["W"], Workspace(ToggleSystemTool), "", "turn the system tool switchToState on or off"),
        key(&["C"], Workspace(ToggleGroupChat), "", "see this prompt as in a group chat, or not"),
        key(&["T"], Workspace(RunTests), "", "run the tests, and list their failures by scenario"),
        key(&["c"], Workspace(BotSettings), "", "this bot's settings: mode, skills, tools, budget and more; rename or delete it"),
        key(&["B"], Workspace(Layers), "", "table of bots against keys: which layer wins where"),
        key(&["D"], Workspace(Changes), "", "what the uncommitted changes do to each bot"),
        key(&["Ctrl-N"], Workspace(New), "", "add a new memory, expectation, Jinja template, include, skill, scenario or bot"),
        key(&["a"], Workspace(NewSkill), "", "add a skill"),
        key(&["P"], Workspace(Publish), "", "publish: draw new suffixes for the context tags"),
    ]},
    KeyGroup { scope: KeyScope::Editing, title: "Changing templates", bindings: &[
        key(&["e"], Edit, "edit", "edit this section's template inline, or else a scratch copy"),
        key(&["E"], EditOutside, "", "edit it, or open its source, in $EDITOR"),
        key(&["r"], Reset, "reset", "reset the override, after showing what takes over"),
        key(&["u"], Undo, "", "undo the last save or reset; another window's is shown first"),
        key(&["U"], Redo, "", "redo what was undone"),
        key(&["H"], EditHistory, "", "list the changes to files"),
        key(&["L"], SwitchLayer, "", "act on the workspace's layer, or on the bot's again"),
    ]},
    KeyGroup { scope: KeyScope::Sections, title: "Sections and their text", bindings: &[
        key(&["/"], Search, "search", "search every turn: did the model see this?"),
        key(&["n"], NextMatch(Later), "", "next match in this turn or transcript"),
        key(&["N"], NextMatch(Earlier), "", "previous match in this turn or transcript"),
        key(&["!"], Findings, "findings", "list the findings"),
        key(&["h", "Left"], Left, "", "fold, or climb; in the text, the previous tab"),
        key(&["l", "Right"], Right, "", "unfold, or descend; in the text, the next tab"),
        key(&["Space"], ToggleFold, "", "fold or unfold"),
        key(&["-"], FoldAll(true), "", "fold everything"),
        key(&["+", "="], FoldAll(false), "", "unfold everything"),
        key(&["Enter"], Accept, "", "unfold, or read the text"),
        key(&["Tab", "Shift-Tab"], SwitchPane, "", "change pane"),
        key(&["z"], Zoom, "", "give this pane the whole screen, or share it again"),
        key(&["J"], ScrollText(Later), "", "scroll the text down"),
        key(&["K"], ScrollText(Earlier), "", "scroll the text up"),
        key(&["1"], OpenTab(Tab::Text), "", "Text: what the section says"),
        key(&["2"], OpenTab(Tab::Why), "", "Why: its source, trust, reason and template"),
        key(&["3"], OpenTab(Tab::Diff), "", "Diff: against the previous call, or the pinned turn"),
        key(&["4"], OpenTab(Tab::History), "", "History: when it entered, changed and left"),
        key(&["5"], OpenTab(Tab::Raw), "", "Raw: its JSON"),
        key(&["6"], OpenTab(Tab::Replay), "", "Replay: as today's template would make it"),
        key(&["V"], Verbatim, "", "show tool calls and results as they were sent, or laid out"),
        key(&["s"], Sort, "", "sort by cost, or in the order sent"),
        key(&["f"], Filter, "", "filter by trust or status"),
        key(&["i"], Info, "", "this turn's counts, cache, settings and skipped lines"),
        key(&["y"], Copy, "", "copy the text"),
        key(&["w"], SwitchScreen, "", "switch between the trace and the workspace"),
        key(&["Ctrl-P"], Palette, "", "find an action by its name"),
        key(&["o"], Open, "", "open another trace"),
    ]},
    KeyGroup { scope: KeyScope::Editor, title: "In the editor", bindings: &[
        key(&["Ctrl-S"], Save, "save", "save"),
        key(&["Esc"], Back, "leave", "leave, keeping a draft"),
        key(&["Tab"], Complete, "", "complete a variable, or indent"),
        key(&["Ctrl-Z", "Ctrl-U"], UndoTyping, "undo", "undo typing"),
        key(&["Ctrl-R"], RedoTyping, "", "redo typing"),
        key(&["Ctrl-C"], Copy, "", "copy the selection; without one, quit"),
        key(&["Alt-C"], CopyAll, "", "copy the whole text"),
        key(&["Ctrl-L"], SwitchLayer, "layer", "edit the workspace's layer instead, or the bot's again"),
        key(&["Ctrl-G"], Discard, "discard", "discard the draft, after asking"),
        key(&["Ctrl-T"], Ask, "try", "try the draft: ask the model with it and without"),
        key(&["Ctrl-O"], EditOutside, "", "go on in $EDITOR"),
        key(&["Alt-J"], ScrollText(Later), "", "scroll the preview down"),
        key(&["Alt-K"], ScrollText(Earlier), "", "scroll the preview up"),
    ]},
    KeyGroup { scope: KeyScope::Templates, title: "In the list of templates", bindings: &[
        key(&["b"], Workspace(Bots), "bot", "see another bot's layers"),
    ]},
    KeyGroup { scope: KeyScope::Scenarios, title: "In the list of scenarios", bindings: &[
        key(&["e"], Edit, "edit", "edit the scenario"),
    ]},
    KeyGroup { scope: KeyScope::Form, title: "In a bot's settings", bindings: &[
        key(&["Enter", "Space"], Accept, "change", "change the setting, or tick the row"),
        key(&["d"], Delete, "clear", "clear the setting, or remove the rule or resource"),
        key(&["u"], Undo, "undo", "undo the last change"),
        key(&["U"], Redo, "", "redo what was undone"),
        key(&["e"], Edit, "edit the file", "edit bot.toml itself"),
        key(&["/"], Narrow, "narrow", "narrow the list by typing"),
        key(&["J"], ScrollText(Later), "", "scroll the prompt down"),
        key(&["K"], ScrollText(Earlier), "", "scroll the prompt up"),
    ]},
    KeyGroup { scope: KeyScope::Layers, title: "In the table of bots against keys", bindings: &[
        key(&["h", "Left"], Left, "bot", "previous bot"),
        key(&["l", "Right"], Right, "bot", "next bot"),
        key(&["e", "Enter"], Edit, "edit", "edit the text at this cell's layer"),
        key(&["E"], EditOutside, "", "edit it in $EDITOR"),
        key(&["r"], Reset, "reset", "reset this cell's override, after showing what takes over"),
        key(&["u"], Undo, "undo", "undo the last save or reset"),
        key(&["U"], Redo, "", "redo what was undone"),
        key(&["J"], ScrollText(Later), "", "scroll the layers down"),
        key(&["K"], ScrollText(Earlier), "", "scroll the layers up"),
    ]},
    KeyGroup { scope: KeyScope::Notes, title: "In the list of notes", bindings: &[
        key(&["e"], Edit, "edit", "edit the note"),
        key(&["f"], FlagNote, "flag", "flag or unflag it"),
        key(&["d"], Delete, "delete", "delete it, after asking"),
    ]},
    KeyGroup { scope: KeyScope::Tags, title: "In the list of tags", bindings: &[
        key(&["e"], Edit, "rename or merge", "rename the tag, or merge it into another"),
    ]},
    KeyGroup { scope: KeyScope::Costs, title: "In the list of costs", bindings: &[
        key(&["|"], FilterTurns, "filter", "count only the turns that match a filter"),
    ]},
    KeyGroup { scope: KeyScope::List, title: "In a list", bindings: &[
        key(&["Enter"], Accept, "choose", "choose, or go there"),
        key(&["/"], Narrow, "narrow", "narrow the list by typing words or a filter"),
        key(&["J"], ScrollText(Later), "", "scroll the preview down"),
        key(&["K"], ScrollText(Earlier), "", "scroll the preview up"),
    ]},
    KeyGroup { scope: KeyScope::Question, title: "When asked", bindings: &[
        key(&["y"], Confirm, "yes", "go ahead"),
        key(&["n"], Back, "no", "leave things as they are"),
    ]},
    KeyGroup { scope: KeyScope::Sending, title: "While the model is asked, or the application runs", bindings: &[
        key(&["Esc", "Ctrl-C"], Back, "stop", "stop at once; the replies so far are kept"),
    ]},
    KeyGroup { scope: KeyScope::Cause, title: "When blame has found a cause", bindings: &[
        key(&["e"], Edit, "edit", "edit the sentence"),
    ]},
    KeyGroup { scope: KeyScope::NoteField, title: "When writing a note", bindings: &[
        key(&["Ctrl-J"], NewLine, "new line", "start a new line"),
        key(&["Ctrl-F"], FlagNote, "flag", "flag or unflag it"),
        key(&["Tab"], SwitchPane, "section or turn", "attach it to the section, or to the whole turn"),
    ]},
    KeyGroup { scope: KeyScope::Field, title: "When typing one line", bindings: &[
        key(&["Enter"], Accept, "done", "done; in a search, go to the hit"),
        key(&["Down", "Ctrl-N"], Move(Rows(1)), "", "next result"),
        key(&["Up", "Ctrl-P"], Move(Rows(-1)), "", "previous result"),
        key(&["Ctrl-Z"], UndoTyping, "", "undo typing"),
        key(&["Ctrl-R"], RedoTyping, "", "redo typing"),
    ]},
    KeyGroup { scope: KeyScope::Moving, title: "Moving", bindings: &[
        key(&["j", "Down"], Move(Rows(1)), "", "down"),
        key(&["k", "Up"], Move(Rows(-1)), "", "up"),
        key(&["Ctrl-D"], Move(HalfPage(Later)), "", "half a page down"),
        key(&["Ctrl-U"], Move(HalfPage(Earlier)), "", "half a page up"),
        key(&["PgDn"], Move(Page(Later)), "", "a page down"),
        key(&["PgUp"], Move(Page(Earlier)), "", "a page up"),
        key(&["g", "Home"], Move(Edge(Earlier)), "", "to the top"),
        key(&["G", "End"], Move(Edge(Later)), "", "to the end"),
    ]},
    KeyGroup { scope: KeyScope::Everywhere, title: "Everywhere (letters are text while you type)", bindings: &[
        key(&["?", "F1"], Help, "help", "this help"),
        key(&["Esc"], Back, "", "back out one level"),
        key(&["q", "Ctrl-C"], Quit, "", "quit; drafts are kept"),
        key(&["Ctrl-Z"], Suspend, "", "suspend, unless you are typing"),
        key(&["F2"], ToggleMouse, "", "release the mouse for selecting text, or take it again"),
        key(&["F5"], Redraw, "", "repaint the screen"),
    ]},
];

pub fn bindings(scopes: &[KeyScope]) -> impl Iterator<Item = &'static Binding> {
    let group = |scope: &KeyScope| TABLE.iter().find(|group| group.scope == *scope);
    scopes
        .iter()
        .filter_map(group)
        .flat_map(|group| group.bindings)
}

pub fn action(scopes: &[KeyScope], key: KeyEvent) -> Option<Action> {
    if scopes[0].is_typing() && typed(key).is_some() {
        return None;
    }
    let name = name(key)?;
    bindings(scopes)
        .find(|binding| binding.keys.contains(&name.as_str()))
        .map(|binding| binding.action)
}

/// The keys and the word of each hint for the footer. Neighbours with the same word share a hint,
/// those in `first` lead with the word given there, and help comes last. An empty word leaves a
/// binding out.
pub fn hints(
    scopes: &[KeyScope],
    first: &[(Action, &'static str)],
    word_for: impl Fn(&Binding) -> &'static str,
) -> Vec<(String, &'static str)> {
    let place = |binding: &Binding| {
        first
            .iter()
            .position(|(action, _)| *action == binding.action)
    };
    let word_for = |binding: &Binding| {
        place(binding).map_or_else(|| word_for(binding), |place| first[place].1)
    };
    let mut shown: Vec<_> = bindings(scopes)
        .filter(|binding| !word_for(binding).is_empty())
        .collect();
    shown.sort_by_key(|binding| {
        (
            binding.action == Help,
            place(binding).unwrap_or(first.len()),
        )
    });
    let mut hints: Vec<(String, &str)> = Vec::new();
    for binding in shown {
        let word = word_for(binding);
        let usable = binding
            .keys
            .iter()
            .find(|key| !scopes[0].is_typing() || key.len() > 1);
        let key = usable.unwrap_or(&binding.keys[0]);
        match hints.last_mut() {
            Some((keys, last)) if *last == word => *keys += &format!(" {key}"),
            _ => hints.push(((*key).to_owned(), word)),
        }
    }
    hints
}

/// What to say of a key that no active scope has.
pub fn why_idle(key: KeyEvent) -> Option<String> {
    let name = name(key)?;
    for group in TABLE {
        if let Some(binding) = group
            .bindings
            .iter()
            .find(|binding| binding.keys.contains(&name.as_str()))
        {
            return Some(format!(
                "{name} does nothing here. {}: {}",
                group.title, binding.help
            ));
        }
    }
    Some(format!("{name} does nothing here; ? lists the keys"))
}

/// The character that a key types. AltGr arrives as Ctrl and Alt together.
pub fn typed(key: KeyEvent) -> Option<char> {
    let held = |modifier| key.modifiers.contains(modifier);
    if held(KeyModifiers::CONTROL) == held(KeyModifiers::ALT) {
        key.code.as_char()
    } else {
        None
    }
}

const NAMED: [(&str, KeyCode); 14] = [
    ("Space", KeyCode::Char(' ')),
    ("Enter", KeyCode::Enter),
    ("Esc", KeyCode::Esc),
    ("Tab", KeyCode::Tab),
    ("Shift-Tab", KeyCode::BackTab),
    ("Backspace", KeyCode::Backspace),
    ("Up", KeyCode::Up),
    ("Down", KeyCode::Down),
    ("Left", KeyCode::Left),
    ("Right", KeyCode::Right),
    ("Home", KeyCode::Home),
    ("End", KeyCode::End),
    ("PgUp", KeyCode::PageUp),
    ("PgDn", KeyCode::PageDown),
];

fn name(key: KeyEvent) -> Option<String> {
    if let Some((name, _)) = NAMED.iter().find(|(_, code)| *code == key.code) {
        return Some((*name).to_owned());
    }
    let modifier = if key.modifiers.contains(KeyModifiers::CONTROL) {
        "Ctrl"
    } else {
        "Alt"
    };
    match key.code {
        KeyCode::F(number) => Some(format!("F{number}")),
        KeyCode::Char(c) if typed(key).is_some() => Some(c.to_string()),
        KeyCode::Char(c) => Some(format!("{modifier}-{}", c.to_ascii_uppercase())),
        _ => None,
    }
}

/// The key with this name in the table's spelling, such as `j`, `Enter` or `Ctrl-S`.
pub fn parse(name: &str) -> Option<KeyEvent> {
    if let Some((_, code)) = NAMED.iter().find(|(known, _)| *known == name) {
        return Some((*code).into());
    }
    let letter = |rest: &str| {
        rest.parse::<char>()
            .ok()
            .map(|c| KeyCode::Char(c.to_ascii_lowercase()))
    };
    match name.split_once('-') {
        Some(("Ctrl", rest)) => Some(KeyEvent::new(letter(rest)?, KeyModifiers::CONTROL)),
        Some(("Alt", rest)) => Some(KeyEvent::new(letter(rest)?, KeyModifiers::ALT)),
        _ => name
            .parse()
            .ok()
            .map(KeyCode::Char)
            .or_else(|| Some(KeyCode::F(name.strip_prefix('F')?.parse().ok()?)))
            .map(Into::into),
    }
}

/// The text of `docs/keys.md`.
pub fn reference() -> String {
    let mut page = String::from(
        "# Keys\n\n`?` shows the same list. This page is made from the table in `src/ui/keys.rs`.\n",
    );
    for group in TABLE {
        page += &format!("\n## {}\n\n| Key | Does |\n|---|---|\n", group.title);
        for binding in group.bindings {
            page += &format!("| `{}` | {} |\n", binding.keys.join("` `"), binding.help);
        }
    }
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_in_the_table_reaches_its_action() {
        let trace = [
            KeyScope::Trace,
            KeyScope::Editing,
            KeyScope::Sections,
            KeyScope::Moving,
            KeyScope::Everywhere,
        ];
        let workspace = [
            KeyScope::Workspace,
            KeyScope::Editing,
            KeyScope::Sections,
            KeyScope::Moving,
            KeyScope::Everywhere,
        ];
        for scopes in TABLE
            .iter()
            .map(|group| vec![group.scope])
            .chain([trace.to_vec(), workspace.to_vec()])
        {
            for binding in bindings(&scopes) {
                for key in binding.keys {
                    assert_eq!(
                        action(&scopes, parse(key).unwrap()),
                        Some(binding.action),
                        "{key} in {scopes:?}"
                    );
                }
            }
        }
    }
}
