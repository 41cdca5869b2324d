//! The signs beside a turn or a section.

use crate::ui::theme::Tone;

/// Ordered by importance. Where not all fit, the later variants are shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Badge {
    Person,
    /// A finding that is only a note.
    Remark,
    Change,
    Compaction,
    ToolError,
    Note,
    Finding,
    Failure,
    Cause,
}

impl Badge {
    pub const MEANINGS: [(Badge, &str); 9] = [
        (Badge::Person, "the person said something"),
        (
            Badge::Remark,
            "not in red: a finding that is often intended",
        ),
        (Badge::Change, "instructions, tools or the model changed"),
        (Badge::Compaction, "history was compacted or cut"),
        (Badge::ToolError, "a tool returned an error"),
        (Badge::Note, "the turn has a note"),
        (Badge::Finding, "a finding starts here"),
        (Badge::Failure, "the call to the model failed"),
        (Badge::Cause, "blame found a cause in this section"),
    ];

    pub fn look(self) -> (&'static str, Tone) {
        match self {
            Badge::Person => ("◆", Tone::User),
            Badge::Remark => ("!", Tone::Dim),
            Badge::Change => ("Δ", Tone::Changed),
            Badge::Compaction => ("▼", Tone::Changed),
            Badge::ToolError => ("⊘", Tone::Error),
            Badge::Note => ("*", Tone::Accent),
            Badge::Finding => ("!", Tone::Error),
            Badge::Failure => ("✗", Tone::Error),
            Badge::Cause => ("●", Tone::Error),
        }
    }
}

/// The badges that a turn has from the start, and keeps.
#[derive(Clone, Copy, Default)]
pub(super) struct BadgeSet(u16);

impl BadgeSet {
    pub fn set(&mut self, badge: Badge, applies: bool) {
        self.0 |= u16::from(applies) << badge as u8;
    }

    pub fn has(self, badge: Badge) -> bool {
        self.0 & (1 << badge as u8) != 0
    }

    /// The greatest first.
    pub fn iter(self) -> impl Iterator<Item = Badge> {
        let all = Badge::MEANINGS.into_iter().rev().map(|(badge, _)| badge);
        all.filter(move |badge| self.has(*badge))
    }
}
