//! Tests that no longer ask for something. They pass, so nothing else would point at them.

use super::TextChange;
use crate::model::Name;
use crate::tokens::Models;
use crate::workspace::{Expect, Scenario, Workspace};

/// A scenario with an expectation that is removed or changed.
#[derive(Debug, Clone)]
pub struct ChangedTest {
    pub bot: Option<Name>,
    pub scenario: Name,
    /// Its expectations, one a line.
    pub expect: TextChange,
    /// How it would fail today, had they stayed.
    pub would_fail: Vec<String>,
}

/// `workspace` is today's.
pub fn changed_test(old: &Scenario, workspace: &Workspace, models: &Models) -> Option<ChangedTest> {
    let expected = old.expect.as_ref()?;
    let new = workspace.scenario(&old.name).ok();
    let before = lines(old);
    let after = new.map(lines).unwrap_or_default();
    if before.iter().all(|line| after.contains(line)) {
        return None;
    }
    let mut would_fail = Vec::new();
    if let Ok(assembly) = workspace.assemble_scenario(new.unwrap_or(old), None, models) {
        would_fail = expected.failures(&assembly);
        if let Some(expect) = new.and_then(|new| new.expect.as_ref()) {
            let fails = expect.failures(&assembly);
            would_fail.retain(|failure| !fails.contains(failure));
        }
    }
    Some(ChangedTest {
        bot: new.unwrap_or(old).bot.clone(),
        scenario: old.name.clone(),
        expect: TextChange {
            name: old.source().into(),
            before: Some(before.concat().into()),
            after: new.map(|_| after.concat().into()),
        },
        would_fail,
    })
}

/// A line for each thing that is expected, so that the file's order and layout do not count.
fn lines(scenario: &Scenario) -> Vec<String> {
    // Every field is named, so that a new one cannot be forgotten here.
    let Expect {
        present,
        absent,
        contains,
        lacks,
        system_lacks,
        mut tools,
        max_tokens,
        reply,
        reply_percent,
    } = scenario.expect.clone().unwrap_or_default();
    let mut lines = Vec::new();
    // The same expectations of another bot are another test.
    lines.extend(
        scenario
            .bot
            .iter()
            .map(|bot| format!("bot = {:?}\n", &**bot)),
    );
    for (field, items) in [
        ("present", present),
        ("absent", absent),
        ("contains", contains),
        ("lacks", lacks),
        ("system_lacks", system_lacks),
        ("reply", Vec::from_iter(reply)),
    ] {
        lines.extend(items.iter().map(|item| format!("{field} = {item:?}\n")));
    }
    if let Some(tools) = &mut tools {
        tools.sort();
        lines.push(format!("tools = {tools:?}\n"));
    }
    lines.extend(max_tokens.map(|most| format!("max_tokens = {most}\n")));
    // Without a percentage all replies must match, so adding one also asks for less.
    if lines.iter().any(|line| line.starts_with("reply =")) {
        let percent = reply_percent.unwrap_or(100);
        lines.push(format!("reply_percent = {percent}\n"));
    }
    lines
}
