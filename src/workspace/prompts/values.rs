//! What variables hold, for one bot in one scenario.

use std::borrow::Cow;

use rustc_hash::FxHashSet;
use sha2::{Digest, Sha256};
use toml::{Table, Value};

use super::{CONTEXT_PREFIX, Filling, REQUEST_PREFIX};
use crate::model::{Name, Role, Trust, Values, Variable};
use crate::workspace::formats::{Memory, OwnFile};
use crate::workspace::{Bot, ChatMessage, Part, PersonaField, Scenario, Workspace};

pub const SUFFIX: &str = "xmlSuffix";
const SUFFIX_BYTES: usize = 8;

/// Whether a variable's value is the same in all of a bot's conversations.
pub fn comes_from_bot(variable: &str) -> bool {
    matches!(variable, "bot_name" | "bot_description" | SUFFIX)
        || PersonaField::named(variable).is_some()
}

#[doc(hidden)]
impl Workspace {
    /// The suffix of a bot's context tags: a hash of the salt and the bot's id.
    pub fn suffix(&self, bot: &str) -> String {
        let hash = Sha256::digest(format!(
            "{}\0{bot}",
            self.settings().salt().unwrap_or_default()
        ));
        hash[..SUFFIX_BYTES]
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }

    /// The scenario's memories, then the workspace's.
    pub(in crate::workspace) fn memories_of(
        &self,
        bot: &Bot,
        scenario: &Scenario,
    ) -> Vec<Cow<'_, Memory>> {
        let mut given = scenario.memories.clone();
        for (index, memory) in given.iter_mut().enumerate() {
            memory.path = scenario.source();
            if memory.id.is_empty() {
                memory.id = format!("memories/{}", index + 1).into();
            }
        }
        let ids: FxHashSet<_> = given.iter().map(|memory| memory.id.clone()).collect();
        let stored = self.content.memories.iter();
        let stored = stored.filter(|memory| !ids.contains(&memory.id));
        let all = given
            .into_iter()
            .map(Cow::Owned)
            .chain(stored.map(Cow::Borrowed));
        all.filter(|memory| self.remembers(bot, memory)).collect()
    }

    pub(crate) fn remembers(&self, bot: &Bot, memory: &Memory) -> bool {
        let is_its_own = |owner: &Name| self.names_bot(Some(owner), &bot.id);
        memory.bot.as_ref().is_none_or(is_its_own)
    }
}

impl Filling<'_> {
    /// Every value that a template of this key can use, by the name that a trace records it under.
    pub(in crate::workspace) fn values(&self) -> Values {
        let Filling {
            workspace,
            key,
            bot,
            scenario,
        } = *self;
        let context = flatten(&scenario.context, "", None);
        let mut values = Values::new();
        for (name, value) in &context {
            let is_taken = key.variables.contains(name) || name.starts_with(CONTEXT_PREFIX);
            values.insert(
                format!("{}{name}", if is_taken { CONTEXT_PREFIX } else { "" }),
                value.clone(),
            );
        }
        // A request can lower the trust of its values, but never raise it.
        for (name, mut value) in flatten(&scenario.request, REQUEST_PREFIX, Some(Trust::User)) {
            value.trust = value.trust.max(Some(Trust::User));
            values.insert(name, value);
        }
        for name in &key.variables {
            let given = context.iter().find(|(given, _)| given == name);
            let value = bot
                .values()
                .remove(name)
                .or_else(|| given.map(|(_, value)| value.clone()))
                .or_else(|| self.derived_value(name));
            if let Some(value) = value {
                values.insert(name.clone(), value);
            }
        }
        if key.replaced_by == Some(OwnFile::Advanced) || key.default.contains(SUFFIX) {
            values.insert(SUFFIX.to_owned(), plain(&workspace.suffix(&bot.id)));
        }
        values
    }

    /// The value of a variable that is worked out from the scenario or the memories.
    fn derived_value(&self, name: &str) -> Option<Variable> {
        let Filling {
            workspace,
            bot,
            scenario,
            ..
        } = *self;
        match name {
            "task" => Some(Variable {
                trust: Some(Trust::User),
                ..plain(&scenario.task)
            }),
            "conversation" | "conversation_text" => Some(transcript(&scenario.messages)),
            "current_section" => {
                let memories = workspace.memories_of(bot, scenario);
                let lines: Vec<_> = memories.iter().map(|memory| memory.text.trim()).collect();
                let trust = memories.iter().map(|memory| memory.trust).max();
                Some(Variable {
                    trust,
                    ..plain(&lines.join("\n"))
                })
            }
            _ => None,
        }
    }
}

impl Bot {
    /// The variables that its `bot.toml` gives.
    pub fn values(&self) -> Values {
        let fields =
            PersonaField::ALL.map(|field| (field.as_str(), field.of(self).trim_end_matches('\n')));
        let all = [
            ("bot_name", self.name()),
            ("bot_description", &self.description),
        ]
        .into_iter()
        .chain(fields);
        all.map(|(name, value)| (name.to_owned(), plain(value)))
            .collect()
    }
}

fn plain(text: &str) -> Variable {
    Variable {
        value: text.into(),
        trust: None,
    }
}

/// Messages as lines of text, trusted as little as the least trusted of them.
pub fn transcript(messages: &[ChatMessage]) -> Variable {
    let mut lines = Vec::new();
    for message in messages {
        let speaker = match &message.name {
            Some(name) => format!("{} {name}", message.role),
            None => message.role.to_string(),
        };
        for part in message.all_parts() {
            lines.push(match part {
                Part::Text(text) => format!("{speaker}: {text}"),
                Part::Image { .. } => format!("{speaker}: [an image]"),
            });
        }
        for call in &message.tool_calls {
            lines.push(format!(
                "{} calls {}: {}",
                Role::Assistant,
                call.name,
                call.arguments
            ));
        }
    }
    Variable {
        trust: messages
            .iter()
            .map(|message| message.role.usual_trust())
            .max(),
        ..plain(&lines.join("\n"))
    }
}

/// `{ value = …, trust = … }` is one value, with its trust. An unknown word for that means untrusted.
pub fn with_own_trust(table: &Value) -> Option<(&Value, Trust)> {
    let trust = table.get("trust")?.as_str()?.parse();
    Some((table.get("value")?, trust.unwrap_or(Trust::Untrusted)))
}

/// A table's values under dotted names.
pub fn flatten(table: &Table, prefix: &str, trust: Option<Trust>) -> Vec<(String, Variable)> {
    let mut values = Vec::new();
    for (name, value) in table {
        let name = format!("{prefix}{name}");
        if let Some((inner, own_trust)) = with_own_trust(value) {
            values.push((name, spelt(inner, Some(own_trust))));
        } else if let Value::Table(inner) = value {
            values.extend(flatten(inner, &format!("{name}."), trust));
        } else {
            values.push((name, spelt(value, trust)));
        }
    }
    values
}

fn spelt(value: &Value, trust: Option<Trust>) -> Variable {
    Variable {
        value: spell(value).into(),
        trust: trust.max(least_trust_within(value)),
    }
}

/// The least that any value inside says of its own trust.
fn least_trust_within(value: &Value) -> Option<Trust> {
    let items = value.as_array().into_iter().flatten();
    let fields = value.as_table().into_iter().flat_map(Table::values);
    let own = with_own_trust(value).map(|(_, trust)| trust);
    own.max(items.chain(fields).filter_map(least_trust_within).max())
}

fn spell(value: &Value) -> String {
    if let Some((inner, _)) = with_own_trust(value) {
        return spell(inner);
    }
    match value {
        Value::String(text) => text.clone(),
        Value::Datetime(time) => time.to_string(),
        Value::Array(items) => items.iter().map(spell).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
