//! Estimates of another tokenizer's count, from a tiktoken count.
//!
//! No one factor fits: Claude makes more tokens of English than `cl100k_base` does, and fewer of
//! Russian. So each script has its own weights.
//!
//! Claude's weights were fitted to its own counts and to those of ctok, which reproduces them. The open
//! models' were fitted to the tokenizers of DeepSeek V4, Qwen, Llama 3 and Mistral (Tekken), on
//! prompts, code and program messages in 40 languages. Scripts that share one weight do worst. Gemini
//! was measured only in English.

use std::collections::BTreeMap;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

use super::encoding::{Encoding, Input};
use crate::model::hash_of;
use crate::text::Script;

/// Words are added up in hundredths of a token, so that only a whole text is rounded.
const PARTS_OF_A_TOKEN: f64 = 100.0;

/// What a script costs: for each of tiktoken's tokens, and for each character.
#[derive(Debug, Clone, Copy, Deserialize)]
pub struct Weight(f64, f64);

#[derive(Debug, Clone)]
pub struct Weights {
    by_script: [Weight; Script::COUNT],
    /// Taken off each word in the Latin alphabet. Common words are one token in any vocabulary, and
    /// it is the long and rare ones that cost more.
    word_discount: f64,
    /// Keeps apart what is remembered for different weights.
    fingerprint: u64,
}

impl Weights {
    /// A script that is not `named` costs `scale` for each token.
    pub fn new(
        named: &BTreeMap<Script, Weight>,
        scale: f64,
        word_discount: f64,
    ) -> Result<Weights, String> {
        let mut by_script = [Weight(scale, 0.0); Script::COUNT];
        for (script, weight) in named {
            by_script[*script as usize] = *weight;
        }
        let numbers = by_script.iter().flat_map(|weight| [weight.0, weight.1]);
        let mut bits = Vec::new();
        for number in numbers.chain([word_discount]) {
            if !(0.0..=10.0).contains(&number) {
                return Err("`weights` and `word_discount` must be between 0 and 10".into());
            }
            bits.push(number.to_bits());
        }
        Ok(Weights {
            by_script,
            word_discount,
            fingerprint: hash_of(bits),
        })
    }

    pub(super) fn count(&self, encoding: Encoding, text: Input) -> i64 {
        let parts = encoding.sum_of_words(text, self.fingerprint, |word| {
            (self.word(encoding, word) * PARTS_OF_A_TOKEN).round() as i64
        });
        let tokens = (parts as f64 / PARTS_OF_A_TOKEN).round() as i64;
        tokens.max(i64::from(!text.is_empty()))
    }

    fn word(&self, encoding: Encoding, word: &str) -> f64 {
        if word.is_ascii() {
            return self.weigh(word, encoding.count_word(word));
        }
        // Claude and Qwen join a letter with its accents before they count. Tiktoken does not.
        let composed: String = word.nfc().collect();
        self.weigh(&composed, encoding.count_word(&composed))
    }

    /// A word's tokens are shared among its characters by their length in bytes.
    fn weigh(&self, word: &str, tokens: i64) -> f64 {
        // The space before a word is part of its first token.
        let word = match word.strip_prefix(' ') {
            Some(rest) if !rest.is_empty() => rest,
            _ => word,
        };
        if word.is_empty() {
            return 0.0;
        }
        let tokens_per_byte = tokens as f64 / word.len() as f64;
        let mut cost = 0.0;
        for character in word.chars() {
            let Weight(per_token, per_character) = self.by_script[Script::of(character) as usize];
            cost += per_token * tokens_per_byte * character.len_utf8() as f64 + per_character;
        }
        if word.is_ascii() || word.chars().any(|c| Script::of(c) == Script::Accented) {
            cost -= self.word_discount;
        }
        cost.max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECES: &[&str] = &["\n", " ", "  ", ".", "word", "12", "部署", "Я", "é", "🙂"];

    fn count(named: &[(Script, Weight)], text: &str) -> i64 {
        let weights = Weights::new(&named.iter().copied().collect(), 1.0, 0.0).unwrap();
        weights.count(Encoding::O200k, Input::Borrowed(text))
    }

    #[test]
    fn a_weight_changes_only_its_own_script() {
        let han = [(Script::Han, Weight(0.0, 3.0))];
        assert_eq!(count(&han, "one two 部署"), 2 + 6);
        assert_eq!(count(&[(Script::Lower, Weight(2.0, 0.0))], "one two"), 4);
        assert_eq!(count(&han, "one two"), 2);
    }

    #[test]
    fn an_accent_costs_the_same_however_it_is_stored() {
        assert_eq!(count(&[], "Vie\u{323}\u{302}t"), count(&[], "Vi\u{1EC7}t"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn weights_of_one_give_the_encoding_s_count(text in crate::text_of(PIECES, 0..30)) {
            assert_eq!(count(&[], &text), Encoding::O200k.count(&text));
        }
    }
}
