//! What a program prints for a missing value or an object, where a value was meant.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::finding::quote_around;
use super::surroundings::{Code, in_line, pattern};
use super::{Check, Finding, Observer, Report, Row, Step};
use crate::memo::Memo;
use crate::model::{Hole, Role, Section};

pub const CHECK: Check = Check {
    name: "broken-value",
    fires: "`undefined`, `None`, `[object Object]`, an object's repr or nothing at all stands where a value was meant",
    rationale: "\
The model works with what it reads: it greets \"undefined\", or takes a blank limit for no limit. Instructions are
read in full. A user's message or a tool's result counts only if the value is all of it, or all of a field, since
people and tools do quote such things. Code, and sentences about programming, are left out. A value that rendered to
nothing shows only where the text is matched to its template. It is a note if it follows a label, as in `Notes:`.",
    example: "Greet the customer by name, which is undefined. Their cart holds [object Object].",
    observer: || Box::new(BrokenValues::default()),
    in_files: None,
};

/// A longer list would not help to mend them.
const MOST_IN_A_SECTION: usize = 5;

/// The first alternatives are objects as JavaScript, Python, Ruby, Java, C# and Go print them.
static SUSPECT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\[object [A-Z][A-Za-z]+\]",
        r"|<[A-Za-z_][A-Za-z0-9_.<> ]{0,120} at 0x[0-9a-fA-F]+>",
        r"|#<[A-Z][A-Za-z0-9:]*:0x[0-9a-f]+",
        r"|(?:\[L)?(?:java|com|org)\.[a-z0-9.]+[A-Z][A-Za-z0-9$]*;?@[0-9a-f]{5,8}",
        r"|System\.Collections\.Generic\.[A-Za-z]+`[12]",
        r"|%![a-z]\([^)\n]{1,60}\)|<no value>|<nil>",
        r"|(?-u:\b)(?:undefined|None|null|NaN)(?-u:\b)",
    ))
});

/// Part of every match of [`SUSPECT`], and much quicker to look for.
static SIGN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\[object |0x|@|\.Generic\.|%!|<no value>|<nil>|undefined|None|null|NaN")
});

static PROGRAMMING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)\b(javascript|typescript|python|json|sql|js|code|console|functions?|variables?|propert(y|ies)|returns?|prints?|strings?|types?|null|errors?|bugs?|exceptions?)\b|[=;{}]",
    )
});

#[derive(Default)]
struct BrokenValues {
    /// By the fingerprint of the text, and its role.
    found: Memo<(u64, Role), Vec<Range<usize>>>,
}

impl Observer for BrokenValues {
    fn observe(&mut self, step: &Step, report: &mut Report) {
        for (row, leaf) in step.new_supplied() {
            let holes = leaf.holes();
            for hole in &holes {
                in_hole(step, row, leaf, hole, report);
            }
            // Some tracers log a message that they cannot serialise as an object's repr.
            if step.turn.rebuilt && !leaf.role.instructs() {
                continue;
            }
            let key = (leaf.text.fingerprint(), leaf.role);
            for range in self.found.get_or(key, || broken(&leaf.text, leaf.role)) {
                if holes.iter().any(|hole| hole.range == *range) {
                    continue;
                }
                let written = &leaf.text[range.clone()];
                // An object's address differs every time.
                let kind = written
                    .split("0x")
                    .next()
                    .and_then(|it| it.split('@').next());
                report.add_in(step, row, (kind, leaf.role, &leaf.tool), || {
                    let text = quote_around(&leaf.text, range.clone());
                    let what = format!("{written} stands where a value was meant, in {text}");
                    Finding::at(leaf, range.clone(), format!("{what}; {}", advice(written)))
                });
            }
        }
    }
}

fn is_word(written: &str) -> bool {
    written.bytes().all(|byte| byte.is_ascii_alphabetic())
}

fn advice(written: &str) -> &'static str {
    if is_word(written) {
        "check the value's name, and handle the case that it is missing"
    } else {
        "write out the fields that the model needs, or the object as JSON"
    }
}

/// A template says where a value was meant, so there is no need to guess from the words around it.
fn in_hole(step: &Step, row: Row, leaf: &Section, hole: &Hole, report: &mut Report) {
    let Some(value) = leaf.text.get(hole.range.clone()) else {
        return;
    };
    let (before, after) = in_line(&leaf.text, &hole.range);
    let is_blank = value.is_empty() && !is_optional(hole) && leaves_a_gap(before, after);
    let is_suspect = SUSPECT
        .find(value)
        .is_some_and(|it| it.len() == value.len());
    // In JSON, `null` is how a missing value is meant to look.
    if !is_blank && (!is_suspect || (value == "null" && before.contains('"'))) {
        return;
    }
    let follows_label = before.trim_end().ends_with(':') && after.trim().is_empty();
    let may_be_meant = follows_label && matches!(value, "" | "None" | "null");
    report.add_in(
        step,
        row,
        (&hole.source, &hole.expression, value.is_empty()),
        || {
            let (gave, advice) = if is_blank {
                ("nothing", "give it a value or a default")
            } else {
                (value, advice(value))
            };
            let text = quote_around(&leaf.text, hole.range.clone());
            let message = format!("{} gave {gave}, in {text}; {advice}", hole.expression);
            Finding::at(leaf, hole.range.clone(), message)
                .written_at(&hole.source)
                .note_if(may_be_meant)
        },
    );
}

/// Whether the expression handles a missing value itself, as `name or ""` does.
fn is_optional(hole: &Hole) -> bool {
    let signs = [" if ", " or ", "?", "||", "&&", "default", "join"];
    hole.is_include || signs.iter().any(|sign| hole.expression.contains(sign))
}

/// Whether the line reads as if a word were missing. An ending or a sentence may well be left out.
fn leaves_a_gap(before: &str, after: &str) -> bool {
    let words = before.trim_end();
    let is_mid_sentence =
        words.contains(char::is_alphabetic) && !words.ends_with(['.', '!', '?', '>']);
    is_mid_sentence
        && before.ends_with([' ', '$', '€', '£', '#', '(', '"', '\''])
        && !after.starts_with(char::is_alphanumeric)
}

fn broken(text: &str, role: Role) -> Vec<Range<usize>> {
    if !SIGN.is_match(text) {
        return Vec::new();
    }
    let mut code = None;
    let suspects = SUSPECT.find_iter(text).map(|found| found.range());
    suspects
        .filter(|range| stands_for_a_value(text, range, role))
        .filter(|range| !code.get_or_insert_with(|| Code::of(text)).holds(range))
        .take(MOST_IN_A_SECTION)
        .collect()
}

fn stands_for_a_value(text: &str, range: &Range<usize>, role: Role) -> bool {
    let written = &text[range.clone()];
    // `None` and `null` can be real answers from a person or a tool.
    let is_an_answer = matches!(written, "None" | "null");
    let rest = text[range.end..].trim_end();
    if text[..range.start].trim_start().is_empty()
        && (rest.is_empty() || rest.starts_with(",[object"))
    {
        return role.instructs() || !is_an_answer;
    }
    let (before, after) = in_line(text, range);
    if role == Role::Tool {
        let is_json_value = text.starts_with(['{', '['])
            && before.trim_end_matches(['"', ' ']).ends_with(':')
            && before.ends_with('"')
            && !before.ends_with("\\\"");
        return !is_word(written) && is_json_value;
    }
    if let Some(label) = label(before)
        && (after.trim_end_matches(['.', ' ']).is_empty() || after.starts_with(",[object"))
    {
        return if role.instructs() {
            !is_an_answer || names_a_fact(label)
        } else {
            !is_an_answer && !is_about_programming(text, range)
        };
    }
    if !role.instructs() || before.ends_with(['"', '\'', '“', '‘']) {
        return false;
    }
    if is_word(written) {
        is_word_out_of_place(written, before, after)
    } else {
        !is_programming(sentence(before, after))
    }
}

fn is_about_programming(text: &str, range: &Range<usize>) -> bool {
    const NEARBY: usize = 400;
    let start = text.floor_char_boundary(range.start.saturating_sub(NEARBY));
    let end = text.ceil_char_boundary(range.end + NEARBY);
    is_programming((&text[start..range.start], &text[range.end..end]))
}

fn is_programming((before, after): (&str, &str)) -> bool {
    PROGRAMMING.is_match(before) || PROGRAMMING.is_match(after)
}

/// `Name` of a line that begins `- Name: `.
fn label(before: &str) -> Option<&str> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^\s*(?:[-*] )?\**([\w' ]{1,40})\**:\** ?[$€£]?$"));
    let label = LABEL.captures(before)?.get(1)?.as_str();
    (!PROGRAMMING.is_match(label)).then_some(label)
}

/// Whether it names something that always has a value. `Allergies: None` is a fine answer.
fn names_a_fact(words: &str) -> bool {
    static FACT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)(?:\b|_)(name|username|user|customer|id|e-?mail|date|today|time|language|locale|account|plan|tier|balance|total|price|city|location|context|question)\b",
        )
    });
    FACT.is_match(words)
}

/// The parts of the sentence on either side, given those of the line.
fn sentence<'a>(before: &'a str, after: &'a str) -> (&'a str, &'a str) {
    let start = before.rfind(". ").map_or(0, |at| at + 2);
    (
        &before[start..],
        &after[..after.find(". ").unwrap_or(after.len())],
    )
}

/// Whether `undefined`, `None` or `NaN` stands for a value, and is not part of the wording.
fn is_word_out_of_place(written: &str, before: &str, after: &str) -> bool {
    static MENTIONED: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)\b(if|when|whenever|unless|whether|or|otherwise|not|never|no|avoid|may|can|be|left|leave|remains?|as|means?|use|say|answer|reply|respond|write|output|set|select|choose|pass|defaults?|values?|behaviou?r)\b",
        )
    });
    let (before, after) = sentence(before, after);
    if written == "null" || is_programming((before, after)) {
        return false;
    }
    if before.ends_with(['$', '€', '£', '#']) || after.starts_with(" undefined") {
        return true;
    }
    let previous = before.split_whitespace().next_back().unwrap_or_default();
    let is_mid_sentence = before.ends_with(' ') && previous.ends_with(char::is_alphabetic);
    // As an adjective, or in "None of them", the word goes on with the next.
    let next = after
        .strip_prefix(' ')
        .and_then(|rest| rest.split(' ').next());
    let ends_phrase = match next {
        Some(next) => {
            ["and", "with", "at", "from", "who", "on", ""].contains(&next) || next.starts_with('(')
        }
        None => after.is_empty() || after.starts_with(['.', ',', '!', '\'', ')']),
    };
    let is_stated = !matches!(previous, "is" | "are" | "was") || names_a_fact(before);
    is_mid_sentence && ends_phrase && is_stated && !MENTIONED.is_match(before)
}
