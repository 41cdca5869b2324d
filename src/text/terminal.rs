//! Users' text made safe and measurable for a terminal. Stored text is never changed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

use super::pattern;

/// What is shown in place of a grapheme that would be invisible or would drive the terminal.
pub fn stand_in(grapheme: &str) -> Option<String> {
    let joins_emoji = |c: char| c == '\u{200D}' && !grapheme.starts_with(|c| c < '\u{A9}');
    if grapheme.chars().any(|c| is_hidden(c) && !joins_emoji(c)) || grapheme.width() == 0 {
        let alone = grapheme.width() == 0;
        let mut shown = String::new();
        for c in grapheme.chars() {
            match c {
                // Unicode has a picture for each C0 control, in the same order.
                '\0'..='\x1F' => shown.extend(char::from_u32(0x2400 + c as u32)),
                '\x7F' => shown.push('␡'),
                _ if alone || is_hidden(c) => shown += &format!("<U+{:04X}>", c as u32),
                _ => shown.push(c),
            }
        }
        return Some(shown);
    }
    None
}

fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{2028}'..='\u{202E}'
            | '\u{2060}'..='\u{206F}' | '\u{FEFF}' | '\u{FFF9}'..='\u{FFFB}' | '\u{E0000}'..='\u{E01EF}')
}

/// Whether it is a grapheme of one cell wherever it stands among its like. Most tables hold no others.
fn is_simple(c: char) -> bool {
    matches!(c, ' '..='~' | '…')
}

/// `text` as one line, with every hidden character shown.
pub fn visible(text: &str) -> Cow<'_, str> {
    if text.chars().all(is_simple) {
        return Cow::Borrowed(text);
    }
    text.graphemes(true)
        .map(|g| stand_in(g).map_or(Cow::Borrowed(g), Cow::Owned))
        .collect::<String>()
        .into()
}

/// As [`visible`], keeping line breaks.
pub fn visible_lines(text: &str) -> String {
    text.split('\n').map(visible).collect::<Vec<_>>().join("\n")
}

/// As [`visible`] for a page, where line breaks and tabs stay what they are.
pub fn visible_block(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(visible).collect::<Vec<_>>().join("\t");
    let text = text.replace("\r\n", "\n");
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

/// The lines with a backslash in whatever a CI runner would take for a command: `::` at the start
/// of a line, and `##[`, `##vso[` or the like anywhere.
pub fn inert(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(\s*)(::)|(##[A-Za-z]*)(\[)"));
    if !text.contains("::") && !text.contains("##") {
        return Cow::Borrowed(text);
    }
    COMMAND.replace_all(text, r"$1$3\$2$4")
}

/// Terminal cells taken by text that is already visible.
pub fn width(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else if text.chars().all(is_simple) {
        text.chars().count()
    } else {
        text.graphemes(true).map(str::width).sum()
    }
}

/// `text` made visible and cut to `cells`, ending in `…` if anything was cut.
pub fn clip(text: &str, cells: usize) -> String {
    if text.chars().take(cells.saturating_add(1)).all(is_simple) {
        return match text.char_indices().nth(cells) {
            None => text.to_owned(),
            Some((end, _)) if cells > 0 => {
                [&text[..text.floor_char_boundary(end - 1)], "…"].concat()
            }
            Some(_) => String::new(),
        };
    }
    let mut clipped = String::new();
    let (mut used, mut before_ellipsis) = (0, 0);
    for grapheme in text.graphemes(true) {
        let shown = visible(grapheme);
        used += width(&shown);
        if used > cells {
            clipped.truncate(before_ellipsis);
            if cells > 0 {
                clipped.push('…');
            }
            break;
        }
        clipped += &shown;
        if used < cells {
            before_ellipsis = clipped.len();
        }
    }
    clipped
}

/// `text` with one space for each run of white space, and none at its ends.
pub fn one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The first `cells` of [`one_line`], in quotation marks.
pub fn in_quotes(text: &str, cells: usize) -> String {
    let words: Vec<_> = text.split_whitespace().take(cells).collect();
    format!("\"{}\"", clip(&words.join(" "), cells))
}

/// As [`clip`], filled with spaces to exactly `cells`.
pub fn pad(text: &str, cells: usize) -> String {
    let clipped = clip(text, cells);
    let missing = cells.saturating_sub(width(&clipped));
    clipped + &" ".repeat(missing)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_shown() {
        assert_eq!(visible("a\tb\r\0\x1b[31m"), "a␉b␍␀␛[31m");
        assert_eq!(
            visible("a\u{200B}b\u{202E}c\u{9B}"),
            "a<U+200B>b<U+202E>c<U+009B>"
        );
        assert_eq!(visible("a\u{E0041}b\u{200D}c"), "a<U+E0041>b<U+200D>c");
    }

    #[test]
    fn ordinary_text_in_any_script_is_left_alone() {
        for text in ["部署", "привет", "👩‍👩‍👧", "İe\u{301}", "❤️"] {
            assert_eq!(visible(text), text);
        }
    }

    #[test]
    fn padding_gives_the_exact_width() {
        for cells in 0..=120 {
            assert_eq!(width(&pad("部署 👩‍👩‍👧 İ \t привет 之前必须", cells)), cells);
        }
        assert_eq!(clip("部署到", 4), "部…");
        assert_eq!(clip("abcd", 4), "abcd");
    }
}
