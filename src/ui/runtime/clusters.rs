//! Terminals disagree about the width of a cluster of several characters, such as a flag or a syllable
//! of Hindi, and so draw it in cells that we take for blank. A row that had one is drawn whole.

use ratatui::buffer::{Buffer, CellDiffOption};

use crate::model::hash_of;

/// For each row of the last frame, a hash of its clusters and their places, if it had any.
#[derive(Default)]
pub struct Clusters(Vec<Option<u64>>);

impl Clusters {
    /// Takes a frame that is about to be shown.
    pub fn wipe_stale(&mut self, frame: &mut Buffer) {
        self.0.resize(frame.area.height.into(), None);
        let rows = frame.content.chunks_mut(frame.area.width.max(1).into());
        for (row, before) in rows.zip(&mut self.0) {
            let symbols = row.iter().map(|cell| cell.symbol()).enumerate();
            let clusters = Vec::from_iter(symbols.filter(|(_, it)| it.chars().nth(1).is_some()));
            let now = (!clusters.is_empty()).then(|| hash_of(clusters));
            if before.is_some() && *before != now {
                for cell in row {
                    cell.set_diff_option(CellDiffOption::AlwaysUpdate);
                }
            }
            *before = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_row_that_had_a_cluster_is_drawn_whole() {
        let mut clusters = Clusters::default();
        let mut before = Buffer::with_lines(["🇩🇪    ", "é部   "]);
        let mut after = Buffer::with_lines(["ab    ", "é部   "]);
        clusters.wipe_stale(&mut before);
        clusters.wipe_stale(&mut after);
        let drawn = before.diff(&after).into_iter().map(|(x, y, _)| (x, y));
        assert_eq!(Vec::from_iter(drawn), [0, 1, 2, 3, 4, 5].map(|x| (x, 0)));
    }
}
