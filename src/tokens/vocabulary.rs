//! The vocabularies, with the tables that `build.rs` makes. They count as tiktoken does.

use std::sync::{LazyLock, Mutex};

use odht::HashTable;
use regex_automata::Input;
use regex_automata::meta::{Cache, Regex};

use super::byte_pairs::tokens_in;
use super::ranks::{Ranks, key};
use crate::memo::Memo;
use crate::parallel::locked;

pub static O200K: LazyLock<Vocabulary> = LazyLock::new(|| {
    let (before, ending) = (r"[^\r\n\p{L}\p{N}]?", "(?i:'s|'t|'re|'ve|'m|'ll|'d)?");
    let upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    Vocabulary::new(
        include_bytes!(concat!(env!("OUT_DIR"), "/o200k_base.ranks")),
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
        include_bytes!(concat!(env!("OUT_DIR"), "/cl100k_base.ranks")),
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
    ranks: HashTable<Ranks, &'static [u8]>,
    /// Finds the first piece of a text. No token spans two pieces.
    piece: Regex,
    scratch: Mutex<Scratch>,
}

struct Scratch {
    /// The pattern's own pool of these is slow for every thread but the first.
    states: Cache,
    /// The counts of pieces, by their [`key`]. Code has the same names in ever new words.
    counts: Memo<u64, usize>,
}

impl Vocabulary {
    fn new(table: &'static [u8], kinds_of_piece: &[&str]) -> Vocabulary {
        let piece = format!("^(?:{})", kinds_of_piece.join("|"));
        let piece = Regex::new(&piece).expect("the pattern is tested");
        Vocabulary {
            ranks: HashTable::from_raw_bytes(table).expect("the build wrote the table"),
            scratch: Mutex::new(Scratch {
                states: piece.create_cache(),
                counts: Memo::default(),
            }),
            piece,
        }
    }

    pub fn count(&self, mut text: &str) -> usize {
        let Scratch { states, counts } = &mut *locked(&self.scratch);
        let mut count = 0;
        while let Some((piece, rest)) = self.split_off_piece(text, states) {
            let rank = |bytes: &[u8]| self.ranks.get(&key(bytes));
            let piece = piece.as_bytes();
            count += counts.get_or(key(piece), || tokens_in(piece, rank));
            text = rest;
        }
        count
    }

    fn split_off_piece<'a>(&self, text: &'a str, states: &mut Cache) -> Option<(&'a str, &'a str)> {
        let found = self.piece.search_half_with(states, &Input::new(text))?;
        let piece = &text[..found.offset()];
        let is_gap = piece.len() < text.len()
            && piece.chars().rev().all(char::is_whitespace)
            && !piece.ends_with(['\r', '\n']);
        // The last of several spaces goes with what follows. Tiktoken's pattern looks ahead for this.
        let end = match piece.char_indices().next_back() {
            Some((last, _)) if is_gap && last > 0 => last,
            _ => piece.len(),
        };
        Some(text.split_at(end))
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
    fn each_token_has_its_own_rank() {
        for (own, tiktoken, count) in [
            (&O200K, tiktoken_rs::o200k_base_singleton(), 199_998),
            (&CL100K, tiktoken_rs::cl100k_base_singleton(), 100_256),
        ] {
            assert_eq!(own.ranks.len(), count as usize);
            for rank in 0..count {
                let bytes = tiktoken.decode_bytes(&[rank]).unwrap();
                assert_eq!(own.ranks.get(&key(&bytes)), Some(rank));
            }
        }
    }

    #[test]
    fn prose_code_and_long_pieces_are_counted_as_by_tiktoken() {
        assert_counts_as_tiktoken(include_str!("../../README.md"));
        assert_counts_as_tiktoken(include_str!("vocabulary.rs"));
        assert_counts_as_tiktoken(&"部署到生产环境之前必须先获得批准".repeat(50));
    }
}
