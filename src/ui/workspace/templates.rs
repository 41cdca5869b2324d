//! The list of everything that can be edited at the chosen layer, with the layer that wins.

use super::{WorkspaceScreen, layers};

use crate::model::Layer;
use crate::ui::action::Action;
use crate::ui::keys::KeyScope;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, ListId, Overlays, Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, Toned};
use crate::workspace::{Target, Workspace};

const LIST: ListId = ListId("templates");

struct TemplateRow {
    target: Target,
    name: String,
    /// For a key, the layer whose text is used.
    winner: Option<Layer>,
    /// Why editing it would not change the prompt on screen.
    no_effect: Option<String>,
    has_draft: bool,
}

struct TemplateRows {
    workspace: Workspace,
    rows: Vec<TemplateRow>,
}

/// The selected row, if the list is on top.
pub(super) fn selected(overlays: &Overlays) -> Option<Target> {
    let (templates, index) = overlays.top_as::<List>()?.selection::<TemplateRows>()?;
    Some(templates.rows[index].target.clone())
}

pub(super) fn list(screen: &WorkspaceScreen) -> List {
    List::new(LIST, "Templates", table(screen))
        .with_scopes(&[KeyScope::Editing, KeyScope::Templates])
}

/// Brings the list up to date, if it is open.
pub(super) fn refresh(screen: &WorkspaceScreen, overlays: &mut Overlays, shell: &mut Shell) {
    overlays.fill(LIST, || table(screen), shell);
}

pub fn close(overlays: &mut Overlays) {
    overlays.close_list(LIST);
}

fn table(screen: &WorkspaceScreen) -> Table {
    let bot = if screen.files.on_workspace_layer {
        None
    } else {
        screen.selection.bot.as_deref()
    };
    let mut rows: Vec<_> = screen
        .files
        .workspace
        .targets(bot)
        .into_iter()
        .map(|target| row(screen, target, bot))
        .collect();
    // A draft stays reachable also when it is another bot's, or its bot or its file has gone.
    for target in &screen.files.drafted {
        if !rows.iter().any(|row| row.target == *target) {
            rows.push(TemplateRow {
                name: target.label(),
                ..row(screen, target.clone(), bot)
            });
        }
    }
    let scope = match bot {
        Some(bot) => format!("For {bot}. L shows the workspace's layer."),
        None => "For the workspace, under every bot's overrides.".into(),
    };
    let selected = rows
        .iter()
        .position(|row| row.has_draft || (row.winner.is_some() && row.no_effect.is_none()));
    let rows = TemplateRows {
        workspace: screen.files.workspace.clone(),
        rows,
    };
    Table::new(
        &[
            Left("TEMPLATE"),
            Left("LAYER IN USE"),
            Left("EFFECT ON THIS PROMPT"),
        ],
        rows,
    )
    .with_summary(vec![(scope, Tone::Dim)])
    .selecting(selected)
}

fn row(screen: &WorkspaceScreen, target: Target, bot: Option<&str>) -> TemplateRow {
    let workspace = &screen.files.workspace;
    let (name, winner) = match (&target, workspace.key_of(&target)) {
        (Target::Key { .. } | Target::Jinja { .. }, Some(key)) => (
            key.name.to_string(),
            Some(workspace.layers(key, bot).winner().0),
        ),
        (Target::Persona { field, .. }, _) => (format!("persona: {}", field.as_str()), None),
        _ => (target.path(), None),
    };
    TemplateRow {
        name,
        winner,
        no_effect: screen
            .assembly()
            .and_then(|assembly| workspace.impact(&target).no_effect(assembly)),
        has_draft: screen.files.drafted.contains(&target),
        target,
    }
}

impl Rows for TemplateRows {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let row = &self.rows[index];
        let wins = match row.winner {
            Some(Layer::Default) => ("default", Tone::Dim),
            Some(layer) => (layer.as_str(), Tone::Changed),
            None if self.workspace.has(&row.target) => ("", Tone::Dim),
            None => ("not set", Tone::Dim),
        };
        let here = if row.has_draft {
            ("unsaved draft", Tone::Warning)
        } else if let Some(why) = &row.no_effect {
            (why.as_str(), Tone::Dim)
        } else if row.winner.is_some() {
            ("in this prompt", Tone::Added)
        } else {
            ("", Tone::Dim)
        };
        [(row.name.as_str(), Tone::Text), wins, here]
            .map(|(text, tone)| (text.to_owned(), tone))
            .into()
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let row = &self.rows[index];
        let mut page = DocumentBuilder::default();
        if let Some(why) = &row.no_effect {
            page.line(Tone::Dim, &format!("No effect here: {why}"));
        }
        page.append(&layers::layers(&self.workspace, &row.target));
        Some(page.finish())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        self.act(index, Action::Edit, shell);
    }

    fn act(&self, index: usize, action: Action, shell: &mut Shell) {
        let target = self.rows[index].target.clone();
        shell.send(move |screen: &mut WorkspaceScreen, shell| {
            if let Action::Workspace(action) = action {
                screen.act(action, shell);
            } else if !screen.files.act(action, shell) {
                screen.files.act_on_target(action, target, shell);
            }
        });
    }
}
