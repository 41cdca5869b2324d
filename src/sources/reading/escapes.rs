//! What a backslash means in a string literal.

use super::Language;

/// The text that the escape at the start of `rest` stands for, and how many bytes spell it. `None`
/// for one that the language refuses, or whose meaning is not known here.
pub fn unescape(rest: &str, language: Language) -> Option<(String, usize)> {
    let is_python = language == Language::Python;
    let next = rest[1..].chars().next()?;
    let plain = |text: &str| Some((text.to_owned(), 2));
    match next {
        '\n' => plain(""),
        'n' => plain("\n"),
        'r' => plain("\r"),
        't' => plain("\t"),
        'b' => plain("\u{8}"),
        'f' => plain("\u{c}"),
        '\\' | '"' => plain(&next.to_string()),
        'u' if !is_python && rest[2..].starts_with('{') => {
            let digits = rest[3..].bytes().take_while(u8::is_ascii_hexdigit).count();
            Some((character(rest, 3, digits)?.0, digits + 4))
        }
        'u' => character(rest, 2, 4).or_else(|| surrogate_pair(rest)),
        _ if language == Language::Json && next != '/' => None,
        'v' => plain("\u{b}"),
        'x' => character(rest, 2, 2),
        '0'..='9' => None,
        'U' if is_python => character(rest, 2, 8),
        'a' if is_python => plain("\u{7}"),
        'N' if is_python => None,
        '\'' => plain("'"),
        _ if is_python => Some(("\\".to_owned(), 1)),
        _ => Some((next.to_string(), 1 + next.len_utf8())),
    }
}

fn number(rest: &str, start: usize, digits: usize) -> Option<u32> {
    u32::from_str_radix(rest.get(start..start + digits)?, 16).ok()
}

fn character(rest: &str, start: usize, digits: usize) -> Option<(String, usize)> {
    let character = char::from_u32(number(rest, start, digits)?)?;
    Some((character.to_string(), start + digits))
}

fn surrogate_pair(rest: &str) -> Option<(String, usize)> {
    rest.get(6..)?.strip_prefix("\\u")?;
    let units = [number(rest, 2, 4)? as u16, number(rest, 8, 4)? as u16];
    Some((String::from_utf16(&units).ok()?, 12))
}
