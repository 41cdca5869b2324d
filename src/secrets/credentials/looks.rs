//! What a string looks like: words, a placeholder, or something that a machine made up.

use crate::text::escapes::is_base64;

/// Whether it has both letters and digits, as words and numbers do not.
pub fn is_mixed(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit()) && text.contains(is_cased)
}

/// A letter of an alphabet such as the Latin, Greek or Cyrillic.
pub fn is_cased(letter: char) -> bool {
    letter.is_lowercase() || letter.is_uppercase()
}

/// Such as `$TOKEN`, `<key>`, `YOUR_API_KEY` or `sk-xxxxxxxx`.
pub fn is_placeholder(text: &str) -> bool {
    // A constant may be numbered, as `API_KEY_2` is.
    let name = text
        .strip_suffix(|c: char| c.is_ascii_digit())
        .unwrap_or(text);
    let is_constant = name.contains('_')
        && name
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let is_variable =
        text.starts_with(['$', '%']) && (!is_mixed(text) || text[1..].starts_with(['{', '(']));
    let lower = text.to_ascii_lowercase();
    let blanks = ["xxxxxx", "***", "...", "your-", "your_"];
    is_constant
        || is_variable
        || text.starts_with(['<', '{', '['])
        || blanks.iter().any(|blank| lower.contains(blank))
}

/// Splits where a word or a number ends: `end`, `Archive`, `64`.
fn pieces(text: &str) -> impl Iterator<Item = &[u8]> {
    text.as_bytes().chunk_by(|before, next| {
        if before.is_ascii_digit() {
            next.is_ascii_digit()
        } else {
            next.is_ascii_lowercase()
        }
    })
}

/// Whether case and digits alternate as they do in a random string, whose pieces are under two
/// characters long on average.
pub fn is_jumbled(text: &str) -> bool {
    3 * pieces(text).count() > text.len()
}

/// Such as `endArchive64Locator`.
fn is_camel_case(text: &str) -> bool {
    let words = pieces(text).filter(|piece| piece.len() >= 4 && piece[0].is_ascii_uppercase());
    words.count() >= 2 && !is_jumbled(text)
}

/// Such as `PKCS12PrivateKeyTypes`, whose initials and numbers would pass for random.
pub fn names_a_kind_of_key(text: &str) -> bool {
    text.contains("PrivateKey") || text.contains("PublicKey")
}

/// Whether some part of it is a long run of random letters and digits.
pub fn has_random_part(text: &str) -> bool {
    text.split(['_', '-', '/']).any(|part| {
        part.len() >= 16
            && part.matches(char::is_numeric).count() >= 2
            && is_mixed(part)
            && !is_camel_case(part)
            && !names_a_kind_of_key(part)
    })
}

/// Words and short numbers with punctuation between, such as `same-origin` or `OAuth2/OIDC`.
pub fn is_words(text: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(|c: char| c.is_ascii_digit());
        let has_one_case = !letters.contains(char::is_lowercase)
            || !letters.chars().skip(2).any(char::is_uppercase);
        letters.len() < 20
            && part.len() - letters.len() <= 4
            && letters.chars().all(char::is_alphabetic)
            && (has_one_case || !is_jumbled(letters))
    };
    text.split(|c: char| !c.is_alphanumeric()).all(is_word)
}

/// Whether `before` stops in the middle of encoded data, where any short pattern turns up by
/// chance. The data may be wrapped in lines.
pub fn ends_in_encoded_data(before: &str) -> bool {
    const SAMPLE: usize = 64;
    // Two in five characters of base64 are capitals. A long path or name has far fewer.
    const FEWEST_CAPITALS: usize = 10;
    let sample = || {
        let nearest = before.bytes().rev().take(2 * SAMPLE);
        nearest.filter(|byte| !b"\r\n".contains(byte)).take(SAMPLE)
    };
    sample().take_while(|byte| is_base64(*byte)).count() == SAMPLE
        && sample().filter(u8::is_ascii_uppercase).count() >= FEWEST_CAPITALS
}

/// Only the letters and digits, in lower case, so that `API_KEY` equals `apiKey`.
pub fn squashed(name: &str) -> String {
    let kept = name.chars().filter(|c| c.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

pub fn ends_with_any(text: &str, endings: &[String]) -> bool {
    endings.iter().any(|ending| text.ends_with(ending))
}

/// At most the last `bytes` of `text`.
pub fn tail(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}
