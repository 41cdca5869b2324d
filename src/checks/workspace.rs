//! Checking a workspace: every scenario and bot as it assembles, then the files themselves.

use rustc_hash::FxHashSet;

use super::finding::in_file;
use super::{Check, CheckReport, Checks, Finding, by_importance};
use super::{missing_context_tag, missing_variable, shadowed_override, unresolved_variable};
use crate::model::{Text, Trace};
use crate::tokens::Models;
use crate::workspace::{Assembly, Key, Selection, Shadowed, Target, Workspace};

#[derive(Debug, Clone, Default)]
pub struct Checked {
    /// With a `section`, a finding's `bot` and `scenario` are the selection that shows it.
    pub findings: Vec<Finding>,
    /// Why part of the workspace could not be checked.
    pub skipped: Vec<String>,
}

type InFiles = fn(&Workspace, &mut CheckReport);

/// The checks that also read a workspace's files directly, for faults that no scenario shows.
const IN_FILES: [(Check, InFiles); 4] = [
    (unresolved_variable::CHECK, unresolved_variable::in_files),
    (missing_variable::CHECK, missing_variable::in_files),
    (missing_context_tag::CHECK, missing_context_tag::in_files),
    (shadowed_override::CHECK, shadowed_override::in_files),
];

impl Checks {
    /// The findings in a workspace. A fault that several scenarios share is one finding.
    pub fn workspace(&self, workspace: &Workspace, models: &Models) -> Checked {
        let broken = workspace.problems().iter().filter(|problem| problem.broken);
        let mut checked = Checked {
            findings: Vec::new(),
            skipped: broken.map(ToString::to_string).collect(),
        };
        for selection in selections(workspace) {
            let scenario = workspace.inputs(&selection);
            match scenario.and_then(|scenario| workspace.assemble_chosen(&scenario, models)) {
                Ok(assembly) => {
                    for error in &assembly.template_errors {
                        if !checked.skipped.contains(error) {
                            checked.skipped.push(error.clone());
                        }
                    }
                    let findings = self.assembled(workspace, &selection, assembly);
                    checked.findings.extend(findings);
                }
                Err(error) => {
                    let scenario = selection
                        .scenario
                        .map(|name| format!("scenario {name}: "))
                        .unwrap_or_default();
                    checked.skipped.push(format!("{scenario}{error}"));
                }
            }
        }
        for check in self.chosen() {
            let Some((_, in_files)) = IN_FILES.iter().find(|(it, _)| it.name == check.name) else {
                continue;
            };
            let mut report = CheckReport::new(check.name);
            in_files(workspace, &mut report);
            checked.findings.extend(report.findings().cloned());
        }
        let mut seen = FxHashSet::default();
        checked
            .findings
            .retain(|finding| seen.insert(finding.identity));
        by_importance(&mut checked.findings);
        checked
    }

    fn assembled(
        &self,
        workspace: &Workspace,
        selection: &Selection,
        mut assembly: Assembly,
    ) -> Vec<Finding> {
        if selection.scenario.is_none() {
            // Only a scenario gives values. What none of them gives is found in the files.
            assembly.unresolved.clear();
        }
        let turn = &assembly.turn;
        let trace = Trace::of_one(turn.clone());

        let place = |finding: Finding| {
            let source = finding
                .section
                .as_ref()
                .and_then(|id| turn.find(id))
                .and_then(|section| section.source.value.path());
            let is_a_file = |source: &&str| {
                source.starts_with("bots/") || workspace.paths().any(|path| path == *source)
            };
            let file = source.filter(is_a_file);
            Finding {
                identity: in_file(finding.identity, file),
                turns: Vec::new(),
                file: file.map(str::to_owned),
                bot: turn.bot.as_deref().map(str::to_owned),
                scenario: selection.scenario.as_deref().map(str::to_owned),
                ..finding
            }
        };
        self.whole(&trace, Some(workspace), Some(&assembly))
            .into_iter()
            .map(place)
            .collect()
    }
}

/// Every scenario, then every bot by itself or, if there is none, the workspace by itself.
fn selections(workspace: &Workspace) -> Vec<Selection> {
    let scenarios = workspace
        .scenarios()
        .iter()
        .map(|scenario| (None, Some(scenario.name.clone())));
    let bots = workspace
        .bots()
        .iter()
        .map(|bot| (Some(bot.id.clone()), None));
    let all = scenarios
        .chain(bots)
        .chain(workspace.bots().is_empty().then_some((None, None)));
    all.map(|(bot, scenario)| Selection {
        bot,
        scenario,
        ..Selection::default()
    })
    .collect()
}

/// A template that somebody wrote.
pub struct Override<'a> {
    pub target: Target,
    pub key: &'a Key,
    pub text: Text,
}

/// The overrides that can reach a model: not those that are hidden from every bot, or switched off.
pub fn overrides(workspace: &Workspace) -> impl Iterator<Item = Override<'_>> {
    let hidden: Vec<_> = Shadowed::all(workspace)
        .into_iter()
        .map(|shadowed| shadowed.target)
        .collect();
    let files = workspace.paths().map(Target::at).filter(|target| {
        matches!(
            target,
            Target::Key { .. } | Target::Jinja { .. } | Target::System { .. }
        )
    });
    let advanced = workspace
        .bots()
        .iter()
        .filter(|bot| bot.advanced)
        .map(|bot| Target::Advanced {
            bot: bot.id.clone(),
        });
    files
        .chain(advanced)
        .filter(move |target| !hidden.contains(target))
        .filter_map(|target| {
            let key = workspace.key_of(&target)?;
            let text = match target {
                Target::Key { .. } | Target::Jinja { .. } => {
                    workspace.layers(key, target.bot()).winner().1.clone()
                }
                _ => workspace.winner(key, target.bot()).text,
            };
            Some(Override { target, key, text })
        })
}
