//! What a program prints for a missing value or an object, where a value was meant.

mod wording;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::finding::quote_around;
use super::surroundings::{in_line, pattern};
use super::{Check, CheckReport, CheckStep, Finding, Observer, Severity, SharedRow};
use crate::memo::Memo;
use crate::model::{Hole, Role, Section, SourceMap};
use crate::text::CodeSpans;
use wording::{is_word, judge};

pub const CHECK: Check = Check {
    name: "broken-value",
    fires: "`undefined`, `None`, `[object Object]`, an object's repr or nothing at all stands where a value was meant",
    rationale: "\
The model works with what it reads: it greets \"undefined\", or takes a blank limit for no limit. Instructions are
read in full. A user's message or a tool's result counts only if the value is all of it, or all of a field, since
people and tools do quote such things. Code, sentences about programming, and the fixed text of a matched template
are left out. `None`, `null` and `NaN` are also words that people write, so they count only where a value must stand:
beside a unit, as someone's name, or as a fact such as the date. Where the fact may well be absent, as in
`Middle name: None`, it is a note. A value that rendered to nothing shows only where the text is matched to its
template. It is a note if it follows a label, as in `Notes:`.",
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

/// Where a value stands, and how grave it is.
type Broken = (Range<usize>, Severity);

#[derive(Default)]
struct BrokenValues {
    /// By the fingerprint of the text, and its role.
    found: Memo<(u64, Role), Vec<Broken>>,
}

impl Observer for BrokenValues {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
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
            for (range, severity) in self.found.get_or(key, || broken(&leaf.text, leaf.role)) {
                if holes.iter().any(|hole| hole.range == *range) || is_fixed_text(leaf, range) {
                    continue;
                }
                let written = &leaf.text[range.clone()];
                // An object's address differs every time.
                let kind = written
                    .split("0x")
                    .next()
                    .and_then(|it| it.split('@').next());
                report.add_in(step, row, (kind, leaf.role, &leaf.tool, severity), || {
                    let text = quote_around(&leaf.text, range.clone());
                    let what = format!("{written} stands where a value was meant, in {text}");
                    Finding::at(leaf, range.clone(), format!("{what}; {}", advice(written)))
                        .note_if(*severity == Severity::Note)
                });
            }
        }
    }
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
    let holds = |fixed: &Range<usize>, start: usize| {
        fixed.start <= start + range.start && start + range.end <= fixed.end
    };
    match leaf.source_map() {
        Some(SourceMap::Text { whole, start }) => {
            let mut fixed = whole.matches.iter().flat_map(|found| found.fixed());
            fixed.any(|fixed| holds(fixed, *start))
        }
        _ => {
            let mut parts = leaf.written().into_iter();
            parts.any(|(fixed, part)| part.expression.is_none() && holds(&fixed, 0))
        }
    }
}

fn broken(text: &str, role: Role) -> Vec<Broken> {
    if !SIGN.is_match(text) {
        return Vec::new();
    }
    let mut code = None;
    SUSPECT
        .find_iter(text)
        .filter_map(|found| Some((found.range(), judge(text, &found.range(), role)?)))
        .filter(|(range, _)| !code.get_or_insert_with(|| CodeSpans::of(text)).holds(range))
        .take(MOST_IN_A_SECTION)
        .collect()
}
