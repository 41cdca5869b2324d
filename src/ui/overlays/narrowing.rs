//! Which rows of a list match what was typed, and how well.

use super::Rows;
use crate::cancel::Cancel;
use crate::ui::widgets::Toned;

/// How well a row matches what was typed, the best first. A row's first cell is its name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum RowMatch {
    IsName,
    IsCell,
    InName,
    InCell,
    /// Each word is somewhere in the row.
    HasWords,
}

fn row_match(cells: &[Toned], lowercase: &str) -> Option<RowMatch> {
    let of_cell = |(column, (cell, _)): (usize, &Toned)| {
        let cell = cell.to_lowercase();
        if !cell.contains(lowercase) {
            return None;
        }
        Some(match (cell.trim() == lowercase, column) {
            (true, 0) => RowMatch::IsName,
            (true, _) => RowMatch::IsCell,
            (false, 0) => RowMatch::InName,
            (false, _) => RowMatch::InCell,
        })
    };
    let best = cells.iter().enumerate().filter_map(of_cell).min();
    if best.is_some() || !lowercase.contains(' ') {
        return best;
    }
    let is_in_row = |word: &str| {
        cells
            .iter()
            .any(|(cell, _)| cell.to_lowercase().contains(word))
    };
    lowercase
        .split_whitespace()
        .all(is_in_row)
        .then_some(RowMatch::HasWords)
}

/// The rows that have `lowercase` in a cell, the most alike first.
pub fn containing(rows: &dyn Rows, lowercase: &str, cancel: &Cancel) -> Vec<usize> {
    let mut found: Vec<_> = (0..rows.count())
        .take_while(|_| !cancel.is_cancelled())
        .filter_map(|index| Some((row_match(&rows.cells(index), lowercase)?, index)))
        .collect();
    found.sort_unstable();
    found.into_iter().map(|(_, index)| index).collect()
}
