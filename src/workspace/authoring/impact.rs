//! Which bots an edit reaches, and what hides it from the others.

use std::fmt;

use super::Target;
use crate::model::{Name, words};
use crate::workspace::formats::{Pipeline, Producer};
use crate::workspace::{Bot, Key, Workspace};

words!(
    /// What keeps a text from a bot.
    HiddenBy, "layer" {
        Override = "its own override",
        SystemPrompt = "its system.md",
        AdvancedMode = "advanced mode",
    }
);

/// `Display` gives it as "reaches a, b; hidden from c (its own override)".
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Reach {
    pub reaches: Vec<Name>,
    pub hidden: Vec<(Name, HiddenBy)>,
    /// Bots that would get the text in another mode or with other settings.
    pub unused: Vec<Name>,
    /// Other paths that are the same file. Their bots are among those reached.
    pub linked: Vec<String>,
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.reaches.is_empty() {
            f.write_str("reaches no bot")?;
        } else {
            write!(f, "reaches {}", self.reaches.join(", "))?;
        }
        if !self.hidden.is_empty() {
            let hidden: Vec<_> = self
                .hidden
                .iter()
                .map(|(bot, hidden_by)| format!("{bot} ({hidden_by})"))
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
    pub hidden: Vec<(Name, HiddenBy)>,
}

/// What an edit of one target reaches, what it does to a turn, and what is wrong with its text.
#[derive(Clone, Copy)]
pub struct Impact<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) target: &'a Target,
}

#[doc(hidden)]
impl Workspace {
    pub fn impact<'a>(&'a self, target: &'a Target) -> Impact<'a> {
        Impact {
            workspace: self,
            target,
        }
    }
}

impl Impact<'_> {
    pub fn reach(&self) -> Reach {
        let mut reach = self.own_reach();
        let path = self.target.path();
        for linked in self.workspace.files.linked_with(&path) {
            reach.reaches.extend(
                self.workspace
                    .impact(&Target::at(linked))
                    .own_reach()
                    .reaches,
            );
            reach.linked.push(linked.to_owned());
        }
        reach.reaches.sort();
        reach.reaches.dedup();
        reach.hidden.retain(|(bot, _)| !reach.reaches.contains(bot));
        reach
    }

    fn own_reach(&self) -> Reach {
        let Impact { workspace, target } = *self;
        let mut reach = Reach::default();
        for bot in workspace
            .bots()
            .iter()
            .filter(|bot| target.bot().is_none_or(|own| own == &*bot.id))
        {
            match self.hidden_by(&bot.id) {
                Some(hidden_by) => reach.hidden.push((bot.id.clone(), hidden_by)),
                None if self.is_used_by(bot) => reach.reaches.push(bot.id.clone()),
                None => reach.unused.push(bot.id.clone()),
            }
        }
        reach
    }

    pub(super) fn hidden_by(&self, bot: &str) -> Option<HiddenBy> {
        let Impact { workspace, target } = *self;
        if let Target::Persona { .. } = target {
            return workspace
                .bot(bot)
                .ok()?
                .advanced
                .then_some(HiddenBy::AdvancedMode);
        }
        let key = target.overridden_key()?;
        match workspace
            .winner(workspace.key(key).ok()?, Some(bot))
            .target?
        {
            Target::System { .. } => Some(HiddenBy::SystemPrompt),
            // Until advanced.md is written, advanced mode shows the standard prompt.
            advanced @ Target::Advanced { .. } if workspace.has(&advanced) => {
                Some(HiddenBy::AdvancedMode)
            }
            _ if target.bot().is_none() && workspace.has(&workspace.layer(key, Some(bot))) => {
                Some(HiddenBy::Override)
            }
            _ => None,
        }
    }

    /// The bot's own mode, the modes that its scenarios choose, and the internal calls.
    fn pipelines_of(&self, bot: &Bot) -> Vec<&Pipeline> {
        let workspace = self.workspace;
        let own = workspace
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
        workspace
            .settings()
            .pipelines
            .iter()
            .filter(is_used)
            .collect()
    }

    /// Whether the bot, as it is set up, has a use for the text.
    pub fn is_used_by(&self, bot: &Bot) -> bool {
        let Impact { workspace, target } = *self;
        let uses = |key: &str| {
            let other_reasoning =
                matches!(key, "planning" | "adaptive") && bot.reasoning.as_deref() != Some(key);
            !other_reasoning
                && self
                    .pipelines_of(bot)
                    .iter()
                    .any(|pipeline| pipeline.uses(key))
        };
        match target {
            Target::Persona { .. } => uses(Key::PERSONA),
            Target::Advanced { .. } if !bot.advanced => false,
            Target::Scenario { name } => workspace
                .scenario(name)
                .is_ok_and(|found| found.bot.as_ref().is_none_or(|own| *own == bot.id)),
            Target::File { path } => {
                match workspace.skills().iter().find(|skill| skill.path == *path) {
                    Some(skill) => bot.lists(&skill.name).unwrap_or_else(|| {
                        let mut pipelines = self.pipelines_of(bot).into_iter();
                        pipelines.any(|pipeline| pipeline.has(Producer::RoutedSkills))
                    }),
                    None => !path.starts_with("bots/") || *path == bot.path(),
                }
            }
            _ => match workspace.key_of(target) {
                Some(key) => uses(&key.name),
                None => workspace.files.included.contains(&target.path()),
            },
        }
    }
}

impl Shadowed {
    pub fn all(workspace: &Workspace) -> Vec<Shadowed> {
        let overrides = workspace
            .paths()
            .filter(|path| !workspace.files.included.contains(*path))
            .map(Target::at)
            .filter(|target| target.overridden_key().is_some());
        let shadowed = overrides.filter_map(|target| {
            let Reach {
                reaches,
                hidden,
                unused,
                ..
            } = workspace.impact(&target).reach();
            let wants_it = |(bot, _): &(Name, HiddenBy)| {
                workspace
                    .bot(bot)
                    .is_ok_and(|bot| workspace.impact(&target).is_used_by(bot))
            };
            let is_lost = !hidden.is_empty()
                && reaches.is_empty()
                && (unused.is_empty() || hidden.iter().any(wants_it));
            is_lost.then_some(Shadowed { target, hidden })
        });
        shadowed.collect()
    }
}
