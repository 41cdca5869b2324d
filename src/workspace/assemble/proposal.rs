//! A section that a step of the pipeline proposes. Conflicts and the budget decide whether it is sent.

use super::Assembler;
use crate::model::{
    Area, Lifetime, Name, RecordedSection, Role, SectionId, SectionKind, Status, Trust,
};
use crate::template::Unresolved;
use crate::workspace::formats::Step;
use crate::workspace::{ToolCall, ToolSpec};

#[derive(Debug, Clone, Default)]
pub struct Proposal {
    pub section: RecordedSection,
    /// The id and source of the group that it is shown in.
    pub group: Option<(Name, Name)>,
    pub payload: Payload,
    pub topic: Option<String>,
    pub unresolved: Vec<Unresolved>,
    /// Never dropped to fit the budget.
    pub pinned: bool,
    /// May lose its last lines to fit the budget.
    pub cuttable: bool,
    /// Set on the messages. Those with the same number are kept or dropped together.
    pub exchange: Option<usize>,
}

/// What a proposal becomes in the request.
#[derive(Debug, Clone, Default)]
pub enum Payload {
    /// Text in the system prompt or in a message.
    #[default]
    Text,
    /// A heading over this many following proposals. It is sent only if one of them is.
    Heading(usize),
    /// Its text is a heading, under which the offered tools and these other lines are listed.
    ToolSummary(Vec<String>),
    /// A definition, and the ids of the skills that it is offered for.
    Tool(ToolSpec, Vec<Name>),
    /// Text that follows another part of its message.
    MoreText,
    Image {
        url: String,
        detail: Option<String>,
        /// Whether its message has text, or another image, before it.
        follows: bool,
    },
    Call(ToolCall),
    Result {
        call: String,
    },
}

impl Proposal {
    pub fn new(
        id: &str,
        kind: &str,
        source: &str,
        trust: Trust,
        reason: &str,
        text: &str,
    ) -> Proposal {
        let section = RecordedSection {
            id: id.into(),
            kind: Some(kind.into()),
            source: Some(source.into()),
            trust: Some(trust),
            reason: Some(reason.into()),
            text: Some(text.into()),
            ..RecordedSection::default()
        };
        Proposal {
            section,
            ..Proposal::default()
        }
    }

    /// Applies the step's settings. Its kind and lifetime win, it can only lower the trust, and its
    /// role is the default.
    pub fn under(mut self, step: &Step, lifetime: Lifetime) -> Proposal {
        self.section.kind = step
            .kind
            .as_deref()
            .map(SectionKind::from)
            .or(self.section.kind);
        self.section.trust = step.trust.max(self.section.trust);
        self.section.lifetime = step.lifetime.or(Some(lifetime));
        self.section.role = self.section.role.or(Some(step.role));
        self
    }

    pub fn text(&self) -> &str {
        self.section.text.as_deref().unwrap_or_default()
    }

    pub fn kind(&self) -> &str {
        self.section.kind.as_ref().map_or("", SectionKind::as_str)
    }

    pub fn role(&self) -> Role {
        self.section.role.unwrap_or_default()
    }

    pub fn is_sent(&self) -> bool {
        self.section.status.unwrap_or_default().reached_model()
    }

    pub fn reject(&mut self, reason: &str) {
        self.section.status = Some(Status::Dropped);
        self.section.reason = Some(reason.into());
    }

    /// Gives untrusted text to a user message, and says why.
    pub fn demote(&mut self) {
        let reason = self.section.reason.as_deref().unwrap_or_default();
        self.section.reason =
            Some(format!("{reason}; untrusted, so not in the system role").into());
        self.section.role = Some(Role::User);
    }

    /// Dropped for this reason, if there is one.
    pub fn unless(mut self, reason: Option<String>) -> Proposal {
        if let Some(reason) = reason {
            self.reject(&reason);
        }
        self
    }
}

/// The id of a section among the tools or the messages.
pub fn id_in(area: Area, name: &str) -> SectionId {
    format!("{}/{name}", area.as_str()).into()
}

/// `proposals` after a heading that is sent only with them.
pub fn headed(id: &str, heading: Option<&str>, proposals: Vec<Proposal>) -> Vec<Proposal> {
    let (Some(heading), Some(first)) = (heading, proposals.first()) else {
        return proposals;
    };
    let mut head = Proposal::new(
        id,
        "heading",
        "mode",
        Trust::Trusted,
        "heads what follows",
        heading,
    );
    head.section.role = first.section.role;
    head.section.lifetime = first.section.lifetime;
    head.payload = Payload::Heading(proposals.len());
    [head].into_iter().chain(proposals).collect()
}

impl Assembler<'_> {
    pub(super) fn add_group(
        &mut self,
        id: &str,
        source: &str,
        heading: Option<&str>,
        proposals: Vec<Proposal>,
    ) {
        let proposals = headed(&format!("{id}/heading"), heading, proposals).into_iter();
        self.proposals.extend(proposals.map(|proposal| Proposal {
            group: Some((id.into(), source.into())),
            ..proposal
        }));
    }
}
