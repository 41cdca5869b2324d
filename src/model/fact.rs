//! The small closed vocabularies of the trace format, and how sure we are of a value.

use super::words;

words!(
    /// Whose voice the model hears the text in.
    #[derive(Default)]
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
    #[derive(Default)]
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
    #[derive(Default)]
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
    #[derive(Default)]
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
    #[derive(Default)]
    Layer, "layer" {
        #[default]
        Default = "default",
        Workspace = "workspace",
        Bot = "bot",
    }
);

words!(
    /// The parts of a request that the model reads.
    #[derive(Default)]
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
    #[derive(Default)]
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
