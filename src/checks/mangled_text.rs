//! Text that was escaped or encoded on its way to the model.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::finding::quote_around;
use super::surroundings::in_line;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::display;
use crate::memo::TextMemo;
use crate::model::{Role, Section, Turn};
use crate::text::{CodeSpans, pattern};

pub const CHECK: Check = Check {
    name: "mangled-text",
    fires: "text was escaped for HTML or as `\\uXXXX`, or base64 was sent as text",
    rationale: "\
The model copies `O&#x27;Dare` into its answers and its calls, reads escaped Chinese badly and at several times
the cost, and cannot see an image that arrives as letters. HTML source, code, and a few escapes in a tool's result
are left out. HTML escapes are a note in a tool's result, and inside a tag, where they may be there to protect it.",
    example: "Booking: {&quot;name&quot;: &quot;Niamh O&#x27;Dare&quot;}",
    observer: || Box::new(MangledTexts::default()),
};

/// A key, a hash or a signature is shorter.
const SHORTEST_BASE64: usize = 1000;
/// With fewer escaped letters than this, the text is still easy to read.
const MANY_ESCAPES: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Kind {
    Html,
    Unicode,
    Base64,
}

struct Mangled {
    kind: Kind,
    range: Range<usize>,
    /// It may be meant, or does little harm.
    is_mild: bool,
}

#[derive(Default)]
struct MangledTexts {
    /// By the fingerprint of the text.
    found: TextMemo<u64, Vec<Mangled>>,
}

impl Observer for MangledTexts {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        for (row, leaf) in step.new_supplied() {
            let text = &leaf.text;
            let find = || {
                let all = [html(text), unicode(text), base64(text)];
                all.into_iter().flatten().collect()
            };
            for found in self.found.for_text(text, find) {
                let is_result = leaf.role == Role::Tool;
                let is_negligible = found.kind == Kind::Unicode && found.is_mild && is_result;
                if is_negligible || may_be_the_tracers(step.turn, found.kind) {
                    continue;
                }
                let is_note = found.is_mild || (found.kind == Kind::Html && is_result);
                report.add_in(step, row, (found.kind, is_note, leaf.tool()), || {
                    let message = message(step.turn, leaf, found);
                    Finding::at(leaf, found.range.clone(), message).note_if(is_note)
                });
            }
        }
    }
}

/// Whether the tracer may have caused it, by logging a message's blocks and files as JSON text.
fn may_be_the_tracers(turn: &Turn, kind: Kind) -> bool {
    match kind {
        Kind::Html => false,
        Kind::Unicode => turn.is_retold,
        Kind::Base64 => turn.is_retold && (turn.usage.input.is_none() || turn.shows_too_much()),
    }
}

fn message(turn: &Turn, leaf: &Section, found: &Mangled) -> String {
    let text = || quote_around(&leaf.text, found.range.clone());
    match found.kind {
        Kind::Html => format!(
            "{} is an escape for HTML, in {}; turn off the template's escaping, or decode the text first",
            &leaf.text[found.range.clone()],
            text()
        ),
        Kind::Unicode => format!(
            "letters are sent as escapes such as {}, in {}; write the JSON without them (ensure_ascii=False in Python)",
            &leaf.text[found.range.clone()],
            text()
        ),
        Kind::Base64 => {
            let share = found.range.len() as f64 / leaf.text.len() as f64;
            format!(
                "{} tokens of base64 are sent as text; send the file as an image or a document, or leave it out",
                display::tokens(turn, (share * leaf.tokens() as f64) as i64)
            )
        }
    }
}

fn html(text: &str) -> Option<Mangled> {
    static ESCAPE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"&(?:quot|apos|amp|#0?3[49]|#x2[27F]);"));
    static MENTIONED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)escap|entit|html|xml|encod|ampersand|replace"));
    ESCAPE.find(text)?;
    let tags = text.matches("</").count() + text.matches("/>").count();
    if tags > 1 {
        return None;
    }
    let code = CodeSpans::of(text);
    let mut escapes = ESCAPE.find_iter(text).map(|found| found.range());
    let range = escapes.find(|range| {
        let (before, after) = in_line(text, range);
        let is_in_words = before.ends_with(char::is_alphanumeric)
            || after.starts_with(char::is_alphanumeric)
            || (before.ends_with(' ') && after.trim_start().starts_with(char::is_uppercase));
        is_in_words
            && !code.holds(range)
            && !MENTIONED.is_match(before)
            && !MENTIONED.is_match(after)
    })?;
    Some(Mangled {
        kind: Kind::Html,
        range,
        is_mild: tags == 1,
    })
}

fn unicode(text: &str) -> Option<Mangled> {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\u[0-9a-fA-F]{4}"));
    ESCAPE.find(text)?;
    let code = CodeSpans::of(text);
    let is_letter = |range: &Range<usize>| {
        let number = u32::from_str_radix(&text[range.start + 2..range.end], 16);
        let letter = number.ok().and_then(char::from_u32);
        letter.is_some_and(|letter| letter.is_alphabetic() && !letter.is_ascii())
    };
    // As in the regular expression `[\u4e00-\u9fff]`.
    let bounds_a_range = |range: &Range<usize>| {
        text[range.end..].starts_with("-\\u") || text[..range.start].ends_with('-')
    };
    let mut letters = ESCAPE
        .find_iter(text)
        .map(|found| found.range())
        .filter(|range| is_letter(range) && !bounds_a_range(range) && !code.holds(range));
    let range = letters.next()?;
    let count = 1 + letters.count();
    let is_much = count >= MANY_ESCAPES && count * range.len() * 20 >= text.len();
    let is_in_a_word = text[..range.start].ends_with(char::is_alphanumeric)
        || text[range.end..].starts_with(|c: char| c.is_alphabetic() || c == '\\');
    (is_much || is_in_a_word).then_some(Mangled {
        kind: Kind::Unicode,
        range,
        is_mild: !is_much,
    })
}

fn base64(text: &str) -> Option<Mangled> {
    // It may be wrapped, and its line breaks escaped.
    let fits = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/\n\r\\".contains(byte);
    let bytes = text.as_bytes();
    // Any long run covers a whole block, and prose is ruled out within a few bytes of each.
    let block = SHORTEST_BASE64 / 2;
    let mut blocks = bytes.chunks_exact(block);
    let inside = block * blocks.position(|bytes| bytes.iter().all(fits) && looks_random(bytes))?;
    let start = inside
        - bytes[..inside]
            .iter()
            .rev()
            .take_while(|it| fits(it))
            .count();
    let end = inside + bytes[inside..].iter().take_while(|it| fits(it)).count();
    (end - start >= SHORTEST_BASE64).then_some(Mangled {
        kind: Kind::Base64,
        range: start..end,
        is_mild: false,
    })
}

/// Lists of paths, hexadecimal and genes use the same letters, but not in this mixture.
fn looks_random(bytes: &[u8]) -> bool {
    let percent =
        |is: fn(&u8) -> bool| 100 * bytes.iter().filter(|it| is(it)).count() / bytes.len();
    bytes.iter().any(|byte| b"+/".contains(byte))
        && percent(u8::is_ascii_uppercase) >= 25
        && percent(u8::is_ascii_lowercase) >= 20
        && percent(u8::is_ascii_digit) >= 4
        && percent(u8::is_ascii_whitespace) <= 4
}
