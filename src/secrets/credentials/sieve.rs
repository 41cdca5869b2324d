//! Tells in one pass which searches could find a credential in a text. Most texts need none.

use std::sync::LazyLock;

use regex::{RegexSet, RegexSetBuilder};

use super::patterns::{PATTERNS, Shape};
use super::{columns, labelled, private_key};

/// Code and JSON lead to more states than the usual limit holds, and making one again is slow.
const STATE_BYTES: usize = 16 << 20;

pub enum Search {
    Shape(&'static Shape),
    Labelled,
    Flagged,
    Columns,
    PrivateKey,
}

/// Each search, and a pattern that matches wherever it finds anything.
static SIEVE: LazyLock<(Vec<Search>, RegexSet)> = LazyLock::new(|| {
    let shapes = PATTERNS.shapes.iter();
    let shapes = shapes.map(|shape| (Search::Shape(shape), shape.sign()));
    let (searches, signs): (Vec<_>, Vec<_>) = [(Search::PrivateKey, private_key::SIGN.to_owned())]
        .into_iter()
        .chain(shapes)
        .chain([
            (Search::Labelled, labelled::assignment()),
            (Search::Flagged, labelled::flag()),
            (Search::Columns, columns::heading()),
        ])
        .unzip();
    let set = RegexSetBuilder::new(signs)
        .dfa_size_limit(STATE_BYTES)
        .build();
    (searches, set.expect("it is tested"))
});

pub fn searches_for(text: &str) -> impl Iterator<Item = &'static Search> {
    let (searches, signs) = &*SIEVE;
    signs.matches(text).into_iter().map(|at| &searches[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinary_text_needs_no_search() {
        let prose =
            "Refund order 20270102 (see https://example.com/terms), and keep the token safe. 谢谢";
        assert_eq!(searches_for(prose).count(), 0);
    }
}
