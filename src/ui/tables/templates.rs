//! The Templates view, and the ways out of a conflict.

use crate::model::Layer;
use crate::ui::documents;
use crate::ui::state::{Author, Choice, Item, Resolution, Table, Writer};
use crate::ui::theme::Tone;
use crate::workspace::Target;

/// Everything that can be edited at the chosen layer, with the layer that wins.
pub fn templates(author: &Author) -> Table {
    let workspace = &author.workspace;
    let bot = author
        .selection
        .bot
        .as_deref()
        .filter(|_| !author.on_workspace_layer);
    let item = |target: Target| {
        let (name, wins) = match (&target, workspace.key_of(&target)) {
            (Target::Key { .. }, Some(key)) => (
                key.name.to_string(),
                Some(workspace.layers(key, bot).winner().0),
            ),
            (Target::Persona { field, .. }, _) => (format!("persona: {}", field.as_str()), None),
            _ => (target.path(), None),
        };
        let layer = match wins {
            Some(Layer::Default) => ("default", Tone::Dim),
            Some(layer) => (layer.as_str(), Tone::Changed),
            None => (
                if workspace.has(&target) {
                    ""
                } else {
                    "not set"
                },
                Tone::Dim,
            ),
        };
        let idle = author
            .assembly()
            .and_then(|assembly| workspace.no_effect(&target, assembly));
        let mut preview = Writer::default();
        if let Some(why) = &idle {
            preview.line(Tone::Dim, &format!("No effect here: {why}"));
        }
        preview.append(&documents::layers(workspace, &target));
        let remark = match idle {
            _ if author.has_draft(&target) => ("unsaved draft".to_owned(), Tone::Warning),
            Some(why) => (why, Tone::Dim),
            None if wins.is_some() => ("in this prompt".to_owned(), Tone::Added),
            None => (String::new(), Tone::Dim),
        };
        Item::new(
            [(name, Tone::Text), (layer.0.to_owned(), layer.1), remark],
            Choice::Edit(target),
        )
        .with_preview(preview.finish())
    };
    // A draft stays reachable also when its bot or its file has gone.
    let mut targets = workspace.targets(bot);
    let elsewhere: Vec<_> = author
        .drafts
        .iter()
        .map(|draft| draft.target.clone())
        .filter(|target| !targets.contains(target))
        .collect();
    let own = targets.len();
    targets.extend(elsewhere);
    let mut items: Vec<Item> = targets.into_iter().map(item).collect();
    for item in &mut items[own..] {
        if let Choice::Edit(target) = &item.choice {
            item.cells[0].0 = target.label();
        }
    }
    let scope = bot.map_or(
        "For the workspace, under every bot's overrides.".into(),
        |bot| format!("For {bot}. L shows the workspace's layer."),
    );
    let selected = items
        .iter()
        .position(|item| item.cells[2].1 != Tone::Dim)
        .unwrap_or(0);
    Table {
        headings: vec!["TEMPLATE", "WINS", "HERE"],
        items,
        summary: vec![(scope, Tone::Dim)],
        selected,
    }
}

pub fn conflict(mine: &str, theirs: Option<String>) -> Table {
    let mut preview = Writer::default();
    preview.line(
        Tone::Dim,
        if theirs.is_some() {
            "[-only in the file-] {+only in your draft+}"
        } else {
            "The file has been removed."
        },
    );
    preview.append(&documents::changes(
        theirs.as_deref().unwrap_or_default(),
        mine,
    ));
    let preview = preview.finish();
    let ways = [
        ("merge both in the editor", Resolution::Merge),
        (
            "save mine over it; u brings the file's text back",
            Resolution::SaveMine,
        ),
        (
            "take the file's text; Ctrl-U brings mine back",
            Resolution::TakeTheirs,
        ),
    ];
    let item = |(what, way)| {
        Item::new([(what, Tone::Text)], Choice::Resolve(way, theirs.clone()))
            .with_preview(preview.clone())
    };
    Table {
        headings: vec!["NOTHING WAS SAVED. WHAT NOW?"],
        items: ways.map(item).into(),
        ..Table::default()
    }
}
