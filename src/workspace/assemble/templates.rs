//! Sections that somebody wrote: templates, the task, rules and runtime state.

use super::Assembler;
use super::item::Item;
use crate::model::{Layer, Lifetime, TemplateUse, Trust};
use crate::workspace::files::{SETTINGS, override_file};
use crate::workspace::formats::{Producer, Rule, Step};
use crate::workspace::template::flatten;
use crate::workspace::{Bindings, Key, Winner, Workspace};

impl Assembler<'_> {
    /// A step with a `key` or a `text`. `condition` says why its `when` holds.
    pub(super) fn template(&mut self, step: &Step, condition: Option<String>) {
        let inline = Key {
            default: step.text.as_deref().unwrap_or_default().trim_end().into(),
            ..Key::default()
        };
        let declared = step
            .key
            .as_ref()
            .and_then(|key| self.workspace.key(key).ok());
        let (key, bot) = (declared.unwrap_or(&inline), self.bot.chosen());
        self.workspace
            .unreadable(key, bot)
            .for_each(|problem| self.fail_on(problem));
        let winner = self.workspace.winner(key, bot);
        let mut variables = self.workspace.values(key, self.bot, self.scenario);
        let rendered =
            Bindings::declared(key, winner.is_advanced(), &variables).render(&winner.text);
        let is_used = |name: &str| rendered.spans.iter().any(|span| span.name == name);
        // A request may carry what was never meant for a log.
        variables.retain(|name, _| !name.starts_with("request.") || is_used(name));

        let lifetime = match rendered
            .spans
            .iter()
            .all(|span| Workspace::comes_from_bot(&span.name))
        {
            true if step
                .when
                .as_deref()
                .is_none_or(|when| self.bot.reasoning.as_deref() == Some(when)) =>
            {
                Lifetime::LongLived
            }
            true => Lifetime::Task,
            false => Lifetime::Turn,
        };
        let (source, reason) = match declared {
            Some(_) => (winner.source(), winner.reason()),
            None => (SETTINGS.to_owned(), "written in the pipeline".to_owned()),
        };
        let reason = condition.map_or(reason.clone(), |condition| format!("{condition}; {reason}"));
        let mut item = Item::new(
            &step.id,
            &step.id,
            &source,
            Trust::Trusted,
            &reason,
            &rendered.text,
        );
        if step.role.instructs()
            && rendered
                .spans
                .iter()
                .any(|span| span.trust >= Some(Trust::Untrusted))
        {
            item.section.trust = Some(Trust::Untrusted);
        }
        item.section.template = Some(TemplateUse {
            key: key.name.clone(),
            layer: Some(winner.layer),
            text: Some(winner.text.clone()),
            variables,
        });
        item.unresolved = rendered.unresolved;
        item.cuttable = true;
        let empty = rendered
            .text
            .trim()
            .is_empty()
            .then(|| format!("empty ({reason})"));
        let item = item.under(step, lifetime).unless(empty);
        let hidden = self.hidden_layers(step, key, &winner, &item);
        match step.heading.as_deref() {
            Some(heading) => self.items.extend(super::item::headed(
                &format!("{}/heading", step.id),
                Some(heading),
                vec![item],
            )),
            None => self.items.push(item),
        }
        self.items.extend(hidden);
    }

    /// The overrides that lose to the winner. They are listed, so that a search finds their text.
    fn hidden_layers(&self, step: &Step, key: &Key, winner: &Winner, shown: &Item) -> Vec<Item> {
        let layers = self.workspace.layers(key, self.bot.chosen());
        let overrides = [
            (Layer::Bot, layers.bot, self.bot.chosen()),
            (Layer::Workspace, layers.workspace, None),
        ];
        let hidden = overrides.into_iter().filter_map(|(layer, text, bot)| {
            let (text, path) = (text?, override_file(&key.name, bot));
            let item = Item::new(
                &format!("{}@{layer}", step.id),
                shown.kind(),
                &path,
                Trust::Trusted,
                "",
                &text,
            );
            let reason = format!("overridden by {}", winner.source());
            (path != winner.source())
                .then(|| item.under(step, Lifetime::LongLived).unless(Some(reason)))
        });
        hidden.collect()
    }

    pub(super) fn task(&mut self, step: &Step) {
        let task = self.scenario.task.trim();
        self.add_text(
            step,
            "task",
            Trust::User,
            Lifetime::Task,
            "the current task",
            task,
        );
    }

    pub(super) fn runtime(&mut self, step: &Step) {
        let values = flatten(&self.scenario.runtime, "", None);
        let lines: Vec<_> = values
            .iter()
            .map(|(name, value)| format!("- {name}: {}", value.value))
            .collect();
        let trust = values
            .iter()
            .filter_map(|(_, value)| value.trust)
            .max()
            .unwrap_or(Trust::Contextual);
        self.add_text(
            step,
            "state",
            trust,
            Lifetime::Turn,
            "the scenario's [runtime]",
            &lines.join("\n"),
        );
    }

    fn add_text(
        &mut self,
        step: &Step,
        kind: &str,
        trust: Trust,
        lifetime: Lifetime,
        reason: &str,
        text: &str,
    ) {
        if !text.is_empty() {
            let text = step
                .heading
                .as_ref()
                .map_or(text.to_owned(), |heading| format!("{heading}\n\n{text}"));
            let item = Item::new(
                &step.id,
                kind,
                &self.scenario.source(),
                trust,
                reason,
                &text,
            );
            self.items.push(Item {
                cuttable: true,
                ..item.under(step, lifetime)
            });
        }
    }

    /// Constraints that the mode has no place for are shown as dropped, so that they do not vanish.
    pub(super) fn unused_constraints(&mut self) {
        if !self.pipeline.has(Producer::Constraints) && !self.pipeline.internal {
            let first = self.items.len();
            self.rules(&Step {
                id: "constraints".into(),
                from: Some(Producer::Constraints),
                ..Step::default()
            });
            let reason = format!("{} mode sends no constraints", self.pipeline.name);
            self.items[first..]
                .iter_mut()
                .for_each(|item| item.drop(&reason));
        }
    }

    pub(super) fn rules(&mut self, step: &Step) {
        let (rules, kind, source, trust, lifetime, reason): (&[Rule], _, _, _, _, _) =
            match step.from {
                Some(Producer::Policies) => {
                    let rules = &self.workspace.settings().rules;
                    (
                        rules,
                        "policy",
                        SETTINGS.to_owned(),
                        Trust::Trusted,
                        Lifetime::LongLived,
                        "rule of the workspace",
                    )
                }
                Some(Producer::Permissions) => (
                    &self.bot.rules,
                    "permission",
                    self.bot.path(),
                    Trust::Trusted,
                    Lifetime::LongLived,
                    "rule of the bot",
                ),
                _ => {
                    let rules = &self.scenario.constraints;
                    (
                        rules,
                        "constraints",
                        self.scenario.source(),
                        Trust::User,
                        Lifetime::Task,
                        "set by the user",
                    )
                }
            };
        let items = rules
            .iter()
            .enumerate()
            .filter(|(_, rule)| !rule.text.trim().is_empty())
            .map(|(index, rule)| {
                let (id, text) = (
                    format!("{}/{}", step.id, index + 1),
                    format!("- {}", rule.text.trim()),
                );
                Item {
                    topic: rule.topic.clone(),
                    ..Item::new(&id, kind, &source, trust, reason, &text).under(step, lifetime)
                }
            });
        self.add_group(&step.id, &source, step.heading.as_deref(), items.collect());
    }
}
