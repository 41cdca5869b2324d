//! What a program prints for a missing value or an object, where a value was meant.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::finding::quote_around;
use super::surroundings::{Position, around, has_code, in_line, wrapped_string};
use super::{Check, CheckReport, CheckStep, Finding, Observer, Severity, SharedRow};
use crate::memo::TextMemo;
use crate::model::{Hole, Role, Section, Turn};
use crate::text::{CodeSpans, pattern};

pub const CHECK: Check = Check {
    name: "broken-value",
    fires: "`undefined`, `None`, `[object Object]`, an object's repr or nothing at all stands where a value was meant",
    rationale: "\
The model works with what it reads: it greets \"undefined\", or takes a blank limit for no limit. Where text is matched to
its template, each hole is judged and the fixed text is left out. Only there does a value that rendered to nothing show.
Elsewhere it goes by where the value stands: as a field, as an amount, or at the end of a sentence. Quotations and code
are left out. People write `None` and `null` too, so those are notes unless they stand as an amount. A user's message or
a tool's result counts only if the value is all of it, or all of a field. A file's path as the whole prompt counts too.",
    example: "Greet the customer by name, which is undefined. Their cart holds [object Object].",
    observer: || Box::new(BrokenValues::default()),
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

/// People and tools give these as answers, so in their texts they are no fault.
const ANSWERS: [&str; 2] = ["None", "null"];

/// Part of every other match of [`SUSPECT`], and much quicker to look for. The short signs would slow
/// down the search for the long ones.
static SIGNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let long = r"\[object |at 0x|:0x|\.Generic\.|<no value>|<nil>|undefined|NaN";
    [long, "@[0-9a-f]{5}", "%!"].map(pattern)
});

/// Where a value stands, and how grave it is.
type Broken = (Range<usize>, Severity);

#[derive(Default)]
struct BrokenValues {
    /// By the fingerprint of the text, and its role.
    found: TextMemo<(u64, Role), Vec<Broken>>,
}

impl Observer for BrokenValues {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        for (row, leaf) in step.new_supplied() {
            let holes = leaf.holes();
            for hole in &holes {
                in_hole(step, row, leaf, hole, report);
            }
            if is_only_a_path(step.turn, leaf) {
                report.add_in(step, row, ("path", &leaf.text), || {
                    let what =
                        format!("the path {} is sent in place of a prompt", leaf.text.trim());
                    Finding::at(
                        leaf,
                        0..leaf.text.len(),
                        format!("{what}; send the file's text"),
                    )
                });
            }
            // Some tracers log a message that they cannot serialise as an object's repr.
            if step.turn.is_retold && !leaf.role.instructs() {
                continue;
            }
            let key = (leaf.text.fingerprint(), leaf.role);
            let find = || broken(&leaf.text, leaf.role);
            for (range, severity) in self.found.get_or(key, leaf.text.len(), find) {
                if holes.iter().any(|hole| hole.range == *range) || is_fixed_text(leaf, range) {
                    continue;
                }
                let written = &leaf.text[range.clone()];
                // An object's address differs every time.
                let kind = written
                    .split("0x")
                    .next()
                    .and_then(|it| it.split('@').next());
                let fault = (kind, leaf.role, leaf.tool(), severity, lead_in(leaf, range));
                report.add_in(step, row, fault, || {
                    let text = quote_around(&leaf.text, range.clone());
                    let stands = match severity {
                        Severity::Error => "stands",
                        Severity::Note => "may stand",
                    };
                    let what = format!("{written} {stands} where a value was meant, in {text}");
                    Finding::at(leaf, range.clone(), format!("{what}; {}", advice(written)))
                        .note_if(*severity == Severity::Note)
                });
            }
        }
    }
}

/// The words before a value in the instructions, without names. They tell one fault from another.
fn lead_in<'a>(leaf: &'a Section, range: &Range<usize>) -> Vec<&'a str> {
    let words = in_line(&leaf.text, range)
        .0
        .split_whitespace()
        .rev()
        .take(2);
    let is_fixed = |word: &&str| word.ends_with(':') || word.chars().all(char::is_lowercase);
    words
        .filter(is_fixed)
        .filter(|_| leaf.role.instructs())
        .collect()
}

/// Whether the instructions, or all that the call sends, are the name of a file.
fn is_only_a_path(turn: &Turn, leaf: &Section) -> bool {
    const LONGEST: usize = 200;
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[A-Z]:)?[\w.~-]*(?:[/\\][\w.-]+)+\.[a-z][a-z0-9]{1,7}$"));
    leaf.text.len() <= LONGEST
        && (leaf.role.instructs() || turn.prompt.parts().nth(1).is_none())
        && leaf.block().len() == leaf.text.len()
        && PATH.is_match(leaf.text.trim())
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
fn in_hole(
    step: &CheckStep,
    row: SharedRow,
    leaf: &Section,
    hole: &Hole,
    report: &mut CheckReport,
) {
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
    let follows_label = before.trim_end().ends_with([':', '：']) && after.trim().is_empty();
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

/// Whether the application's own file has these very bytes, so that no value was filled in.
fn is_fixed_text(leaf: &Section, range: &Range<usize>) -> bool {
    let holds = |part: &Range<usize>| part.start <= range.start && range.end <= part.end;
    let mut recorded = leaf.written().into_iter();
    range.clone().all(|at| leaf.is_fixed(at))
        || recorded.any(|(bytes, part)| part.expression.is_none() && holds(&bytes))
}

fn broken(text: &str, role: Role) -> Vec<Broken> {
    let may_answer = !role.instructs();
    let has_answer = !may_answer && ANSWERS.iter().any(|word| text.contains(word));
    if !has_answer && !SIGNS.iter().any(|sign| sign.is_match(text)) {
        return Vec::new();
    }
    let code = LazyCell::new(|| CodeSpans::of(text));
    SUSPECT
        .find_iter(text)
        .filter(|found| !(may_answer && ANSWERS.contains(&found.as_str())))
        .filter_map(|found| Some((found.range(), judge(text, &found.range(), role)?)))
        .filter(|(range, _)| !code.holds(range))
        .take(MOST_IN_A_SECTION)
        .collect()
}

/// Whether the text is this string alone in an object, under a name that Gemini's documentation suggests.
fn is_wrapped_result(text: &str, range: &Range<usize>) -> bool {
    // A long result may have many suspects, and only its last can be all of it.
    let is_last = text[range.end..]
        .strip_prefix('"')
        .is_some_and(|it| it.trim() == "}");
    is_last
        && wrapped_string(text.trim_end())
            .is_some_and(|(name, string)| string == *range && matches!(name, "output" | "result"))
}

/// How grave the suspect text in `range` is. `None` if it reads as meant.
fn judge(text: &str, range: &Range<usize>, role: Role) -> Option<Severity> {
    use Severity::{Error, Note};
    static IDENTIFIER: LazyLock<Regex> = LazyLock::new(|| pattern(r"`|[a-z]_[a-z]|[a-z][A-Z]"));
    let written = &text[range.clone()];
    let is_object = !is_word(written);
    let is_answer = ANSWERS.contains(&written);
    let (before, after) = around(text, range);
    let is_list = before.is_empty() && after.starts_with(",[object");
    let position = if is_list || (role == Role::Tool && is_wrapped_result(text, range)) {
        Position::Alone
    } else {
        Position::of(text, range)
    };
    let is_near_code = || {
        [before, after]
            .iter()
            .any(|it| it.contains('`') || has_code(it))
    };
    // A sentence that names an identifier may well be about its values.
    let lead = before.rsplit(['.', '\n']).next().unwrap_or_default();
    let is_technical = || IDENTIFIER.is_match(lead);
    match (position, role) {
        (Position::Alone, _) => Some(Error),
        (_, Role::Tool) => {
            let key = before
                .strip_suffix('"')
                .filter(|key| !key.ends_with('\\'))?;
            let is_json_value = text.starts_with(['{', '[']) && key.trim_end().ends_with(':');
            (is_object && is_json_value).then_some(Error)
        }
        (Position::Field, Role::User) if !is_near_code() => {
            Some(if is_object { Error } else { Note })
        }
        (Position::Quoted | Position::InCode, _) | (_, Role::User) => None,
        (Position::Figure, _) => Some(Error),
        _ if is_object => Some(Error),
        (Position::Field, _) if !is_answer => Some(Error),
        (Position::AmidWords, _) => None,
        (Position::Last, _) if written == "undefined" => {
            Some(if is_technical() { Note } else { Error })
        }
        (Position::Last | Position::BeforePause, _) if is_technical() || is_near_code() => None,
        _ => Some(Note),
    }
}
