//! Which sections the tree shows, and the menu that chooses it.

use crate::model::{Status, Trust, Turn};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{List, MenuEntry, Table};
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

    /// A menu that opens on this filter, and counts the sections of `turn` that pass each.
    pub fn menu(self, turn: &Turn, choose: fn(SectionFilter, &mut Shell)) -> List {
        let mut options = vec![(
            SectionFilter::All,
            "everything",
            Tone::Text,
            turn.leaves().count(),
        )];
        for &trust in Trust::ALL.iter() {
            let count = turn
                .leaves()
                .filter(|leaf| leaf.trust.value == trust)
                .count();
            options.push((
                SectionFilter::Trust(trust),
                trust.as_str(),
                trust.into(),
                count,
            ));
        }
        for &status in Status::ALL.iter() {
            let count = turn.leaves().filter(|leaf| leaf.status == status).count();
            options.push((
                SectionFilter::Status(status),
                status.as_str(),
                Tone::Text,
                count,
            ));
        }
        let selected = options.iter().position(|(filter, ..)| *filter == self);
        let mut entries = Vec::new();
        for (filter, name, tone, count) in options {
            let cells = [(name.to_owned(), tone), (count.to_string(), Tone::Dim)];
            entries.push(MenuEntry::new(cells, move |shell| choose(filter, shell)));
        }
        let table = Table::new(&[Left("TRUST OR STATUS"), Right("SECTIONS")], entries);
        List::menu("Show", table.selecting(selected))
    }
}
