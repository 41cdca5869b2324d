//! What an edit does to the turn on screen, or why it does nothing.

use super::Target;
use crate::model::{Section, Turn};
use crate::workspace::{Assembly, Key, Workspace};

/// What an edit does to an assembled turn, besides changing its own text.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Effect {
    /// A sentence for each section that was sent and no longer is.
    pub left: Vec<String>,
    /// Why the turn stays as it was, if it does.
    pub none: Option<String>,
}

#[doc(hidden)]
impl Workspace {
    /// Compares the turn from `before` an edit of `target` with the one that this workspace, which has
    /// the edit, assembled.
    pub fn effect(&self, target: &Target, before: &Turn, after: &Assembly) -> Effect {
        let path = target.path();
        let mut effect = Effect {
            left: Vec::new(),
            none: self.no_effect(target, after),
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
        let is_used = section.template()?.uses(field.as_str());
        (!is_used).then(|| format!("{} has no [{}]", section.source.value, field.as_str()))
    }

    /// Why editing `target` would not change the replay of this recorded turn. `None` if it would.
    pub fn no_effect_on_replay(&self, target: &Target, turn: &Turn) -> Option<String> {
        let path = target.path();
        let mut jinja = turn
            .templated()
            .filter_map(|(_, template)| template.jinja.as_ref());
        if jinja.any(|used| used.includes.contains_key(&path)) {
            return None;
        }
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
        if let Some(owner) = target.bot()
            && let Some(recorded) = &turn.bot
            && bot != Some(owner)
        {
            return Some(format!(
                "it belongs to {owner}, and this turn is for {recorded}"
            ));
        }
        let bot = self.bot(bot?).ok()?;
        if matches!(target, Target::Advanced { .. }) && !bot.advanced {
            return Some(format!("advanced mode is off for {}", bot.id));
        }
        let hidden_by = self.hidden_by(target, &bot.id)?;
        let source = self
            .winner(self.key_behind(target, turn)?, Some(&bot.id))
            .source();
        Some(format!("{} hides it behind {hidden_by}: {source}", bot.id))
    }

    /// The key through which a target's text would get into this turn.
    fn key_behind(&self, target: &Target, turn: &Turn) -> Option<&Key> {
        let usual = match target {
            Target::Persona { .. } => self.key(Key::PERSONA).ok()?,
            _ => self.key_of(target)?,
        };
        if !matches!(target, Target::System { .. }) {
            return Some(usual);
        }
        // system.md replaces the base of whichever mode the turn is in.
        let is_replaced =
            |key: &&Key| key.replaced_by == usual.replaced_by && section_of(turn, key).is_some();
        Some(self.keys().iter().find(is_replaced).unwrap_or(usual))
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
