//! Cutting text to fit, without losing what tells it from its neighbours.

use unicode_segmentation::UnicodeSegmentation;

use crate::display::basis_sign;
use crate::model::{Basis, Fact, Source};
use crate::text::{clip, visible, width};

/// A name loses its middle, since its end may be a layer, a number or a line.
pub fn shorten_name(name: &str, cells: usize) -> String {
    let name = visible(name);
    if width(&name) <= cells {
        return name.into_owned();
    }
    let telling = name
        .rfind(['@', '#', ':'])
        .map_or(0, |at| width(&name[at..]));
    let wanted = if (1..cells.saturating_sub(1)).contains(&telling) {
        telling
    } else {
        cells / 3
    };
    let end = last_cells(&name, wanted);
    clip(&name, cells - width(end)) + end
}

/// A path loses folders from its middle, then from its start. Other text loses its end.
pub fn shorten(text: &str, cells: usize) -> String {
    let text = visible(text);
    if width(&text) <= cells || text.contains(' ') {
        return clip(&text, cells);
    }
    let folders: Vec<&str> = text.split('/').collect();
    let file = folders.len() - 1;
    let without_middle = |from: usize| format!("{}/…/{}", folders[0], folders[from..].join("/"));
    let without_start = |from: usize| format!("…/{}", folders[from..].join("/"));
    // The last folder tells one `SKILL.md` from another, so the first folder is dropped before it.
    let mut shorter: Vec<_> = (2..file).map(without_middle).collect();
    shorter.extend((1..file).map(without_start));
    if file > 1 {
        shorter.push(without_middle(file));
    }
    if file > 0 {
        shorter.push(without_start(file));
    }
    let fitting = shorter.into_iter().find(|path| width(path) <= cells);
    fitting.unwrap_or_else(|| shorten_name(folders[file], cells))
}

/// A matched source keeps its sign, whatever else it loses.
pub fn shorten_source(source: &Fact<Source>, cells: usize) -> String {
    let value = source.value.to_string();
    if source.basis == Basis::Matched && cells > 0 {
        format!("{}{}", basis_sign(source.basis), shorten(&value, cells - 1))
    } else {
        shorten(&value, cells)
    }
}

fn last_cells(text: &str, cells: usize) -> &str {
    let mut used = 0;
    for (at, grapheme) in text.grapheme_indices(true).rev() {
        used += width(grapheme);
        if used > cells {
            return &text[at + grapheme.len()..];
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_layer_a_line_and_a_last_folder_are_kept() {
        assert_eq!(
            shorten_name("memory_extraction@workspace", 16),
            "memor…@workspace"
        );
        assert_eq!(
            shorten("app/prompts/refund_rules.j2:120", 12),
            "refund_…:120"
        );
        assert_eq!(shorten("skills/approve/SKILL.md", 20), "…/approve/SKILL.md");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn what_is_shortened_fits(text in "[a/@:部 \u{200B}]{0,30}", cells in 0..30_usize) {
            prop_assert!(width(&shorten(&text, cells)) <= cells);
            prop_assert!(width(&shorten_name(&text, cells)) <= cells);
        }
    }
}
