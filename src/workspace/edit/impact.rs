//! Whom an edit reaches, and why it may do nothing.

use std::fmt;

use super::Target;
use crate::model::{Name, Section, Turn};
use crate::workspace::formats::Pipeline;
use crate::workspace::{Assembly, Bot, Key, Workspace, slots};

/// What keeps a text from a bot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hider {
    Override,
    SystemPrompt,
    AdvancedMode,
}

impl fmt::Display for Hider {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Hider::Override => "its own override",
            Hider::SystemPrompt => "its system.md",
            Hider::AdvancedMode => "advanced mode",
        })
    }
}

/// `Display` gives it as "reaches a, b; hidden from c (its own override)".
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    pub reaches: Vec<Name>,
    pub hidden: Vec<(Name, Hider)>,
    /// Bots that would get the text in another mode or with other settings.
    pub unused: Vec<Name>,
    /// Other paths that are the same file. Their bots are among those reached.
    pub linked: Vec<String>,
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "reaches {}",
            if self.reaches.is_empty() {
                "no bot".to_owned()
            } else {
                self.reaches.join(", ")
            }
        )?;
        if !self.hidden.is_empty() {
            let hidden: Vec<_> = self
                .hidden
                .iter()
                .map(|(bot, hider)| format!("{bot} ({hider})"))
                .collect();
            write!(f, "; hidden from {}", hidden.join(", "))?;
        }
        if self.reaches.is_empty() && !self.unused.is_empty() {
            write!(f, "; not used by {} as set up now", self.unused.join(", "))?;
        }
        if !self.linked.is_empty() {
            write!(f, "; one file with {}", self.linked.join(", "))?;
        }
        Ok(())
    }
}

/// An override that no bot gets, because higher layers hide it.
#[derive(Debug, Clone)]
pub struct Shadowed {
    pub target: Target,
    pub hidden: Vec<(Name, Hider)>,
}

impl Workspace {
    pub fn reach(&self, target: &Target) -> Reach {
        let (mut reach, path) = (self.own_reach(target), target.path());
        for linked in self.files.linked_with(&path) {
            reach
                .reaches
                .extend(self.own_reach(&Target::at(linked)).reaches);
            reach.linked.push(linked.to_owned());
        }
        reach.reaches.sort();
        reach.reaches.dedup();
        reach.hidden.retain(|(bot, _)| !reach.reaches.contains(bot));
        reach
    }

    fn own_reach(&self, target: &Target) -> Reach {
        let mut reach = Reach::default();
        for bot in self
            .bots()
            .iter()
            .filter(|bot| target.bot().is_none_or(|own| own == &*bot.id))
        {
            match self.hider(target, &bot.id) {
                Some(hider) => reach.hidden.push((bot.id.clone(), hider)),
                None if self.is_used_by(target, bot) => reach.reaches.push(bot.id.clone()),
                None => reach.unused.push(bot.id.clone()),
            }
        }
        reach
    }

    fn hider(&self, target: &Target, bot: &str) -> Option<Hider> {
        if let Target::Persona { .. } = target {
            return self.bot(bot).ok()?.advanced.then_some(Hider::AdvancedMode);
        }
        let Target::Key { key, bot: layer } = target else {
            return None;
        };
        match self.winner(self.key(key).ok()?, Some(bot)).target? {
            Target::System { .. } => Some(Hider::SystemPrompt),
            // Until advanced.md is written, advanced mode shows the standard prompt.
            advanced @ Target::Advanced { .. } if self.has(&advanced) => Some(Hider::AdvancedMode),
            _ => (layer.is_none() && self.has(&Target::key(key, Some(bot))))
                .then_some(Hider::Override),
        }
    }

    /// The bot's own mode, the modes that its scenarios choose, and the internal calls.
    fn pipelines_of(&self, bot: &Bot) -> impl Iterator<Item = &Pipeline> {
        let own = self
            .scenarios()
            .iter()
            .filter(|scenario| scenario.bot.as_ref() == Some(&bot.id));
        let modes: Vec<&str> = own
            .filter_map(|scenario| scenario.mode.as_deref())
            .chain([bot.mode()])
            .collect();
        let is_used = |pipeline: &&Pipeline| {
            pipeline.internal
                || modes
                    .iter()
                    .any(|mode| pipeline.name.eq_ignore_ascii_case(mode))
        };
        self.settings()
            .pipelines
            .iter()
            .filter(is_used)
            .collect::<Vec<_>>()
            .into_iter()
    }

    fn is_used_by(&self, target: &Target, bot: &Bot) -> bool {
        let uses = |key: &str| {
            let other_reasoning =
                matches!(key, "planning" | "adaptive") && bot.reasoning.as_deref() != Some(key);
            !other_reasoning && self.pipelines_of(bot).any(|pipeline| pipeline.uses(key))
        };
        match target {
            Target::Persona { .. } => uses("persona"),
            Target::Advanced { .. } if !bot.advanced => false,
            Target::Scenario { name } => self
                .scenario(name)
                .is_ok_and(|found| found.bot.as_ref().is_none_or(|own| *own == bot.id)),
            Target::File { path } => match self.skills().iter().find(|skill| skill.path == *path) {
                Some(skill) => bot.lists(&skill.name).unwrap_or(bot.mode() == "agent"),
                None => !path.starts_with("bots/") || *path == bot.path(),
            },
            _ => self.key_of(target).is_some_and(|key| uses(&key.name)),
        }
    }

    pub fn shadowed(&self) -> Vec<Shadowed> {
        let overrides = self
            .paths()
            .map(Target::at)
            .filter(|target| matches!(target, Target::Key { .. }));
        let shadowed = overrides.filter_map(|target| {
            let Reach {
                reaches,
                hidden,
                unused,
                ..
            } = self.reach(&target);
            let wants_it = |(bot, _): &(Name, Hider)| {
                self.bot(bot).is_ok_and(|bot| self.is_used_by(&target, bot))
            };
            let is_lost = !hidden.is_empty()
                && reaches.is_empty()
                && (unused.is_empty() || hidden.iter().any(wants_it));
            is_lost.then_some(Shadowed { target, hidden })
        });
        shadowed.collect()
    }

    /// Why editing `target` would not change this assembled turn. `None` if it would.
    pub fn no_effect(&self, target: &Target, assembly: &Assembly) -> Option<String> {
        let turn = &assembly.turn;
        if let Some(why) = self.not_for(target, turn) {
            return Some(why);
        }
        let Some(key) = self.key_behind(target, turn) else {
            let path = target.path();
            let own: Vec<_> = turn
                .leaves()
                .filter(|leaf| leaf.source.value.is_file(&path))
                .collect();
            let is_input = path.starts_with("skills/") || path.starts_with("memory/");
            return match own[..] {
                _ if !is_input || own.iter().any(|leaf| leaf.is_sent()) => None,
                [] => Some(format!(
                    "{} mode sends nothing from {path} to this bot",
                    assembly.mode
                )),
                [first, ..] => Some(left_out(first)),
            };
        };
        let Some(section) = section_of(turn, key) else {
            let users = self
                .settings()
                .pipelines
                .iter()
                .filter(|pipeline| pipeline.uses(&key.name));
            let users: Vec<&str> = users.map(|pipeline| &*pipeline.name).collect();
            let elsewhere = if users.is_empty() {
                "no mode".to_owned()
            } else {
                format!("{} mode", users.join(" and "))
            };
            return Some(format!(
                "{} mode does not use it; {elsewhere} does",
                assembly.mode
            ));
        };
        if !section.is_sent() && !section.text.trim().is_empty() {
            return Some(left_out(section));
        }
        let Target::Persona { field, .. } = target else {
            return None;
        };
        let is_used =
            slots(section.template()?.text.as_ref()?).any(|slot| slot.name == field.as_str());
        (!is_used).then(|| format!("{} has no [{}]", section.source.value, field.as_str()))
    }

    /// Why editing `target` would not change the replay of this recorded turn. `None` if it would.
    pub fn no_effect_on_replay(&self, target: &Target, turn: &Turn) -> Option<String> {
        if !target.is_override() {
            return Some(
                "replay fills in templates only; everything else stays as it was recorded"
                    .to_owned(),
            );
        }
        self.not_for(target, turn).or_else(|| {
            match self
                .key_behind(target, turn)
                .and_then(|key| section_of(turn, key))
            {
                None => Some("no section of this turn was made from it".to_owned()),
                Some(section) => (!section.is_sent()).then(|| left_out(section)),
            }
        })
    }

    /// Why the turn's bot never gets the target's text.
    fn not_for(&self, target: &Target, turn: &Turn) -> Option<String> {
        let bot = turn.bot.as_deref().and_then(|bot| self.recorded_bot(bot));
        if let Some(own) = target
            .bot()
            .filter(|own| turn.bot.is_some() && bot != Some(own))
        {
            return Some(format!(
                "it belongs to {own}, and this turn is for {}",
                turn.bot.as_deref()?
            ));
        }
        let bot = self.bot(bot?).ok()?;
        if matches!(target, Target::Advanced { .. }) && !bot.advanced {
            return Some(format!("advanced mode is off for {}", bot.id));
        }
        let hider = self.hider(target, &bot.id)?;
        let source = self
            .winner(self.key_behind(target, turn)?, Some(&bot.id))
            .source();
        Some(format!("{} hides it behind {hider}: {source}", bot.id))
    }

    /// The key through which a target's text would get into this turn.
    fn key_behind(&self, target: &Target, turn: &Turn) -> Option<&Key> {
        let usual = if let Target::Persona { .. } = target {
            self.key("persona").ok()
        } else {
            self.key_of(target)
        }?;
        let alike = |key: &&Key| {
            matches!(target, Target::System { .. }) && key.replaced_by == usual.replaced_by
        };
        self.keys()
            .iter()
            .filter(alike)
            .find(|key| section_of(turn, key).is_some())
            .or(Some(usual))
    }
}

fn section_of<'a>(turn: &'a Turn, key: &Key) -> Option<&'a Section> {
    let made = turn.leaves().filter(|leaf| {
        leaf.template()
            .is_some_and(|template| template.key == key.name)
    });
    made.min_by_key(|leaf| !leaf.is_sent()).map(|leaf| &**leaf)
}

fn left_out(section: &Section) -> String {
    let reason = section
        .reason
        .as_ref()
        .map_or("no reason recorded", |reason| &reason.value);
    format!("`{}` is left out of this turn: {reason}", section.id)
}
