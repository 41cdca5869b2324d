//! What stands around a piece of text, which tells a fault from an example of one. It goes by layout
//! and punctuation, so it holds in any language.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::pattern;

/// No more than this is read on either side, so that one endless line takes no quadratic time.
const FARTHEST: usize = 300;

/// Where a piece of text stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// It is all of the text.
    Alone,
    /// It is all of a line, of a tag, or of what follows a label.
    Field,
    /// It is where a number or an id goes: at a currency, `%` or `#`, or in a link.
    Figure,
    /// It ends a sentence.
    Last,
    /// A comma or a bracket follows it.
    BeforePause,
    /// It opens a sentence, or words follow it.
    AmidWords,
    Quoted,
    /// Its sentence has an operator, a call or a block.
    InCode,
}

impl Position {
    pub fn of(text: &str, range: &Range<usize>) -> Position {
        static LABEL: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:^|[,，|] ?)\s*(?:[-*] )?\**[\w' ]{1,40}\**[:：]\** ?$"));
        static NEXT_FIELD: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?:[.。]?\s*$|[,，].*[:：]| [(|]|,\[)"));
        static FIGURE_AFTER: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?:\p{Sc}|#|://\S*[/=])$"));
        static FIGURE_BEFORE: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^(?: ?[\p{Sc}%°](?:\W|$)| [A-Z]{3}(?:[.,]|$))"));
        if text[..range.start].trim_start().is_empty() && text[range.end..].trim_end().is_empty() {
            return Position::Alone;
        }
        let (before, after) = in_line(text, range);
        let is_whole_line = before.trim().is_empty() && after.trim().is_empty();
        if is_whole_line
            || (before.ends_with('>') && after.starts_with("</"))
            || (LABEL.is_match(before) && NEXT_FIELD.is_match(after))
        {
            return Position::Field;
        }
        let lead = before.rsplit(". ").next().unwrap_or_default();
        let rest = after.split(". ").next().unwrap_or_default();
        if has_code(lead) || has_code(rest) {
            Position::InCode
        } else if is_in_quotes(before, after) {
            Position::Quoted
        } else if FIGURE_AFTER.is_match(lead) || FIGURE_BEFORE.is_match(rest) {
            Position::Figure
        } else if !lead.contains(char::is_alphabetic) {
            Position::AmidWords
        } else if rest.trim().is_empty() || rest.starts_with(['.', '!', '。', '！']) {
            Position::Last
        } else if rest.trim_start().starts_with([',', '，', '(', ')']) || rest.starts_with("'s") {
            Position::BeforePause
        } else {
            Position::AmidWords
        }
    }
}

/// Whether the start of a line leaves a quotation open.
fn is_in_quotes(before: &str, after: &str) -> bool {
    // A single quote opens a word or a string such as Python's `f'…'`, and an apostrophe is within one.
    static SINGLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:^|[\s(\[{=])[bfr]{0,2}['‘](?:[^'’]|\w['’]\w)*$"));
    // One that is never closed stands for what is left out, as in `the '90s`.
    static CLOSED: LazyLock<Regex> = LazyLock::new(|| pattern(r"['’](?:\W|$)"));
    let count = |mark: char| before.matches(mark).count();
    count('"') % 2 == 1
        || count('“') > count('”')
        || count('「') > count('」')
        || before.ends_with(['"', '\'', '‘'])
        || (SINGLE.is_match(before) && CLOSED.is_match(after))
}

/// Whether it has what only code has: an operator, a call or a block.
pub fn has_code(text: &str) -> bool {
    static CODE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m) = |==|=>|\|\||&&|[A-Za-z]\(|\);$|\{$"));
    CODE.is_match(text)
}

/// The text before and after `range`, as far as it is near.
pub fn around<'a>(text: &'a str, range: &Range<usize>) -> (&'a str, &'a str) {
    let start = text.floor_char_boundary(range.start.saturating_sub(FARTHEST));
    let end = text.ceil_char_boundary(range.end + FARTHEST);
    (&text[start..range.start], &text[range.end..end])
}

/// The text of the line before and after `range`.
pub fn in_line<'a>(text: &'a str, range: &Range<usize>) -> (&'a str, &'a str) {
    let (before, after) = around(text, range);
    (
        before.rsplit('\n').next().unwrap_or_default(),
        after.lines().next().unwrap_or_default(),
    )
}

/// For an object that has only one string, its field's name and where it is, without the quotes.
/// Gemini takes no result but an object.
pub fn wrapped_string(text: &str) -> Option<(&str, Range<usize>)> {
    static WRAPPED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"^\{\s*"([A-Za-z_]+)"\s*:\s*"((?:[^"\\]|\\.)*)"\s*\}$"#));
    let found = WRAPPED.captures(text)?;
    Some((found.get(1)?.as_str(), found.get(2)?.range()))
}
