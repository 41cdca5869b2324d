//! What a section is for.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Name;

macro_rules! kinds {
    ($($(#[$doc:meta])* $variant:ident = $word:literal,)+) => {
        /// The kinds that promptscope gives, or treats in a way of their own. A trace or a pipeline
        /// may name any other.
        #[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
        pub enum SectionKind {
            $($(#[$doc])* $variant,)+
            /// Never one of the words above, as long as it is made with `from`.
            Other(Name),
        }

        impl SectionKind {
            pub fn as_str(&self) -> &str {
                match self {
                    $(SectionKind::$variant => $word,)+
                    SectionKind::Other(word) => word,
                }
            }
        }

        impl From<&str> for SectionKind {
            fn from(word: &str) -> SectionKind {
                match word {
                    $($word => SectionKind::$variant,)+
                    _ => SectionKind::Other(word.into()),
                }
            }
        }
    };
}

kinds! {
    #[default]
    Instructions = "instructions",
    Tools = "tools",
    /// Some recorders call one tool's definition so.
    Tool = "tool",
    Schema = "schema",
    Messages = "messages",
    Message = "message",
    Group = "group",
    /// A field of the request that its API does not have.
    Field = "field",
    /// Text of the request that no recorded section claims.
    Unattributed = "unattributed",
    Settings = "settings",

    Policy = "policy",
    Permission = "permission",
    Task = "task",
    Constraints = "constraints",
    Skill = "skill",
    Memory = "memory",
    Preference = "preference",
    State = "state",
    Context = "context",

    /// The tokens that the API adds around the text.
    Framing = "framing",
    /// The tokens that the provider reported beyond our count.
    Remainder = "remainder",
    /// The tokens of what the log leaves out.
    Unrecorded = "unrecorded",
    /// The three above, gathered in one row.
    Overhead = "overhead",
}

impl SectionKind {
    pub fn is_about_tools(&self) -> bool {
        matches!(self, SectionKind::Tools | SectionKind::Tool)
    }
}

impl fmt::Display for SectionKind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl Serialize for SectionKind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl<'de> Deserialize<'de> for SectionKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(String::deserialize(deserializer)?.as_str().into())
    }
}
