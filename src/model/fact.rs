//! The small closed vocabularies of the trace format, and how sure we are of a value.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// An enum whose variants are words, read in any letter case.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$inner:meta])* $variant:ident = $word:literal,)+ }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
        pub enum $name { $($(#[$inner])* $variant,)+ }

        impl $name {
            pub const ALL: &[$name] = &[$($name::$variant),+];

            pub fn as_str(self) -> &'static str {
                match self { $($name::$variant => $word,)+ }
            }
        }

        impl FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                let found = Self::ALL.iter().find(|v| v.as_str().eq_ignore_ascii_case(word.trim()));
                found.copied().ok_or_else(|| {
                    format!("unknown {} `{word}`; use one of: {}", $what, [$($word),+].join(", "))
                })
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    };
}

words!(
    /// Whose voice the model hears the text in.
    Role, "role" {
        #[default]
        System = "system",
        Developer = "developer",
        User = "user",
        Assistant = "assistant",
        Tool = "tool",
    }
);

words!(
    /// How far the text's author is trusted, most trusted first.
    Trust, "trust" {
        Trusted = "trusted",
        User = "user",
        Contextual = "contextual",
        Untrusted = "untrusted",
        #[default]
        Unknown = "unknown",
    }
);

words!(
    /// Whether the text reached the model.
    Status, "status" {
        #[default]
        Sent = "sent",
        Truncated = "truncated",
        Dropped = "dropped",
        /// Recorded as sent, but not in the request.
        Missing = "missing",
        /// In the request, but the provider kept it from the model.
        Unread = "unread",
        /// In the request or the response, but no part of the prompt or the reply.
        Setting = "setting",
    }
);

words!(
    /// How long the text stays the same, longest first.
    Lifetime, "lifetime" {
        LongLived = "long-lived",
        Task = "task",
        Dynamic = "dynamic",
        #[default]
        Turn = "turn",
    }
);

words!(
    /// Where a template's text is defined. Later layers win.
    Layer, "layer" {
        #[default]
        Default = "default",
        Workspace = "workspace",
        Bot = "bot",
    }
);

words!(
    /// The parts of a request that the model reads.
    Area, "area" {
        #[default]
        System = "system",
        Tools = "tools",
        /// The output schema. It is one leaf, and no group.
        Schema = "schema",
        Messages = "messages",
    }
);

impl Area {
    /// All but the history.
    pub const STANDING: [Area; 3] = [Area::System, Area::Tools, Area::Schema];
    /// The order in which providers read a request when they look for a cached prefix. Where an
    /// output schema stands is one of each provider's rules.
    pub const CACHE_ORDER: [Area; 3] = [Area::Tools, Area::System, Area::Messages];
}

words!(
    /// How a fact is known.
    Basis, "basis" {
        Recorded = "recorded",
        Matched = "matched",
        #[default]
        Inferred = "inferred",
    }
);

impl Role {
    /// Whether models treat this role as instructions.
    pub fn instructs(self) -> bool {
        matches!(self, Role::System | Role::Developer)
    }

    /// The trust that text has only because it sits in this role.
    pub fn usual_trust(self) -> Trust {
        match self {
            Role::System | Role::Developer => Trust::Trusted,
            Role::User => Trust::User,
            Role::Assistant => Trust::Contextual,
            Role::Tool => Trust::Untrusted,
        }
    }
}

impl Status {
    pub fn reached_model(self) -> bool {
        matches!(self, Status::Sent | Status::Truncated)
    }
}

/// A value with its basis, so that a guess never looks like a record.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Default)]
pub struct Fact<T> {
    pub value: T,
    pub basis: Basis,
}

impl<T> Fact<T> {
    pub fn recorded(value: impl Into<T>) -> Fact<T> {
        Fact {
            value: value.into(),
            basis: Basis::Recorded,
        }
    }

    pub fn matched(value: impl Into<T>) -> Fact<T> {
        Fact {
            value: value.into(),
            basis: Basis::Matched,
        }
    }

    pub fn inferred(value: impl Into<T>) -> Fact<T> {
        Fact {
            value: value.into(),
            basis: Basis::Inferred,
        }
    }

    /// Takes a better-founded value, unless this one was recorded.
    pub fn correct(&mut self, better: Fact<T>) {
        if self.basis != Basis::Recorded {
            *self = better;
        }
    }
}
