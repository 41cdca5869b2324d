//! `T`: every scenario as a test, with the failures first.

use super::WorkspaceScreen;
use crate::cancel::Cancel;
use crate::filter::test_scenario;
use crate::text::visible;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{List, Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::widgets::{Document, DocumentBuilder, Toned};
use crate::workspace::{Scenario, Selection};

struct Results(Vec<(Scenario, Vec<String>)>);

impl WorkspaceScreen {
    pub(super) fn run_tests(&self, shell: &mut Shell) {
        if self.workspace.scenarios().is_empty() {
            return shell.tell("there is no scenario to test; S creates one");
        }
        let workspace = self.workspace.clone();
        let models = shell.setup.models.clone();
        let work = move |_: &Cancel| {
            let run = |scenario: &Scenario| {
                let failures = test_scenario(&workspace, scenario, &models);
                (
                    scenario.clone(),
                    failures.unwrap_or_else(|error| vec![error.to_string()]),
                )
            };
            Results(workspace.scenarios().iter().map(run).collect()).into_table()
        };
        List::open_slow("Tests", shell, work);
    }
}

impl Results {
    fn into_table(mut self) -> Table {
        self.0.sort_by_key(|(_, failures)| failures.is_empty());
        let failed = self.0.partition_point(|(_, failures)| !failures.is_empty());
        let summary = format!(
            "{} passed, {failed} failed. Enter opens the scenario.",
            self.0.len() - failed
        );
        let tone = if failed == 0 {
            Tone::Added
        } else {
            Tone::Error
        };
        Table::new(&[Left("RESULT"), Left("SCENARIO"), Left("WHY")], self)
            .with_summary(vec![(summary, tone)])
    }
}

impl Rows for Results {
    fn count(&self) -> usize {
        self.0.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let (scenario, failures) = &self.0[index];
        let (result, why) = match failures.first() {
            Some(failure) => (("FAIL", Tone::Error), failure.as_str()),
            None if scenario.expect.is_some() => (("ok", Tone::Added), ""),
            None => (("ok", Tone::Dim), "assembles; it has no [expect]"),
        };
        let cells = [result, (&*scenario.name, Tone::Text), (why, Tone::Dim)];
        cells.map(|(text, tone)| (text.to_owned(), tone)).into()
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let (scenario, failures) = &self.0[index];
        let mut page = DocumentBuilder::default();
        for failure in failures {
            page.line(Tone::Error, &visible(failure));
        }
        page.line(Tone::Dim, &visible(&scenario.description));
        Some(page.finish())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let (scenario, _) = &self.0[index];
        let selection = Selection {
            bot: scenario.bot.clone(),
            scenario: Some(scenario.name.clone()),
            ..Selection::default()
        };
        shell.send(|screen: &mut WorkspaceScreen, shell| screen.select(selection, None, shell));
    }
}
