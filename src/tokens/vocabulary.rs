//! Byte-pair encoding over the tables that `build.rs` makes. It counts as tiktoken does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::LazyLock;

use regex::Regex;

pub static O200K: LazyLock<Vocabulary> = LazyLock::new(|| {
    let (before, ending) = (r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?");
    let upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    Vocabulary::new(
        include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base.fst")),
        &[
            &format!("{before}{upper}*{lower}+{ending}"),
            &format!("{before}{upper}+{lower}*{ending}"),
            r"\p{N}{1,3}",
            r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
            r"\s*[\r\n]+",
            r"\s+",
        ],
    )
});

pub static CL100K: LazyLock<Vocabulary> = LazyLock::new(|| {
    Vocabulary::new(
        include_bytes!(concat!(env!("OUT_DIR"), "/cl100k_base.fst")),
        &[
            "'(?i:[sdmt]|ll|ve|re)",
            r"[^\r\n\p{L}\p{N}]?\p{L}+",
            r"\p{N}{1,3}",
            r" ?[^\s\p{L}\p{N}]+[\r\n]*",
            r"\s+$",
            r"\s*[\r\n]",
            r"\s+",
        ],
    )
});

pub struct Vocabulary {
    /// Each token by its bytes. Two parts that make a token of a lower rank are joined sooner.
    ranks: fst::Map<&'static [u8]>,
    /// Finds the first piece of a text. No token spans two pieces.
    piece: Regex,
}

impl Vocabulary {
    fn new(table: &'static [u8], kinds_of_piece: &[&str]) -> Vocabulary {
        let piece = format!("^(?:{})", kinds_of_piece.join("|"));
        Vocabulary {
            ranks: fst::Map::new(table).expect("the build wrote the table"),
            piece: Regex::new(&piece).expect("the pattern is tested"),
        }
    }

    pub fn count(&self, mut text: &str) -> usize {
        let mut count = 0;
        while let Some((piece, rest)) = self.split_off_piece(text) {
            count += self.count_piece(piece.as_bytes());
            text = rest;
        }
        count
    }

    fn split_off_piece<'a>(&self, text: &'a str) -> Option<(&'a str, &'a str)> {
        let piece = self.piece.find(text)?.as_str();
        let is_gap =
            piece.len() < text.len() && piece.trim().is_empty() && !piece.ends_with(['\r', '\n']);
        // The last of several spaces goes with what follows. Tiktoken's pattern looks ahead for this.
        let end = match piece.char_indices().next_back() {
            Some((last, _)) if is_gap && last > 0 => last,
            _ => piece.len(),
        };
        Some(text.split_at(end))
    }

    /// Starts with a part for each byte, and joins neighbours until no two make a token.
    fn count_piece(&self, piece: &[u8]) -> usize {
        if self.ranks.contains_key(piece) {
            return 1;
        }
        let join = |start: usize, middle: usize, end: usize| {
            let rank = self.ranks.get(&piece[start..end])?;
            Some(Reverse((rank, start, middle, end)))
        };
        // The boundaries between parts, by their position, each with the two that are next to it.
        let mut boundaries: Vec<_> = (0..=piece.len())
            .map(|at| Some((at.saturating_sub(1), at + 1)))
            .collect();
        let mut joins: BinaryHeap<_> = (1..piece.len())
            .filter_map(|middle| join(middle - 1, middle, middle + 1))
            .collect();
        let mut parts = piece.len();
        while let Some(Reverse((_, start, middle, end))) = joins.pop() {
            if boundaries[middle] != Some((start, end)) {
                // One of the two parts has been joined to another since.
                continue;
            }
            boundaries[middle] = None;
            parts -= 1;
            if let Some((before, after)) = boundaries[start].as_mut().filter(|_| start > 0) {
                *after = end;
                joins.extend(join(*before, start, end));
            }
            if let Some((before, after)) = boundaries[end].as_mut().filter(|_| end < piece.len()) {
                *before = start;
                joins.extend(join(start, end, *after));
            }
        }
        parts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&str] = &[
        "\n",
        "\r",
        " ",
        "  ",
        "\t",
        "\u{A0}",
        "\u{85}",
        "\u{3000}",
        "/",
        ".",
        "--",
        "=",
        "'",
        "'s",
        "'LL",
        "ſ",
        "word",
        "ing",
        "a",
        "aaaaa",
        "Ab",
        "XML",
        "ǅ",
        "ʰ",
        "1",
        "2345",
        "½",
        "部署",
        "の",
        "Я",
        "ель",
        "ไทย",
        "\u{301}",
        "🙂",
        "\0",
        "<|endoftext|>",
    ];

    fn assert_counts_as_tiktoken(text: &str) {
        let expected = [
            tiktoken_rs::o200k_base_singleton(),
            tiktoken_rs::cl100k_base_singleton(),
        ];
        assert_eq!(
            [O200K.count(text), CL100K.count(text)],
            expected.map(|tiktoken| tiktoken.encode_ordinary(text).len()),
            "{text:?}"
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn made_up_text_is_counted_as_by_tiktoken(text in crate::text_of(PIECES, 0..30)) {
            assert_counts_as_tiktoken(&text);
        }

        #[test]
        fn any_characters_are_counted_as_by_tiktoken(text in "(?s).{0,20}") {
            assert_counts_as_tiktoken(&text);
        }
    }

    #[test]
    fn prose_code_and_long_pieces_are_counted_as_by_tiktoken() {
        assert_counts_as_tiktoken(include_str!("../../README.md"));
        assert_counts_as_tiktoken(include_str!("vocabulary.rs"));
        assert_counts_as_tiktoken(&"部署到生产环境之前必须先获得批准".repeat(50));
    }
}
