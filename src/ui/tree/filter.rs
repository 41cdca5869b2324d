//! Which sections the tree shows, and the menu that chooses it.

use crate::model::{Section, Status, Trust, Turn};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{List, MenuEntry};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum SectionFilter {
    #[default]
    All,
    Trust(Trust),
    Status(Status),
    /// New messages and the reply.
    New,
}

impl SectionFilter {
    /// What the tree's title says of it.
    pub(super) fn describe(self) -> Option<String> {
        match self {
            SectionFilter::All => None,
            SectionFilter::Trust(trust) => Some(format!("{trust} only")),
            SectionFilter::Status(status) => Some(format!("{status} only")),
            SectionFilter::New => Some("new messages only".into()),
        }
    }

    /// Whether the leaf has the trust or the status that is asked for, if one is.
    pub(super) fn fits(self, leaf: &Section) -> bool {
        match self {
            SectionFilter::Trust(trust) => leaf.trust.value == trust,
            SectionFilter::Status(status) => leaf.status == status,
            SectionFilter::All | SectionFilter::New => true,
        }
    }

    /// A menu that opens on this filter, and counts the sections of `turn` that pass each.
    pub fn menu(self, turn: &Turn, choose: fn(SectionFilter, &mut Shell)) -> List {
        let entry = |filter: SectionFilter, name: &str, tone: Tone| {
            let count = turn.leaves().filter(|leaf| filter.fits(leaf)).count();
            let cells = [(name.to_owned(), tone), (count.to_string(), Tone::Dim)];
            MenuEntry::new(cells, move |shell| choose(filter, shell)).current_if(filter == self)
        };
        let mut entries = vec![entry(SectionFilter::All, "everything", Tone::Text)];
        for &trust in Trust::ALL {
            entries.push(entry(
                SectionFilter::Trust(trust),
                trust.as_str(),
                trust.into(),
            ));
        }
        for &status in Status::ALL {
            entries.push(entry(
                SectionFilter::Status(status),
                status.as_str(),
                Tone::Text,
            ));
        }
        List::menu_of(
            "Show",
            &[Left("TRUST OR STATUS"), Right("SECTIONS")],
            entries,
        )
    }
}
