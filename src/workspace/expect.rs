//! A scenario as a test.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Assembly, Expect, Scenario, Workspace, names};
use crate::display;
use crate::model::{Area, Section, SectionKind, Status, Turn, walk};
use crate::text::{closest, thousands};
use crate::tokens::Models;

#[doc(hidden)]
impl Workspace {
    /// What the scenario expects and does not get. An error means that it could not be assembled.
    pub fn test(&self, scenario: &Scenario, models: &Models) -> crate::Result<Vec<String>> {
        let assembly = self.assemble_scenario(scenario, None, models)?;
        let mut failures = [assembly.errors.clone(), assembly.unresolved_messages()].concat();
        failures.extend(
            scenario
                .expect
                .iter()
                .flat_map(|expect| expect.failures(&assembly)),
        );
        Ok(failures)
    }

    /// The scenario's turn. Refuses one with an unfilled variable, or with nothing to answer.
    pub fn turn_to_send(&self, scenario: &Scenario, models: &Models) -> crate::Result<Arc<Turn>> {
        let mut assembly = self.assemble_scenario(scenario, None, models)?;
        assembly.errors.extend(assembly.unresolved_messages());
        if assembly.turn.prompt.messages.is_empty() {
            let advice = "a request needs a message; give the scenario `messages` or a `task`";
            assembly.errors.push(advice.into());
        }
        Ok(assembly.sound()?.turn)
    }
}

impl Expect {
    /// A sentence for each expectation that the turn does not meet.
    pub fn failures(&self, assembly: &Assembly) -> Vec<String> {
        let turn = &assembly.turn;
        [
            self.section_failures(turn),
            self.text_failures(assembly),
            self.tool_failures(turn),
            self.token_failures(turn),
        ]
        .concat()
    }

    fn section_failures(&self, turn: &Turn) -> Vec<String> {
        let mut failures = Vec::new();
        for id in &self.present {
            match turn.find(id) {
                Some(section) if section.status == Status::Sent => {}
                Some(section) => failures.push(format!(
                    "`{id}` should be present, but is {}",
                    fate(section)
                )),
                None => failures.push(
                    names::unknown(
                        "section",
                        id,
                        walk(&turn.sections).map(|section| &*section.id),
                    )
                    .to_string(),
                ),
            }
        }
        for section in self
            .absent
            .iter()
            .filter_map(|id| turn.find(id))
            .filter(|section| section.is_sent())
        {
            failures.push(format!(
                "`{}` should be absent, but is {}",
                section.id,
                fate(section)
            ));
        }
        // A misspelt id is always absent, so its test could never fail. Messages are not suggested:
        // their ids end in a role or a tool's name, which would match by accident.
        let is_message = |section: &Section| section.kind == SectionKind::Message;
        for id in self.absent.iter().filter(|id| turn.find(id).is_none()) {
            let meant = walk(&turn.sections).find(|section| {
                section.is_sent() && !is_message(section) && misspells(id, &section.id)
            });
            if let Some(meant) = meant {
                failures.push(format!(
                    "there is no section `{id}`; did you mean `{}`?",
                    meant.id
                ));
            }
        }
        failures
    }

    fn text_failures(&self, assembly: &Assembly) -> Vec<String> {
        let turn = &assembly.turn;
        let mut failures = Vec::new();
        for text in self.contains.iter().filter(|text| !was_sent(turn, text)) {
            let holds = |leaf: &&Arc<Section>| leaf.whole_text().contains(text.as_str());
            let place = turn
                .leaves()
                .find(holds)
                .map(|leaf| format!("; it is in `{}`, which is {}", leaf.id, fate(leaf)));
            failures.push(format!(
                "should contain {text:?}{}",
                place.unwrap_or_default()
            ));
        }
        let banned = self
            .lacks
            .iter()
            .filter(|text| was_sent(turn, text))
            .map(|text| ("should", text));
        let in_system = self
            .system_lacks
            .iter()
            .filter(|text| assembly.system_prompt.contains(text.as_str()));
        for (subject, text) in
            banned.chain(in_system.map(|text| ("the system prompt should", text)))
        {
            let place = turn
                .sent_leaves()
                .find(|leaf| leaf.text.contains(text.as_str()));
            let place =
                place.map(|leaf| format!("; it is in `{}`, from {}", leaf.id, leaf.source.value));
            failures.push(format!(
                "{subject} lack {text:?}{}",
                place.unwrap_or_default()
            ));
        }
        failures
    }

    fn tool_failures(&self, turn: &Turn) -> Vec<String> {
        let mut failures = Vec::new();
        if let Some(wanted) = &self.tools {
            let wanted: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
            let offered: BTreeSet<&str> = turn.prompt.tools().map(|tool| &*tool.name).collect();
            failures.extend(
                offered
                    .difference(&wanted)
                    .map(|tool| format!("the tool `{tool}` should not be offered")),
            );
            for tool in wanted.difference(&offered) {
                let why = turn
                    .find(&format!("{}/{tool}", Area::Tools.as_str()))
                    .map_or("not in the registry".into(), |at| fate(at));
                failures.push(format!("the tool `{tool}` should be offered, but is {why}"));
            }
        }
        failures
    }

    fn token_failures(&self, turn: &Turn) -> Vec<String> {
        let mut failures = Vec::new();
        if let Some(most) = self.max_tokens.filter(|most| turn.tokens() > *most) {
            failures.push(format!(
                "should take at most {} tokens, but takes {}",
                thousands(most),
                display::tokens(turn, turn.tokens())
            ));
        }
        failures
    }
}

/// Whether `typed` is `id` in another letter case, or with its group left out or misspelt.
fn misspells(typed: &str, id: &str) -> bool {
    let [(typed_group, typed_name), (group, name)] =
        [typed, id].map(|id| id.rsplit_once('/').unwrap_or(("", id)));
    let is_its_group =
        typed_group.is_empty() || closest(typed_group, [group].into_iter()).is_some();
    is_its_group && typed_name.to_lowercase() == name.to_lowercase()
}

fn was_sent(turn: &Turn, text: &str) -> bool {
    let messages = turn
        .prompt
        .system
        .iter()
        .chain(&turn.prompt.tools)
        .chain(&turn.prompt.messages);
    messages
        .flat_map(|message| &message.parts)
        .any(|part| part.text.contains(text))
}

fn fate(section: &Section) -> String {
    match &section.reason {
        Some(reason) => format!("{}: {}", section.status, reason.value),
        None => section.status.to_string(),
    }
}
