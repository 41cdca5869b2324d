//! Sections as the trace format writes them. The assembler makes these and the importer reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Value, json};

use super::{Layer, Lifetime, Name, Role, SectionKind, Status, Text, Trust};

/// The newest trace format that this build reads, and the one it writes.
pub const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RecordedSection {
    pub id: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<SectionKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<Role>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trust: Option<Trust>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<Status>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lifetime: Option<Lifetime>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub original: Option<Text>,
    #[serde(
        default,
        deserialize_with = "null_as_empty",
        skip_serializing_if = "Vec::is_empty"
    )]
    pub children: Vec<RecordedSection>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<TemplateUse>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub priority: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub score: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub version: Value,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub meta: Value,
}

/// The template that a section was rendered from.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TemplateUse {
    #[serde(default, deserialize_with = "null_as_empty")]
    pub key: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<Layer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<Text>,
    #[serde(default, deserialize_with = "null_as_empty")]
    pub variables: Values,
    /// Set if `text` is Jinja.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jinja: Option<Arc<JinjaUse>>,
}

/// What it takes to render a Jinja template again, and who wrote each part of the result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct JinjaUse {
    pub file: String,
    /// The other files that it used, by path.
    pub includes: BTreeMap<String, Text>,
    /// With their types, which `variables` does not keep.
    pub values: Value,
    /// The values that it asked for, each as the names that lead to it.
    pub read: BTreeSet<Vec<String>>,
    /// In order. Together they are the section's text, without white space at its ends.
    pub parts: Vec<Written>,
}

/// Bytes that one line of a file wrote, itself or through an expression.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Written {
    pub bytes: usize,
    pub file: Name,
    pub line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expression: Option<Name>,
}

/// Variables by name.
pub type Values = BTreeMap<String, Variable>;

/// A variable's value. Written as a bare string unless its trust is known.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Variable {
    pub value: Text,
    pub trust: Option<Trust>,
}

impl Serialize for Variable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.trust {
            Some(trust) => json!({"value": self.value, "trust": trust}).serialize(serializer),
            None => self.value.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Variable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Variable, D::Error> {
        let written = Value::deserialize(deserializer)?;
        let value = match written.get("value").unwrap_or(&written) {
            Value::String(text) => text.as_str().into(),
            other => other.to_string().into(),
        };
        let trust = Option::deserialize(&written["trust"]).map_err(serde::de::Error::custom)?;
        Ok(Variable { value, trust })
    }
}

/// Serialisers of typed records write `null` for whatever is not set.
fn null_as_empty<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
