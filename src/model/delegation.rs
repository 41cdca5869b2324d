//! A conversation that a model started, by calling a tool.

use super::{Name, Part, Role, Section, Text, ThreadId, TurnId};

/// What the turns of a subagent's conversation share.
#[derive(Debug, Default)]
pub struct Delegation {
    /// `None` if the log says that this is a subagent, and does not hold the call.
    pub call: Option<StartingCall>,
    /// The application wrote words of its own around the model's.
    pub is_wrapped: bool,
    /// Fingerprints of the user's texts in a history that the subagent took over.
    pub inherited: Vec<u64>,
}

/// The tool call that started a subagent.
#[derive(Debug)]
pub struct StartingCall {
    /// The turn whose reply makes it.
    pub turn: TurnId,
    pub thread: ThreadId,
    pub tool: Name,
    /// Empty if the log gives it none.
    pub id: Name,
    pub arguments: Text,
}

impl Delegation {
    /// Whether the leaf stands in the user's role, and is what the calling agent asks for.
    pub fn is_brief(&self, leaf: &Section) -> bool {
        leaf.role == Role::User && leaf.part.as_ref().is_some_and(|part| self.briefs_in(part))
    }

    fn briefs_in(&self, part: &Part) -> bool {
        part.typed().is_some() && !self.inherited.contains(&part.text.fingerprint())
    }
}

impl StartingCall {
    pub fn is(&self, leaf: &Section) -> bool {
        let id = leaf.call_id().map_or("", |id| &**id);
        leaf.is_tool_call() && id == &*self.id && *leaf.block() == self.arguments
    }
}
