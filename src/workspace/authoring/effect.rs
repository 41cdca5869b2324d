//! What an edit does to the turn on screen, or why it does nothing.

use super::{Impact, Target};
use crate::model::{Section, Turn};
use crate::workspace::{Assembly, Key};

/// What an edit does to an assembled turn, besides changing its own text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Effect {
    /// A sentence for each section that was sent and no longer is.
    pub left: Vec<String>,
    /// Why the turn stays as it was, if it does.
    pub none: Option<String>,
}

impl Impact<'_> {
    /// Compares the turn from `before` the edit with the one that the workspace, which has
    /// the edit, assembled.
    pub fn effect(&self, before: &Turn, after: &Assembly) -> Effect {
        let path = self.target.path();
        let mut effect = Effect {
            left: Vec::new(),
            none: self.no_effect(after),
        };
        for was in before.sent_leaves() {
            if let Some(now) = after.turn.find(&was.id)
                && !now.is_sent()
            {
                effect
                    .left
                    .push(format!("{} is now left out: {}", now.id, reason(now)));
                // Taking its own section out of the turn is an effect too.
                if now.source.value.is_file(&path) {
                    effect.none = None;
                }
            }
        }
        effect
    }

    /// Why the edit would not change this assembled turn. `None` if it would.
    pub fn no_effect(&self, assembly: &Assembly) -> Option<String> {
        let Impact { workspace, target } = *self;
        let turn = &assembly.turn;
        if let Some(why) = self.not_for(turn) {
            return Some(why);
        }
        let Some(key) = self.key_behind(turn) else {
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
        let Some(section) = turn.made_from(&key.name) else {
            let users = workspace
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
        let is_used = section.template()?.uses(field.as_str());
        (!is_used).then(|| format!("{} has no [{}]", section.source.value, field.as_str()))
    }

    /// Why the edit would not change the replay of this recorded turn. `None` if it would.
    pub fn no_effect_on_replay(&self, turn: &Turn) -> Option<String> {
        let path = self.target.path();
        let mut jinja = turn
            .templated()
            .filter_map(|(_, template)| template.jinja.as_ref());
        if jinja.any(|used| used.includes.contains_key(&path)) {
            return None;
        }
        if !self.target.is_override() {
            return Some(
                "replay fills in templates only; everything else stays as it was recorded"
                    .to_owned(),
            );
        }
        self.not_for(turn).or_else(|| {
            match self
                .key_behind(turn)
                .and_then(|key| turn.made_from(&key.name))
            {
                None => Some("no section of this turn was made from it".to_owned()),
                Some(section) => (!section.is_sent()).then(|| left_out(section)),
            }
        })
    }

    /// Why the turn's bot never gets the target's text.
    fn not_for(&self, turn: &Turn) -> Option<String> {
        let Impact { workspace, target } = *self;
        let bot = turn
            .bot
            .as_deref()
            .and_then(|bot| workspace.recorded_bot(bot));
        if let Some(owner) = target.bot()
            && let Some(recorded) = &turn.bot
            && bot != Some(owner)
        {
            return Some(format!(
                "it belongs to {owner}, and this turn is for {recorded}"
            ));
        }
        let bot = workspace.bot(bot?).ok()?;
        if matches!(target, Target::Advanced { .. }) && !bot.advanced {
            return Some(format!("advanced mode is off for {}", bot.id));
        }
        let hidden_by = self.hidden_by(&bot.id)?;
        let source = workspace
            .winner(self.key_behind(turn)?, Some(&bot.id))
            .source();
        Some(format!("{} hides it behind {hidden_by}: {source}", bot.id))
    }

    /// The key through which a target's text would get into this turn.
    fn key_behind(&self, turn: &Turn) -> Option<&Key> {
        let Impact { workspace, target } = *self;
        let usual = match target {
            Target::Persona { .. } => workspace.key(Key::PERSONA).ok()?,
            _ => workspace.key_of(target)?,
        };
        if !matches!(target, Target::System { .. }) {
            return Some(usual);
        }
        // system.md replaces the base of whichever mode the turn is in.
        let is_replaced = |key: &&Key| {
            key.replaced_by == usual.replaced_by && turn.made_from(&key.name).is_some()
        };
        Some(workspace.keys().iter().find(is_replaced).unwrap_or(usual))
    }
}

fn left_out(section: &Section) -> String {
    format!(
        "`{}` is left out of this turn: {}",
        section.id,
        reason(section)
    )
}

fn reason(section: &Section) -> &str {
    match &section.reason {
        Some(reason) => &reason.value,
        None => "no reason recorded",
    }
}
