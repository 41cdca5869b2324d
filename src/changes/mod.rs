//! What the edits between two versions of a workspace do to each bot.

mod expectations;
mod hunks;
mod idle;
mod words;

use std::collections::BTreeSet;

pub use expectations::ChangedTest;
pub use idle::{IdleEdit, Shown};

use crate::Result;
use crate::filter::{failures_in, test_scenario};
use crate::model::{Area, Name, Text};
use crate::parallel::in_parallel;
use crate::repository::git::{changed_since, texts_at, untracked};
use crate::secrets::redact::Redactor;
use crate::tokens::Models;
use crate::workspace::{Assembly, Scenario, Workspace};
use expectations::changed_test;
use idle::idle_edits;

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
#[derive(Debug, Clone)]
pub struct CaseChanges {
    pub bot: Option<Name>,
    pub scenario: Option<Name>,
    pub texts: Vec<TextChange>,
    pub tools: Vec<TextChange>,
    /// `None` if a file that it needs is broken on one side. Its texts are not compared then.
    pub tokens: Option<[i64; 2]>,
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

impl TextChange {
    pub fn kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}

type Named = Vec<(Name, Text)>;

/// What a case sends. Empty if its bot or its mode does not exist.
#[derive(Default, PartialEq)]
struct Sent {
    texts: Named,
    tools: Named,
    tokens: i64,
    /// A file that it needs is broken, so the rest is not what it would ever send.
    is_unknown: bool,
}

/// One version of the workspace, with what each case sends there.
struct Version<'a> {
    workspace: &'a Workspace,
    cases: Vec<(Scenario, Sent)>,
    /// For each case, whether it has no failure of any kind, and need not be assembled again.
    is_sound: Vec<bool>,
    models: &'a Models,
}

impl Changes {
    /// What the files do that they did not at a git revision. New files count, unless git ignores them.
    pub fn since(revision: &str, workspace: &Workspace, models: &Models) -> Result<Changes> {
        let root = workspace.root();
        let links = Vec::from_iter(workspace.links().map(str::to_owned));
        let mut earlier = changed_since(root, revision, |path| workspace.may_read(path))?;
        // Git does not see a change behind a link.
        earlier.extend(texts_at(root, revision, &links)?);
        let untracked = untracked(root, workspace.paths())?;
        for path in workspace.paths() {
            // Git lists a link to a folder, and not the files in it.
            let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
            let is_new = untracked.contains(path) || folders.any(|it| untracked.contains(it));
            if is_new && earlier.iter().all(|(known, _)| known != path) {
                earlier.push((path.to_owned(), None));
            }
        }
        // The templates of that time may have included files that today's do not.
        loop {
            let old = workspace.with_files(&earlier)?;
            let mut places = old.places_of_includes();
            places.retain(|place| earlier.iter().all(|(known, _)| known != place));
            let included = texts_at(root, revision, &Vec::from_iter(places))?;
            if included.is_empty() {
                return Ok(Changes::between(&old, workspace, models));
            }
            earlier.extend(included);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.cases.is_empty()
            && self.idle.is_empty()
            && self.tests.is_empty()
            && self.removed_bots.is_empty()
            && self.removed_scenarios.is_empty()
    }

    /// Knows the credentials of every text that changed.
    pub fn redactor(&self) -> Redactor {
        let sent = self
            .cases
            .iter()
            .flat_map(|it| it.texts.iter().chain(&it.tools));
        let idle = self.idle.iter().map(|edit| &edit.file);
        let expected = self.tests.iter().map(|test| &test.expect);
        let changes = sent.chain(idle).chain(expected);
        let texts = changes.flat_map(|change| change.before.iter().chain(&change.after));
        let mut redactor = Redactor::default();
        for text in BTreeSet::from_iter(texts.map(Text::as_str)) {
            redactor.learn(text);
        }
        redactor
    }

    /// The bots that anything is said of.
    pub fn bots(&self) -> BTreeSet<&Name> {
        let hidden = self.idle.iter().flat_map(|edit| &edit.hidden);
        let mut bots: BTreeSet<_> = hidden.map(|(bot, _)| bot).collect();
        bots.extend(self.cases.iter().flat_map(|case| &case.bot));
        bots.extend(self.tests.iter().flat_map(|test| &test.bot));
        bots.extend(&self.removed_bots);
        bots
    }

    /// What is said of one bot, with the edits of its own files that nothing shows.
    pub fn of_bot(&self, bot: &Name) -> Changes {
        let folder = format!("bots/{bot}/");
        let own_part = |edit: &IdleEdit| {
            let mut edit = edit.clone();
            edit.hidden.retain(|(other, _)| other == bot);
            (!edit.hidden.is_empty() || edit.file.name.starts_with(&folder)).then_some(edit)
        };
        let is_own = |owner: &Option<Name>| owner.as_ref() == Some(bot);
        let cases = self.cases.iter().filter(|case| is_own(&case.bot));
        let tests = self.tests.iter().filter(|test| is_own(&test.bot));
        let removed = self.removed_bots.iter().filter(|other| *other == bot);
        Changes {
            cases: cases.cloned().collect(),
            idle: self.idle.iter().filter_map(own_part).collect(),
            tests: tests.cloned().collect(),
            removed_bots: removed.cloned().collect(),
            removed_scenarios: Vec::new(),
        }
    }

    fn between(old: &Workspace, new: &Workspace, models: &Models) -> Changes {
        let cases = cases(new);
        let as_it_was = |case: &Scenario| match old.scenario(&case.name) {
            Ok(then) if is_test(case, new) => then.clone(),
            then => Scenario {
                bot: case.bot.clone(),
                ..then.unwrap_or(case).clone()
            },
        };
        let mut then = Version::of(old, cases.iter().map(as_it_was).collect(), models);
        let mut now = Version::of(new, cases, models);
        for ((_, before), (_, after)) in then.cases.iter_mut().zip(&mut now.cases) {
            if before.is_unknown || after.is_unknown {
                (*before, *after) = (Sent::unknown(), Sent::unknown());
            }
        }
        let mut idle = Vec::new();
        for path in new.paths().chain(old.paths()).collect::<BTreeSet<_>>() {
            if old.text(path) != new.text(path) && !path.starts_with("scenarios/") {
                let file = TextChange {
                    name: path.into(),
                    before: old.text(path).map(Text::from),
                    after: new.text(path).map(Text::from),
                };
                idle.extend(idle_edits(&file, &then, &now));
            }
        }
        let cases = (0..now.cases.len()).filter_map(|index| compare(&then, &now, index));
        let tests = old.scenarios().iter();
        let bots = old.bots().iter().map(|bot| bot.id.clone());
        let scenarios = old.scenarios().iter().map(|it| it.name.clone());
        Changes {
            cases: cases.collect(),
            idle,
            tests: tests
                .filter_map(|it| changed_test(it, new, models))
                .collect(),
            removed_bots: bots.filter(|bot| new.bot(bot).is_err()).collect(),
            removed_scenarios: scenarios.filter(|it| new.scenario(it).is_err()).collect(),
        }
    }
}

/// The cases to compare: every scenario, repeated for each bot if it names no bot, and then an
/// empty scenario for each bot that none of those runs in its own mode.
fn cases(workspace: &Workspace) -> Vec<Scenario> {
    let mut cases = Vec::new();
    for scenario in workspace.scenarios() {
        cases.push(scenario.clone());
        if scenario.bot.is_none() {
            cases.extend(workspace.bots().iter().map(|bot| Scenario {
                bot: Some(bot.id.clone()),
                expect: None,
                ..scenario.clone()
            }));
        }
    }
    for bot in workspace.bots() {
        let is_own = |case: &Scenario| case.bot.as_ref() == Some(&bot.id) && case.mode.is_none();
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

/// Whether the case is a scenario as its file has it, and not one repeated for another bot.
fn is_test(case: &Scenario, workspace: &Workspace) -> bool {
    let file = workspace.scenario(&case.name);
    file.is_ok_and(|file| file.bot == case.bot)
}

fn compare(then: &Version, now: &Version, index: usize) -> Option<CaseChanges> {
    let [(_, before), (case, after)] = [&then.cases[index], &now.cases[index]];
    let is_test = is_test(case, now.workspace);
    let existed = then.workspace.scenario(&case.name).is_ok();
    let failed = then.failures(index, is_test);
    let mut breaks = now.failures(index, is_test);
    let is_fixed = breaks.is_empty() && !failed.is_empty() && existed;
    if existed || !is_test {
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
        tokens: (!after.is_unknown).then_some([before.tokens, after.tokens]),
        breaks,
        is_fixed,
    })
}

impl<'a> Version<'a> {
    fn of(workspace: &'a Workspace, cases: Vec<Scenario>, models: &'a Models) -> Version<'a> {
        let assemble = |case: &Scenario| {
            let assembly = workspace.assemble_chosen(case, models).ok();
            let is_sound = (assembly.as_ref()).is_some_and(|it| failures_in(it, case).is_empty());
            let sent = assembly
                .map(|it| Sent::of(it, workspace))
                .unwrap_or_default();
            ((case.clone(), sent), is_sound)
        };
        let (cases, is_sound) = in_parallel(&cases, assemble).into_iter().unzip();
        Version {
            workspace,
            cases,
            is_sound,
            models,
        }
    }

    /// A test must meet its expectations. Any other case only has to assemble, and may lack values.
    fn failures(&self, index: usize, is_test: bool) -> Vec<String> {
        if self.is_sound[index] {
            return Vec::new();
        }
        let (case, _) = &self.cases[index];
        let failures = if is_test {
            test_scenario(self.workspace, case, self.models)
        } else {
            let assembly = self.workspace.assemble_chosen(case, self.models);
            assembly.map(|assembly| assembly.errors)
        };
        failures.unwrap_or_else(|error| vec![error.to_string()])
    }
}

impl Sent {
    fn unknown() -> Sent {
        Sent {
            is_unknown: true,
            ..Sent::default()
        }
    }

    fn by(workspace: &Workspace, case: &Scenario, models: &Models) -> Sent {
        let assembly = workspace.assemble_chosen(case, models);
        assembly
            .map(|it| Sent::of(it, workspace))
            .unwrap_or_default()
    }

    fn of(assembly: Assembly, workspace: &Workspace) -> Sent {
        let is_of_a_file = |error: &String| {
            workspace
                .problems()
                .iter()
                .any(|it| it.to_string() == *error)
        };
        let mut sent = Sent {
            tokens: assembly.turn.tokens(),
            is_unknown: !assembly.template_errors.is_empty()
                || assembly.errors.iter().any(is_of_a_file),
            ..Sent::default()
        };
        // The output schema is among the settings below.
        let leaves = assembly.turn.sent_leaves();
        for leaf in leaves.filter(|leaf| leaf.area != Some(Area::Schema)) {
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
