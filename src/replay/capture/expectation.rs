//! What a saved scenario expects of one section.

use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Guard, without_blanks};
use crate::model::{Section, SectionId, SectionKind, Turn};
use crate::secrets::redact::{MARK, Redactor};
use crate::workspace::{Assembly, Target, Workspace, slots};
use crate::{Error, Result};

/// More lines than this make a test that breaks on every rewording.
const MOST_LINES: usize = 3;
/// A shorter line could turn up anywhere.
const SHORTEST_LINE: usize = 12;

/// The `[expect]` table that is written.
#[derive(Default, Serialize)]
struct Table {
    present: Option<[SectionId; 1]>,
    absent: Option<[SectionId; 1]>,
    contains: Vec<String>,
    lacks: Vec<String>,
    system_lacks: Vec<String>,
}

/// `assemble` makes the scenario's turn under a state of the workspace.
pub fn expectation(
    workspace: &Workspace,
    turn: &Turn,
    section: &Arc<Section>,
    guard: Guard,
    assemble: impl Fn(&Workspace) -> Result<Assembly>,
    redactor: &Redactor,
) -> Result<Value> {
    let today = assemble(workspace)?;
    let twin = counterpart(section, &today.turn);
    let now = twin.map(whole_text).unwrap_or_default();
    // The scenario's values may differ from the turn's, so render the recorded template with them.
    let then = match with_recorded_template(workspace, &today.turn, section) {
        Some(faulty) => {
            whole_text(counterpart(section, &assemble(&faulty)?.turn).unwrap_or(section))
        }
        None => whole_text(section),
    };
    let pick =
        |text: &str, wanted: &dyn Fn(&str) -> bool| telling_lines(&redactor.text(text), wanted);
    let id = twin.map(|twin| [twin.id.clone()]);

    let mut expect = Table::default();
    match guard {
        // A hidden layer is listed with its variables unfilled, and under another id once it is sent.
        Guard::Sent if is_hidden_layer(section) => {
            expect.contains = pick(&then, &|line| slots(line).next().is_none());
        }
        Guard::Sent => {
            expect.present = id;
            expect.contains = pick(&then, &|line| twin.is_none() || now.contains(line));
        }
        Guard::Gone if section.template().is_some() => {
            let beneath = beneath(workspace, turn, section).unwrap_or_default();
            expect.lacks = pick(&then, &|line| !beneath.contains(line));
            if expect.lacks.is_empty() {
                expect.lacks = pick(&then, &|_| true);
            }
        }
        Guard::Gone => {
            expect.absent = id;
            expect.lacks = pick(&then, &|_| true);
        }
        Guard::Fixed => {
            expect.contains = pick(&now, &|line| !then.contains(line));
            expect.lacks = pick(&then, &|line| {
                !now.contains(line) && !today.system_prompt.contains(line)
            });
            if !expect.contains.is_empty() {
                expect.present = id;
            }
        }
    }

    // Refuse to expect text that the workspace does not assemble: the test could not pass.
    let is_assembled = |line: &String| {
        today
            .turn
            .leaves()
            .any(|leaf| leaf.whole_text().contains(line))
    };
    if section.is_sent()
        && workspace.target_of(turn, section).is_none()
        && !expect.contains.iter().all(is_assembled)
    {
        return Err(Error::NotApplicable(format!(
            "{} comes from {}, not from the workspace, \
             and a scenario tests only what the workspace assembles",
            section.id, section.source.value
        )));
    }
    if section.role.instructs() {
        // Text that leaked from the conversation into the system prompt rightly stays in the messages.
        let leaked = expect
            .lacks
            .extract_if(.., |line| is_in_messages(&today.turn, line));
        expect.system_lacks = leaked.collect();
    }
    let expect = without_blanks(json!(expect));
    if expect == json!({}) {
        return Err(Error::NotApplicable(format!(
            "there is no line by which to tell that `{}` {}",
            section.id,
            guard.describe()
        )));
    }
    Ok(expect)
}

fn whole_text(section: &Arc<Section>) -> String {
    let texts: Vec<_> = section
        .leaves()
        .map(|leaf| leaf.whole_text().as_str())
        .collect();
    texts.join("\n")
}

fn is_hidden_layer(section: &Section) -> bool {
    let path = section.source.value.path();
    !section.is_sent()
        && section.template().is_none()
        && path.is_some_and(|path| Target::at(path).is_override())
}

fn is_in_messages(turn: &Turn, text: &str) -> bool {
    let mut parts = turn
        .prompt
        .messages
        .iter()
        .flat_map(|message| &message.parts);
    parts.any(|part| part.text.contains(text))
}

/// The workspace with the section's recorded template back in the place of today's.
fn with_recorded_template(
    workspace: &Workspace,
    today: &Turn,
    section: &Section,
) -> Option<Workspace> {
    let text = section.template()?.text.as_ref()?;
    workspace
        .with_text(
            &workspace.target_of(today, counterpart(section, today)?)?,
            text,
        )
        .ok()
}

/// What a reset would make of a section. The lines that it shares with that are not the fault.
fn beneath(workspace: &Workspace, turn: &Turn, section: &Section) -> Option<String> {
    let target = workspace.target_of(turn, section)?;
    Some(
        workspace
            .impact(&target)
            .bindings_in(section)?
            .render(&workspace.beneath(&target)?.text)
            .text,
    )
}

/// The section of an assembled turn that stands for a recorded one.
fn counterpart<'a>(section: &Section, turn: &'a Turn) -> Option<&'a Arc<Section>> {
    let key = |section: &Section| section.template().map(|template| template.key.clone());
    let path = section.source.value.path().unwrap_or_default();
    let by_key = turn
        .leaves()
        .find(|leaf| key(section).is_some() && key(leaf) == key(section));
    let by_skill = || {
        turn.leaves()
            .find(|leaf| leaf.kind == SectionKind::Skill && leaf.source.value.is_file(path))
    };
    by_key.or_else(|| turn.find(&section.id)).or_else(by_skill)
}

/// The longest of the wanted lines, in their order.
fn telling_lines(text: &str, wanted: &dyn Fn(&str) -> bool) -> Vec<String> {
    let lines = text
        .lines()
        .flat_map(|line| line.split(MARK))
        .map(str::trim);
    let mut lines: Vec<(usize, &str)> = lines.filter(|line| !line.is_empty()).enumerate().collect();
    lines.sort_by_key(|(_, line)| std::cmp::Reverse(line.len()));
    let mut chosen: Vec<_> = lines
        .into_iter()
        .filter(|(_, line)| wanted(line))
        .take(MOST_LINES)
        .collect();
    let long_ones = chosen
        .iter()
        .filter(|(_, line)| line.len() >= SHORTEST_LINE)
        .count();
    chosen.truncate(long_ones.max(1));
    chosen.sort_unstable();
    chosen
        .into_iter()
        .map(|(_, line)| line.to_owned())
        .collect()
}
