//! `T`: every scenario as a test, with the failures first.

use super::{pickers, select};
use crate::filter::test_scenario;
use crate::text::visible;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, MenuEntry, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::DocumentBuilder;
use crate::workspace::{Scenario, Selection, Workspace};

pub(super) fn run(workspace: &Workspace, shell: &mut Shell) {
    if workspace.scenarios().is_empty() {
        return shell.tell("there is no scenario to test; S creates one");
    }
    let workspace = workspace.clone();
    let models = shell.setup.models.clone();
    List::open_slow("Tests", shell, move |_| {
        let (mut failed, mut passed) = (Vec::new(), Vec::new());
        for scenario in workspace.scenarios() {
            let failures = test_scenario(&workspace, scenario, &models);
            let failures = failures.unwrap_or_else(|error| vec![error.to_string()]);
            let group = if failures.is_empty() {
                &mut passed
            } else {
                &mut failed
            };
            group.push(entry(scenario, &failures));
        }
        Ok(table(failed, passed))
    });
}

fn table(mut failed: Vec<MenuEntry>, passed: Vec<MenuEntry>) -> Table {
    let summary = format!(
        "{} passed, {} failed. Enter opens the scenario.",
        passed.len(),
        failed.len()
    );
    let tone = if failed.is_empty() {
        Tone::Added
    } else {
        Tone::Error
    };
    failed.extend(passed);
    Table::new(&[Left("RESULT"), Left("SCENARIO"), Left("WHY")], failed)
        .with_summary(vec![(summary, tone)])
}

fn entry(scenario: &Scenario, failures: &[String]) -> MenuEntry {
    let (result, why) = match failures.first() {
        Some(failure) => (("FAIL", Tone::Error), failure.as_str()),
        None if scenario.expect.is_some() => (("ok", Tone::Added), ""),
        None => (("ok", Tone::Dim), "assembles; it has no [expect]"),
    };
    let mut page = DocumentBuilder::default();
    for failure in failures {
        page.line(Tone::Error, &visible(failure));
    }
    page.line(Tone::Dim, &visible(&scenario.description));
    let cells = [result, (&*scenario.name, Tone::Text), (why, Tone::Dim)];
    let selection = pickers::selecting(scenario, &Selection::default());
    MenuEntry::new(cells, |shell| select(selection, None, shell)).with_preview(page.finish())
}
