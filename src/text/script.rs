//! Which writing system a character belongs to.

use std::sync::OnceLock;

use serde::Deserialize;

/// The characters that tokenizers treat alike. ASCII is told apart more finely than the rest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Script {
    Lower,
    Upper,
    Digit,
    Space,
    Punctuation,
    Accented,
    Greek,
    Cyrillic,
    Hebrew,
    Arabic,
    Devanagari,
    Indic,
    Thai,
    Hangul,
    Kana,
    Han,
    Symbols,
    Other,
}

impl Script {
    pub const COUNT: usize = Script::Other as usize + 1;

    pub fn of(character: char) -> Script {
        match character {
            'a'..='z' => Script::Lower,
            'A'..='Z' => Script::Upper,
            '0'..='9' => Script::Digit,
            ' ' | '\t' | '\r' | '\n' => Script::Space,
            '\0'..='\x7F' => Script::Punctuation,
            '\u{C0}'..='\u{24F}' | '\u{1E00}'..='\u{1EFF}' => Script::Accented,
            '\u{370}'..='\u{3FF}' | '\u{1F00}'..='\u{1FFF}' => Script::Greek,
            '\u{400}'..='\u{52F}' => Script::Cyrillic,
            '\u{590}'..='\u{5FF}' => Script::Hebrew,
            '\u{600}'..='\u{77F}' => Script::Arabic,
            '\u{900}'..='\u{97F}' => Script::Devanagari,
            '\u{980}'..='\u{DFF}' => Script::Indic,
            '\u{E00}'..='\u{E7F}' => Script::Thai,
            '\u{1100}'..='\u{11FF}' | '\u{AC00}'..='\u{D7AF}' => Script::Hangul,
            '\u{3040}'..='\u{30FF}' => Script::Kana,
            '\u{3000}'..='\u{303F}'
            | '\u{3400}'..='\u{9FFF}'
            | '\u{F900}'..='\u{FAFF}'
            | '\u{20000}'..='\u{3FFFF}'
            | '\u{FF00}'..='\u{FFEF}' => Script::Han,
            '\u{80}'..='\u{BF}'
            | '\u{2000}'..='\u{2BFF}'
            | '\u{FE00}'..='\u{FE0F}'
            | '\u{1F000}'..='\u{1FAFF}' => Script::Symbols,
            _ => Script::Other,
        }
    }

    /// How much one of its characters says, in Latin letters.
    pub fn weight(self) -> usize {
        match self {
            Script::Han => 3,
            Script::Kana | Script::Hangul => 2,
            _ => 1,
        }
    }
}

/// Whether it is a letter of a script that is written without spaces between words.
pub fn is_unspaced(character: char) -> bool {
    match character {
        ..'\u{E00}' => false,
        // Thai, Lao, Tibetan, Burmese and Khmer.
        '\u{E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}' => true,
        // Tokenizers treat these as Han: its punctuation, and the wide forms of ASCII.
        '\u{3000}'..='\u{3040}' | '\u{FF00}'..='\u{FFEF}' => false,
        _ => matches!(Script::of(character), Script::Han | Script::Kana),
    }
}

/// As [`char::is_alphabetic`], which outside ASCII searches its tables anew each time.
pub fn is_letter(character: char) -> bool {
    const BLOCK: usize = 256;
    // Each block is filled when it is first met, so that one curly quote costs little.
    static BLOCKS: [OnceLock<[bool; BLOCK]>; 256] = [const { OnceLock::new() }; 256];
    let (number, offset) = (character as usize / BLOCK, character as usize % BLOCK);
    let Some(block) = BLOCKS.get(number) else {
        return character.is_alphabetic();
    };
    let is_letter_at =
        |offset| char::from_u32((number * BLOCK + offset) as u32).is_some_and(char::is_alphabetic);
    block.get_or_init(|| std::array::from_fn(is_letter_at))[offset]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letters_are_those_of_unicode() {
        assert!(('\0'..'\u{20100}').all(|c| is_letter(c) == c.is_alphabetic()));
    }
}
