//! How much of what an application wrote is in its sources.

use std::fmt;
use std::sync::Arc;

use crate::model::{Area, Basis, Section, SourceMap, Turn};
use crate::text::counted;

/// From this share on, in percent, the sources did what was expected of them.
const USUAL_SHARE: usize = 95;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Coverage {
    pub files_read: usize,
    /// In bytes, with what a conversation sends again counted once.
    matched: usize,
    all: usize,
}

impl Coverage {
    pub fn of_files(files_read: usize) -> Coverage {
        Coverage {
            files_read,
            ..Coverage::default()
        }
    }

    pub fn add(&mut self, turn: &Turn, predecessor: Option<&Turn>) {
        let standing = Area::STANDING.into_iter().filter_map(|area| {
            let before = predecessor.and_then(|before| before.area(area));
            let is_new = |own: &&Arc<Section>| before.is_none_or(|old| !Arc::ptr_eq(old, own));
            turn.area(area).filter(is_new)
        });
        let shared = predecessor.map_or(0, |before| turn.shared_history(before));
        let rows = standing.chain(turn.history().iter().skip(shared));
        for leaf in rows.flat_map(Section::leaves).filter(|leaf| leaf.is_sent()) {
            let (matched, all) = written_in(leaf);
            self.matched += matched;
            self.all += all;
        }
    }

    pub fn is_news(&self) -> bool {
        self.share().is_none_or(|share| share < USUAL_SHARE)
    }

    fn share(&self) -> Option<usize> {
        (100 * self.matched).checked_div(self.all)
    }
}

/// The bytes of a leaf that were found in a file, and those that the application wrote: instructions,
/// descriptions, and whatever was matched in a message. The rest of a message may be anybody's.
fn written_in(leaf: &Section) -> (usize, usize) {
    let is_found = leaf.source.basis != Basis::Inferred || leaf.has_candidates();
    let tool = leaf.part.as_ref().and_then(|part| part.definition());
    let all = match (leaf.source_map(), tool) {
        (Some(SourceMap::Tool(descriptions)), _) => {
            let texts = || descriptions.iter().map(|one| &one.matched);
            let matched = texts().filter(|it| !it.matches.is_empty() || !it.ties.is_empty());
            return (
                matched.map(|it| it.text.len()).sum(),
                texts().map(|it| it.text.len()).sum(),
            );
        }
        (_, Some(tool)) => tool.descriptions().iter().map(|(_, text)| text.len()).sum(),
        _ if leaf.role.instructs() || leaf.source.basis == Basis::Matched => leaf.text.len(),
        _ => 0,
    };
    (if is_found { all } else { 0 }, all)
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let files = counted(self.files_read, "file");
        match self.share() {
            Some(share) => write!(
                f,
                "{share}% of the application's text was found in the {files} of the sources"
            ),
            None => write!(
                f,
                "no text of the trace was found in the {files} of the sources"
            ),
        }
    }
}
