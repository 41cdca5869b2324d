//! Adding an expectation to the scenario on screen.

use toml_edit::Array;

use super::{WorkspaceFiles, WorkspaceScreen, settings};
use crate::filter::{Filter, test_scenario};
use crate::model::Name;
use crate::ui::overlays::Heading::Left;
use crate::ui::overlays::{LinePrompt, List, MenuEntry};
use crate::ui::shell::{Lane, Shell};
use crate::workspace::FieldEdit;
use crate::{Error, Result};

pub(super) fn open_menu(screen: &mut WorkspaceScreen, shell: &mut Shell) -> Result<()> {
    let Some(scenario) = &screen.selection.scenario else {
        let advice = "an expectation belongs to a scenario; S picks or creates one";
        return Err(Error::NotApplicable(advice.into()));
    };
    let at_once = |words: &str, field: &'static str, edit: FieldEdit| {
        let scenario = scenario.clone();
        MenuEntry::named(&[words, field], move |shell| {
            shell.attempt(move |files, shell| expect(files, &scenario, field, edit, shell));
        })
    };
    let typed = |words: &str, field: &'static str, start: String, read: fn(&str) -> _| {
        let (scenario, title) = (scenario.clone(), format!("Expect that {words}"));
        let answer = move |files: &mut WorkspaceFiles, text: &str, shell: &mut Shell| {
            let edit: Result<FieldEdit> = read(text);
            expect(files, &scenario, field, edit?, shell)
        };
        MenuEntry::named(&[&format!("{words}…"), field], move |shell| {
            shell.open(LinePrompt::new(title, &start, answer));
        })
    };
    let turn = screen.viewer.turn();
    let selected = screen.viewer.selected().filter(|it| it.is_leaf());
    let mut entries = Vec::new();
    if let Some(section) = selected.and_then(|it| turn.find(&it.id)) {
        let (id, edit) = (&section.id, FieldEdit::Add(section.id.as_str().into()));
        entries.push(at_once(
            &format!("{id} is sent whole"),
            "present",
            edit.clone(),
        ));
        entries.push(at_once(&format!("{id} is not sent"), "absent", edit));
    }
    for (words, field) in [
        ("the prompt contains", "contains"),
        ("the prompt lacks", "lacks"),
        ("the system prompt lacks", "system_lacks"),
    ] {
        let add = |text: &str| Ok(FieldEdit::Add(text.into()));
        entries.push(typed(words, field, String::new(), add));
    }
    let tools: Vec<&str> = turn.prompt.tools().map(|tool| &*tool.name).collect();
    let offered = match &tools[..] {
        [] => "no tool is offered".to_owned(),
        _ => format!("the tools are exactly {}", tools.join(", ")),
    };
    entries.extend([
        at_once(
            &offered,
            "tools",
            FieldEdit::Set(Array::from_iter(tools).into()),
        ),
        typed(
            "the tokens are at most",
            "max_tokens",
            turn.tokens().to_string(),
            |text| Ok(FieldEdit::Set(settings::tokens(text)?.into())),
        ),
        typed(
            "the model's reply matches calls:NAME or says:PATTERN",
            "reply",
            String::new(),
            |text| Filter::of_reply(text).map(|_| FieldEdit::Set(text.into())),
        ),
    ]);
    let headings = [Left("EXPECT THAT"), Left("FIELD")];
    shell.open(List::menu_of(
        format!("Scenario {scenario}"),
        &headings,
        entries,
    ));
    Ok(())
}

/// Says how the test ends as `promptscope test` runs it, which may be with another bot than is shown.
fn expect(
    files: &mut WorkspaceFiles,
    name: &Name,
    field: &str,
    edit: FieldEdit,
    shell: &mut Shell,
) -> Result<()> {
    if !files.writer.expect(name, field, edit)? {
        shell.tell(format!("{name} expects that already"));
        return Ok(());
    }
    const SAVED: &str = "saved, and u undoes it";
    files.after_write(Ok(SAVED.to_owned()), shell);
    let (workspace, models) = (files.workspace.clone(), shell.setup.models.clone());
    let (name, needs_model) = (name.clone(), field == "reply");
    let outcome = move |_: &_| {
        let tested = workspace
            .scenario(&name)
            .and_then(|scenario| test_scenario(&workspace, scenario, &models));
        let failures = tested.unwrap_or_else(|error| vec![error.to_string()]);
        match failures.first() {
            Some(why) => format!("{name} now fails: {why}"),
            None if needs_model => "promptscope test --ask tests it".to_owned(),
            None => format!("{name} passes"),
        }
    };
    // A warning or a later notice stays.
    let tell = |_: &mut WorkspaceFiles, outcome: String, shell: &mut Shell| {
        if shell.notice().is_some_and(|(text, _)| text == SAVED) {
            shell.tell(format!("{SAVED}; {outcome}"));
        }
    };
    shell.jobs.run(Lane::Expectation, outcome, tell);
    Ok(())
}
