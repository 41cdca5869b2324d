//! A scenario as a test. Each thing that its `[expect]` lists compiles to a filter, which alone decides
//! whether it holds. The rest is the wording of failures.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Filter, quoted};
use crate::model::{Area, Section, SectionKind, Turn, walk};
use crate::text::{closest, thousands};
use crate::tokens::Models;
use crate::workspace::{Assembly, Expect, Scenario, Workspace, unknown};
use crate::{Error, Result, display};

/// One thing that a scenario expects.
enum Expected<'a> {
    Present(&'a str),
    Absent(&'a str),
    Contains(&'a str),
    Lacks(&'a str),
    SystemLacks(&'a str),
    Withheld(&'a str),
    Offered(&'a str),
    MostTokens(i64),
}

/// What the scenario expects and does not get. An error means that it cannot be tested.
pub fn test_scenario(
    workspace: &Workspace,
    scenario: &Scenario,
    models: &Models,
) -> Result<Vec<String>> {
    expected_reply(scenario)?;
    if failures_in(&workspace.assemble_chosen(scenario, models)?, scenario).is_empty() {
        return Ok(Vec::new());
    }
    // What was not chosen is needed only to say why a test fails.
    let whole = workspace.assemble_scenario(scenario, None, models)?;
    Ok(failures_in(&whole, scenario))
}

/// The filter that its replies are tested with, and the percentage that must match it.
pub fn expected_reply(scenario: &Scenario) -> Result<Option<(Filter, usize)>> {
    let Some(expect) = &scenario.expect else {
        return Ok(None);
    };
    match (&expect.reply, expect.reply_percent) {
        (None, None) => Ok(None),
        (Some(written), percent @ (None | Some(1..=100))) => {
            let filter = Filter::of_reply(written)
                .map_err(|error| Error::Usage(format!("`reply`: {error}")))?;
            Ok(Some((filter, percent.unwrap_or(100).into())))
        }
        _ => Err(Error::Usage(
            "`reply_percent` goes with `reply`, and is from 1 to 100".into(),
        )),
    }
}

/// As [`test_scenario`], for a scenario that has been assembled.
pub fn failures_in(assembly: &Assembly, scenario: &Scenario) -> Vec<String> {
    let unmet = scenario.expect.as_ref().map(|it| it.failures(assembly));
    let unfilled = assembly.unresolved_messages();
    [assembly.errors.clone(), unfilled, unmet.unwrap_or_default()].concat()
}

impl Expect {
    /// A sentence for each expectation that the turn does not meet.
    pub fn failures(&self, assembly: &Assembly) -> Vec<String> {
        let turn = &assembly.turn;
        let failure = |expected: Expected| match Filter::parse(&expected.filter()) {
            Ok(filter) if filter.holds(turn) => expected.slip(turn),
            Ok(_) => Some(expected.failure(turn)),
            Err(error) => Some(error.to_string()),
        };
        self.expected(turn)
            .into_iter()
            .filter_map(failure)
            .collect()
    }

    /// `tools` also rules out whichever others the turn offers.
    fn expected<'a>(&'a self, turn: &'a Turn) -> Vec<Expected<'a>> {
        let mut all = Vec::new();
        all.extend(self.present.iter().map(|id| Expected::Present(id)));
        all.extend(self.absent.iter().map(|id| Expected::Absent(id)));
        all.extend(self.contains.iter().map(|text| Expected::Contains(text)));
        all.extend(self.lacks.iter().map(|text| Expected::Lacks(text)));
        all.extend(
            self.system_lacks
                .iter()
                .map(|text| Expected::SystemLacks(text)),
        );
        if let Some(wanted) = &self.tools {
            let wanted: BTreeSet<&str> = wanted.iter().map(String::as_str).collect();
            let offered: BTreeSet<&str> = turn.prompt.tools().map(|tool| &*tool.name).collect();
            all.extend(offered.difference(&wanted).copied().map(Expected::Withheld));
            all.extend(wanted.into_iter().map(Expected::Offered));
        }
        all.extend(self.max_tokens.map(Expected::MostTokens));
        all
    }
}

impl Expected<'_> {
    fn filter(&self) -> String {
        // Wrapping a line anew must not get a text past its guard.
        let exactly = |text: &str| {
            let pattern = regex::escape(&unwrapped(text)).replace(' ', r"\s+");
            format!("'(?-i){}'", pattern.replace('\'', r"\x27"))
        };
        match *self {
            Expected::Present(id) => format!("whole:{}", quoted(id)),
            Expected::Absent(id) => format!("-section:{}", quoted(id)),
            Expected::Contains(text) => format!("sent:{}", exactly(text)),
            Expected::Lacks(text) => format!("-sent:{}", exactly(text)),
            Expected::SystemLacks(text) => format!("-system:{}", exactly(text)),
            Expected::Withheld(tool) => format!("-offers:{}", quoted(tool)),
            Expected::Offered(tool) => format!("offers:{}", quoted(tool)),
            Expected::MostTokens(most) => format!("tokens<={most}"),
        }
    }

    fn failure(&self, turn: &Turn) -> String {
        let sent_in = |text: &str| {
            let leaf = turn.sent_leaves().find(|leaf| leaf.text.contains(text));
            let place =
                leaf.map(|leaf| format!("; it is in `{}`, from {}", leaf.id, leaf.source.value));
            place.unwrap_or_default()
        };
        match *self {
            Expected::Present(id) | Expected::Absent(id) => {
                let wish = if matches!(self, Expected::Present(_)) {
                    "present"
                } else {
                    "absent"
                };
                match turn.find(id) {
                    Some(section) => format!("`{id}` should be {wish}, but is {}", fate(section)),
                    None => {
                        unknown("section", id, walk(&turn.sections).map(|it| &*it.id)).to_string()
                    }
                }
            }
            Expected::Contains(text) => {
                let holds = |leaf: &&Arc<Section>| leaf.whole_text().contains(text);
                let leaf = turn.leaves().find(holds);
                let place =
                    leaf.map(|leaf| format!("; it is in `{}`, which is {}", leaf.id, fate(leaf)));
                format!("should contain {text:?}{}", place.unwrap_or_default())
            }
            Expected::Lacks(text) => format!("should lack {text:?}{}", sent_in(text)),
            Expected::SystemLacks(text) => {
                format!("the system prompt should lack {text:?}{}", sent_in(text))
            }
            Expected::Withheld(tool) => format!("the tool `{tool}` should not be offered"),
            Expected::Offered(tool) => {
                let section = turn.find(&format!("{}/{tool}", Area::Tools.as_str()));
                let why = section.map_or("not in the registry".into(), |section| fate(section));
                format!("the tool `{tool}` should be offered, but is {why}")
            }
            Expected::MostTokens(most) => format!(
                "should take at most {} tokens, but takes {}",
                thousands(most),
                display::tokens(turn, turn.tokens())
            ),
        }
    }

    /// A misspelt id is always absent, so its test could never fail. Messages are not suggested:
    /// their ids end in a role or a tool's name, which would match by accident.
    fn slip(&self, turn: &Turn) -> Option<String> {
        let id = match *self {
            Expected::Absent(id) if turn.find(id).is_none() => id,
            _ => return None,
        };
        let meant = walk(&turn.sections).find(|section| {
            section.is_sent() && section.kind != SectionKind::Message && misspells(id, &section.id)
        })?;
        Some(format!(
            "there is no section `{id}`; did you mean `{}`?",
            meant.id
        ))
    }
}

/// The text with a space for each line break between two words. A blank line is no wrapping.
fn unwrapped(text: &str) -> String {
    let lines = Vec::from_iter(text.split('\n'));
    let mut joined = lines[0].to_owned();
    for pair in lines.windows(2) {
        if pair.iter().any(|line| line.trim().is_empty()) {
            joined.extend(["\n", pair[1]]);
        } else {
            joined.truncate(joined.trim_end().len());
            joined.extend([" ", pair[1].trim_start()]);
        }
    }
    joined
}

/// Whether `typed` is `id` in another letter case, or with its group left out or misspelt.
fn misspells(typed: &str, id: &str) -> bool {
    let [(typed_group, typed_name), (group, name)] =
        [typed, id].map(|id| id.rsplit_once('/').unwrap_or(("", id)));
    let is_its_group =
        typed_group.is_empty() || closest(typed_group, [group].into_iter()).is_some();
    is_its_group && typed_name.to_lowercase() == name.to_lowercase()
}

fn fate(section: &Section) -> String {
    match &section.reason {
        Some(reason) => format!("{}: {}", section.status, reason.value),
        None => section.status.to_string(),
    }
}
