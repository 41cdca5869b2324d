//! What a saved scenario expects of one section.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Guard, without_blanks};
use crate::model::{Section, Turn};
use crate::secrets::redact::{MARK, Redactor};
use crate::workspace::{Assembly, Target, Workspace, slots};
use crate::{Error, Result};

/// More lines than this make a test that breaks on every rewording.
const MOST_LINES: usize = 3;
/// A shorter line could turn up anywhere.
const SHORTEST_LINE: usize = 12;

/// `assemble` makes the scenario's turn under a state of the workspace.
pub fn expectation(
    workspace: &Workspace,
    turn: &Turn,
    section: &Arc<Section>,
    guard: Guard,
    assemble: impl Fn(&Workspace) -> Result<Assembly>,
    redactor: &Redactor,
) -> Result<Value> {
    let (today, beneath) = (
        assemble(workspace)?,
        beneath(workspace, turn, section).unwrap_or_default(),
    );
    let whole = |section: &Arc<Section>| {
        section
            .leaves()
            .map(|leaf| leaf.whole_text().as_str())
            .collect::<Vec<_>>()
            .join("\n")
    };
    let twin = counterpart(section, &today.turn);
    // The scenario may fill in other values than the turn did, so the fault is taken as it would show it.
    let faulty = with_recorded_template(workspace, &today.turn, section)
        .map(|faulty| assemble(&faulty))
        .transpose()?;
    let recorded = faulty
        .as_ref()
        .and_then(|faulty| counterpart(section, &faulty.turn))
        .unwrap_or(section);
    let (then, now) = (whole(recorded), twin.map(whole));
    let pick =
        |text: &str, wanted: &dyn Fn(&str) -> bool| telling_lines(&redactor.text(text), wanted);
    let in_now = |line: &str| now.as_ref().is_some_and(|now| now.contains(line));
    let id = Vec::from_iter(twin.map(|twin| &twin.id));
    let (present, absent, contains, lacks) = match guard {
        // A hidden layer is listed with its variables unfilled, and under another id once it is sent.
        Guard::Sent
            if !section.is_sent()
                && section.template().is_none()
                && Target::at(&section.source.value.to_string()).is_override() =>
        {
            (
                Vec::new(),
                Vec::new(),
                pick(&then, &|line| slots(line).next().is_none()),
                Vec::new(),
            )
        }
        Guard::Sent => (
            id,
            Vec::new(),
            pick(&then, &|line| twin.is_none() || in_now(line)),
            Vec::new(),
        ),
        Guard::Gone if section.template().is_some() => {
            let own =
                Some(pick(&then, &|line| !beneath.contains(line))).filter(|own| !own.is_empty());
            (
                Vec::new(),
                Vec::new(),
                Vec::new(),
                own.unwrap_or_else(|| pick(&then, &|_| true)),
            )
        }
        Guard::Gone => (Vec::new(), id, Vec::new(), pick(&then, &|_| true)),
        Guard::Fixed => {
            let new = pick(now.as_deref().unwrap_or_default(), &|line| {
                !then.contains(line)
            });
            let old = pick(&then, &|line| {
                !in_now(line) && !today.system_prompt.contains(line)
            });
            (
                id.into_iter().filter(|_| !new.is_empty()).collect(),
                Vec::new(),
                new,
                old,
            )
        }
    };
    // Such a test could only pass once the text had been copied in, fault and all.
    let is_assembled = |line: &String| {
        today
            .turn
            .leaves()
            .any(|leaf| leaf.whole_text().contains(line))
    };
    if section.is_sent()
        && workspace.target_of(turn, section).is_none()
        && !contains.iter().all(is_assembled)
    {
        let (id, source) = (&section.id, &section.source.value);
        let why = "and a scenario tests only what the workspace assembles";
        return Err(Error::NotApplicable(format!(
            "{id} comes from {source}, not from the workspace, {why}"
        )));
    }
    // Text that leaked out of the conversation is still in it, rightly.
    let in_messages = |line: &String| {
        today
            .turn
            .prompt
            .messages
            .iter()
            .flat_map(|message| &message.parts)
            .any(|part| part.text.contains(line))
    };
    let (system_lacks, lacks): (Vec<_>, Vec<_>) = lacks
        .into_iter()
        .partition(|line| section.role.instructs() && in_messages(line));
    let expect = without_blanks(
        json!({"present": present, "absent": absent, "contains": contains, "lacks": lacks, "system_lacks": system_lacks}),
    );
    let nothing = || {
        Error::NotApplicable(format!(
            "there is no line by which to tell that `{}` {}",
            section.id,
            guard.describe()
        ))
    };
    Some(expect)
        .filter(|expect| *expect != json!({}))
        .ok_or_else(nothing)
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
            .bindings_in(&target, section)?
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
            .find(|leaf| &*leaf.kind == "skill" && leaf.source.value.is_file(path))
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
