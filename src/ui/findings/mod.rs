//! The list of findings, of a trace or of a workspace.

use std::sync::Arc;

use super::detail::Tab;
use super::overlays::Heading::Left;
use super::overlays::{List, ListId, Overlays, Rows, Table};
use super::screen::Screen;
use super::shell::{Intent, Shell};
use super::theme::Tone;
use super::viewer::Jump;
use super::widgets::{Document, DocumentBuilder, Toned};
use super::workspace::{self, WorkspaceFiles};
use crate::checks::{Check, EXPECTATION, Finding};
use crate::display;
use crate::model::{Trace, TurnId};
use crate::text::{one_line, visible};
use crate::workspace::{Selection, Target};

const LIST: ListId = ListId("findings");
const TITLE: &str = "Findings";
/// The check that says that a turn's template has changed since it was recorded.
pub const STALE_TEMPLATE: &str = "stale-template";

pub fn open(screen: &dyn Screen, shell: &mut Shell) {
    if screen.is_checking() {
        shell.open(List::waiting(LIST, TITLE, "Checking…"));
    } else {
        shell.open(List::new(
            LIST,
            TITLE,
            table(screen.findings(), screen.trace()),
        ));
    }
}

/// Brings the list up to date, if it is open.
pub fn refresh(screen: &dyn Screen, overlays: &mut Overlays, shell: &mut Shell) {
    if !screen.is_checking() {
        overlays.fill(LIST, || table(screen.findings(), screen.trace()), shell);
    }
}

pub fn table(findings: &Arc<Vec<Finding>>, trace: Trace) -> Table {
    if findings.is_empty() {
        return Table::remark("No findings.");
    }
    Table::new(
        &[Left("CHECK"), Left("TURNS"), Left("WHERE"), Left("WHAT")],
        FindingRows {
            findings: findings.clone(),
            trace,
        },
    )
}

/// Where the selected row of a list of findings points.
pub fn selected_place(list: &List) -> Option<Jump> {
    let (rows, index) = list.selection::<FindingRows>()?;
    Some(place_of(&rows.findings[index]))
}

fn place_of(finding: &Finding) -> Jump {
    Jump {
        turn: finding.turn(),
        section: finding.section.clone(),
        range: finding.range.clone(),
        tab: tab_for(finding),
    }
}

struct FindingRows {
    findings: Arc<Vec<Finding>>,
    trace: Trace,
}

impl Rows for FindingRows {
    fn count(&self) -> usize {
        self.findings.len()
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(self.findings[index].turns.clone())
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let finding = &self.findings[index];
        let section = finding.section.as_deref().unwrap_or_default();
        // A file's name says enough here. The preview has its folders.
        let place = match finding.file_and_line() {
            Some(file) if finding.line.is_some() => file.rsplit('/').next().map(str::to_owned),
            Some(file) if section.is_empty() => Some(file),
            _ => None,
        };
        let check = if finding.is_error() {
            (finding.check.to_owned(), Tone::Error)
        } else {
            (format!("{} (note)", finding.check), Tone::Warning)
        };
        vec![
            check,
            (display::turn_ranges(&finding.turns), Tone::Text),
            (place.unwrap_or_else(|| section.to_owned()), Tone::Text),
            (finding.message.clone(), Tone::Dim),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let finding = &self.findings[index];
        let mut page = DocumentBuilder::default();
        page.line(Tone::Text, &finding.message)
            .line(Tone::Dim, &visible(&finding.place()));
        if let Some(conversations) = finding.conversations(&self.trace) {
            page.line(Tone::Dim, &visible(&format!("in {conversations}")));
        }
        if let Ok(check) = Check::named(finding.check) {
            page.heading("Why it matters")
                .push(Tone::Dim, &one_line(check.rationale));
        }
        Some(page.finish())
    }

    /// Goes to the finding's turn. In a workspace, it assembles the prompt that has the finding or,
    /// where there is none, opens the file.
    fn choose(&self, index: usize, shell: &mut Shell) {
        let finding = &self.findings[index];
        let jump = place_of(finding);
        if jump.turn.is_some() {
            return shell.ask(Intent::Jump(jump));
        }
        if finding.check == EXPECTATION {
            return shell.tell(format!("the rule at {} is about no turn", finding.place()));
        }
        if let Some(file) = &finding.file
            && (finding.section.is_none() || finding.bot.is_none())
        {
            let target = Target::at(file);
            return shell.send(move |files: &mut WorkspaceFiles, shell| files.edit(&target, shell));
        }
        let selection = Selection {
            bot: finding.bot.as_deref().map(Into::into),
            scenario: finding.scenario.as_deref().map(Into::into),
            ..Selection::default()
        };
        workspace::select(selection, Some(jump), shell);
    }
}

/// The tab to open. `None` opens the Text tab with the finding's range marked.
fn tab_for(finding: &Finding) -> Option<Tab> {
    if finding.check == STALE_TEMPLATE {
        Some(Tab::Replay)
    } else if finding.range.is_none() {
        Some(Tab::Why)
    } else {
        None
    }
}
