//! What the edits between two versions of a workspace do to each bot.

mod expectations;
mod hunks;
mod idle;

use std::collections::BTreeSet;
use std::fs;

pub use expectations::ChangedTest;
pub use idle::{IdleEdit, Shown};

use super::files::{FOLDERS, Files, JINJA, REGISTRY, SETTINGS};
use super::{Assembly, Scenario, Workspace};
use crate::model::{Name, Text};
use crate::tokens::Models;
use crate::{Error, Result};
use idle::{Version, idle_edits};

#[derive(Debug, Default)]
pub struct Changes {
    /// Only the cases in which something differs.
    pub cases: Vec<CaseChanges>,
    pub idle: Vec<IdleEdit>,
    pub tests: Vec<ChangedTest>,
    pub removed_bots: Vec<Name>,
    pub removed_scenarios: Vec<Name>,
}

/// One bot in one scenario. Each pair is before and after.
#[derive(Debug)]
pub struct CaseChanges {
    pub bot: Option<Name>,
    pub scenario: Option<Name>,
    pub texts: Vec<TextChange>,
    pub tools: Vec<TextChange>,
    pub tokens: [i64; 2],
    /// Failures of its test that it did not have before.
    pub breaks: Vec<String>,
    pub is_fixed: bool,
}

/// A section, tool, setting or file. `None` on the side that does not have it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TextChange {
    pub name: Name,
    pub before: Option<Text>,
    pub after: Option<Text>,
}

type Named = Vec<(Name, Text)>;

/// What a case sends. Empty if the case cannot be assembled.
#[derive(Default, PartialEq)]
struct Sent {
    texts: Named,
    tools: Named,
    tokens: i64,
}

#[doc(hidden)]
impl Workspace {
    /// Whether a file at this relative path could be part of a workspace.
    pub fn may_read(&self, path: &str) -> bool {
        if path.ends_with(JINJA) || self.text(path).is_some() {
            return true;
        }
        match path.split_once('/') {
            Some((folder, _)) => FOLDERS.contains(&folder),
            None => path == SETTINGS || path == REGISTRY,
        }
    }

    /// This workspace as it would be with other texts in these files. `None` removes the file.
    pub fn with_files(&self, others: &[(String, Option<String>)]) -> Result<Workspace> {
        let mut texts = self.files.texts.clone();
        for (path, text) in others {
            for path in self.files.linked_with(path).chain([path.as_str()]) {
                match text {
                    Some(text) => texts.insert(path.to_owned(), text.as_str().into()),
                    None => texts.remove(path),
                };
            }
        }
        // Written out and read back, so that `Files::read` alone decides which files count.
        let scratch = tempfile::tempdir().map_err(Error::system("make a temporary folder"))?;
        for bot in &self.files.bots {
            let folder = format!("bots/{bot}/");
            if self.files.under(&folder).next().is_none() {
                let folder = scratch.path().join(folder);
                fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
            }
        }
        for (path, text) in texts {
            let file = scratch.path().join(path);
            fs::create_dir_all(file.parent().unwrap_or(&file))
                .and_then(|()| fs::write(&file, text.as_bytes()))
                .map_err(Error::io("write", &file))?;
        }
        let real = scratch.path().canonicalize();
        let real = real.map_err(Error::io("open", scratch.path()))?;
        Ok(Workspace::of(Files::read(&real), self.root.clone()))
    }

    pub fn changes_since(&self, old: &Workspace, models: &Models) -> Changes {
        let mut changes = Changes::default();
        let [mut then, mut now] = [old, self].map(|workspace| Version {
            workspace,
            cases: Vec::new(),
            models,
        });
        for case in self.cases() {
            let old_case = match old.scenario(&case.name) {
                Ok(scenario) => Scenario {
                    bot: case.bot.clone(),
                    ..scenario.clone()
                },
                Err(_) => case.clone(),
            };
            let sent = [old.sent(&old_case, models), self.sent(&case, models)];
            changes
                .cases
                .extend(self.compare(old, [&old_case, &case], &sent, models));
            let [before, after] = sent;
            then.cases.push((old_case, before));
            now.cases.push((case, after));
        }
        let paths: BTreeSet<&str> = self.paths().chain(old.paths()).collect();
        for path in paths {
            let file = TextChange {
                name: path.into(),
                before: old.files.texts.get(path).cloned(),
                after: self.files.texts.get(path).cloned(),
            };
            if file.before != file.after && !path.starts_with("scenarios/") {
                changes.idle.extend(idle_edits(&file, &then, &now));
            }
        }
        for scenario in old.scenarios() {
            changes.tests.extend(self.changed_test(scenario, models));
        }
        let bots = old.bots().iter().map(|bot| bot.id.clone());
        changes.removed_bots = bots.filter(|bot| self.bot(bot).is_err()).collect();
        let scenarios = old.scenarios().iter().map(|scenario| scenario.name.clone());
        changes.removed_scenarios = scenarios
            .filter(|name| self.scenario(name).is_err())
            .collect();
        changes
    }

    /// The cases to compare: every scenario, repeated for each bot if it names no bot, and then an
    /// empty scenario for each bot that none of those runs in its own mode.
    fn cases(&self) -> Vec<Scenario> {
        let mut cases = Vec::new();
        for scenario in self.scenarios() {
            cases.push(scenario.clone());
            if scenario.bot.is_none() {
                cases.extend(self.bots().iter().map(|bot| Scenario {
                    bot: Some(bot.id.clone()),
                    expect: None,
                    ..scenario.clone()
                }));
            }
        }
        for bot in self.bots() {
            let is_own =
                |case: &Scenario| case.bot.as_ref() == Some(&bot.id) && case.mode.is_none();
            if !cases.iter().any(is_own) {
                cases.push(Scenario {
                    bot: Some(bot.id.clone()),
                    ..Scenario::default()
                });
            }
        }
        if cases.is_empty() {
            cases.push(Scenario::default());
        }
        cases
    }

    fn compare(
        &self,
        old: &Workspace,
        [old_case, case]: [&Scenario; 2],
        [before, after]: &[Sent; 2],
        models: &Models,
    ) -> Option<CaseChanges> {
        let is_test = self
            .scenario(&case.name)
            .is_ok_and(|file| file.bot == case.bot);
        let failed = old.failures(old_case, is_test, models);
        let mut breaks = self.failures(case, is_test, models);
        let is_fixed = breaks.is_empty() && !failed.is_empty() && old.scenario(&case.name).is_ok();
        if old.scenario(&case.name).is_ok() || !is_test {
            breaks.retain(|failure| !failed.contains(failure));
        }
        if before == after && breaks.is_empty() && !is_fixed {
            return None;
        }
        Some(CaseChanges {
            bot: case.bot.clone(),
            scenario: (!case.name.is_empty()).then(|| case.name.clone()),
            texts: differences(&before.texts, &after.texts),
            tools: differences(&before.tools, &after.tools),
            tokens: [before.tokens, after.tokens],
            breaks,
            is_fixed,
        })
    }

    /// A test must meet its expectations. Any other case only has to assemble, and may lack values.
    fn failures(&self, case: &Scenario, is_test: bool, models: &Models) -> Vec<String> {
        let failures = if is_test {
            self.test(case, models)
        } else {
            let assembly = self.assemble_scenario(case, None, models);
            assembly.map(|assembly| assembly.errors)
        };
        failures.unwrap_or_else(|error| vec![error.to_string()])
    }

    fn sent(&self, case: &Scenario, models: &Models) -> Sent {
        let assembly = self.assemble_scenario(case, None, models);
        assembly.map(Sent::from).unwrap_or_default()
    }
}

impl From<Assembly> for Sent {
    fn from(assembly: Assembly) -> Sent {
        let mut sent = Sent {
            tokens: assembly.turn.tokens(),
            ..Sent::default()
        };
        for leaf in assembly.turn.sent_leaves() {
            let list = if leaf.is_tool_definition() {
                &mut sent.tools
            } else {
                &mut sent.texts
            };
            list.push((Name::from(&*leaf.id), leaf.text.trim().into()));
        }
        for (name, value) in assembly.line["request"].as_object().into_iter().flatten() {
            if !["system", "messages", "tools"].contains(&name.as_str()) {
                let name = format!("settings/{name}");
                sent.texts.push((name.into(), value.to_string().into()));
            }
        }
        sent
    }
}

fn differences(before: &Named, after: &Named) -> Vec<TextChange> {
    let text_in = |list: &Named, name: &Name| {
        let found = list.iter().find(|(other, _)| other == name);
        found.map(|(_, text)| text.clone())
    };
    let removed = before
        .iter()
        .filter(|(name, _)| text_in(after, name).is_none());
    let all = after.iter().chain(removed).map(|(name, _)| TextChange {
        name: name.clone(),
        before: text_in(before, name),
        after: text_in(after, name),
    });
    let shared_order = |list: &Named, other: &Named| -> Option<Text> {
        let names = list.iter().map(|(name, _)| name);
        let shared = names.filter(|name| text_in(other, name).is_some());
        Some(
            shared
                .map(|name| format!("{name}\n"))
                .collect::<String>()
                .into(),
        )
    };
    let order = TextChange {
        name: "order".into(),
        before: shared_order(before, after),
        after: shared_order(after, before),
    };
    all.chain([order])
        .filter(|change| change.before != change.after)
        .collect()
}
