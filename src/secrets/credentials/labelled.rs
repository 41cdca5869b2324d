//! Values that are secret only because the words before them say so.

use std::sync::LazyLock;

use regex::Regex;

use super::Credential;
use super::judge::Verdict;
use super::looks::{
    ends_with_any, has_random_part, is_cased, is_jumbled, is_mixed, is_placeholder, is_words,
    names_a_kind_of_key, squashed,
};
use super::patterns::{Labelled, PATTERNS};
use crate::text;

/// In the languages that have a label.
const IS: [&str; 6] = ["is", "ist", "lautet", "est", "es", "é"];
const SHORTEST: usize = 6;
/// A value is judged by this many bytes, or a long line of labels would take quadratic time.
const JUDGED: usize = 128;
/// How much of the text before a label counts as its name.
const NAME_BYTES: usize = 32;

/// The pattern of a label, and what joins it to its value: an assignment, with or without a type, a
/// default in a shell or in JavaScript, a `value` field beside a name, or the end of an XML tag, of
/// brackets or of a table's cell. In prose, a few words may say whose it is, or that it was
/// provided.
pub fn assignment() -> String {
    let typed = r":? *(?i:&?(?:'static )?str|string|secretstr|optional\[str\]|str \| none)\?? *= *";
    let declared = r": *(?<type>[A-Za-z_][A-Za-z0-9_]{0,63}) += +";
    let assigned = r"[ \t]*(?::=|:-|=>|[:=：])[ \t*]*";
    // The value may be on the line after its label.
    let wrapped = r#"["*]*[:：][ \t*]*\r?\n[ \t]*"#;
    let bracketed = r#"["'`*]*\]["'`*\]]* "#;
    let is = IS.join("|");
    // As the redactor reads a field of JSON: `"password": ["…"]`, and `"password": {"value": "…"}`.
    let nested = r#"["']: ?(?:\[\s*|\{\s*["'](?:value|default|const)["']: ?)"#;
    let word = "[-@.'[:word:]]+";
    let qualified = format!(
        r"(?: \({word}(?: {word})?\)| for(?: {word}){{1,4}}?)(?: is:?|:) | (?:provided|supplied|entered): "
    );
    label_joined_by(&format!(
        r#"{wrapped}|(?<nested>{nested})|(?<qualified>{qualified})|(?<said> (?:{is}): )|["'`*\]]*(?:{typed}|{declared}|{assigned}| (?:{is}) |[是为為は] ?| \|\| | \?\? |,?\s+["']?value["']?[:=] *|,"value":|>| +\| +)|{bracketed}"#
    ))
}

/// The pattern of a flag, or of a variable in a Dockerfile, whose value follows a mere space.
pub fn flag() -> String {
    let label = label_joined_by(r#"["'`*]* "#);
    format!(r"(?:--|ENV )[-[:word:][:^ascii:]]*?{label}")
}

fn label_joined_by(join: &str) -> String {
    let Labelled {
        labels, suffixes, ..
    } = &PATTERNS.labelled;
    format!(r#"(?<label>(?x:{labels}))(?x:{suffixes})?(?<join>{join})(?<quote>["'`]?)"#)
}

pub fn assigned(text: &str) -> Vec<Credential> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| text::pattern(&assignment()));
    values_after(&PATTERN, text)
}

pub fn after_flags(text: &str) -> Vec<Credential> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| text::pattern(&flag()));
    values_after(&PATTERN, text)
}

fn values_after(pattern: &Regex, text: &str) -> Vec<Credential> {
    let mut found: Vec<Credential> = Vec::new();
    for groups in pattern.captures_iter(text) {
        let whole = groups.get_match();
        let quote = groups["quote"].chars().next();
        let (join, start) = match groups.name("type") {
            // In `password: madeup99 = as before`, what looks like a type is the value.
            Some(word) if quote.is_none() && !ends_a_statement(&text[whole.end()..]) => {
                (": ", word.start())
            }
            _ => (&groups["join"], whole.end()),
        };
        let is_code = quote.is_none() && groups.name("nested").is_some();
        if is_code || found.last().is_some_and(|last| start < last.range.end) {
            continue;
        }
        let word = groups.name("label").unwrap_or(whole);
        let name_start = text.floor_char_boundary(word.start().saturating_sub(NAME_BYTES));
        let name = &text[name_start..word.end()];
        let Some(label) = Label::new(name, join, quote) else {
            continue;
        };
        let judged = label.value(&text[start..text.floor_char_boundary(start + JUDGED)]);
        let mut verdict = label.judge(judged);
        if join.trim_end_matches([' ', '\t']).ends_with('\n') && !join.starts_with('"') {
            verdict = on_next_line(verdict, judged, &text[start + judged.len()..]);
        }
        let has = |kind: &str| groups.name(kind).is_some();
        if (has("nested") || has("said") || has("qualified")) && !is_unbroken_word(judged) {
            continue;
        }
        if has("qualified") {
            // It may as well be the name of what the label is for.
            verdict = Verdict::likely_if(verdict != Verdict::Harmless);
        }
        if verdict != Verdict::Harmless {
            found.push(Credential {
                range: start..start + label.value(&text[start..]).len(),
                kind: "a password or key",
                certain: verdict == Verdict::Certain,
            });
        }
    }
    found
}

/// What follows a colon and a line break is mostly a block or a list, so only a word that is alone
/// on its line is taken for the value.
fn on_next_line(verdict: Verdict, value: &str, rest: &str) -> Verdict {
    let rest = rest.trim_start_matches(['"', '\'', '`', '.', ' ', '\t']);
    let is_alone = rest.is_empty() || rest.starts_with(['\r', '\n']);
    Verdict::likely_if(verdict != Verdict::Harmless && is_alone && is_lone_word(value))
}

/// Whether it has letters and digits, and is no address, path or assignment.
fn is_lone_word(value: &str) -> bool {
    is_mixed(value) && !value.contains([' ', ':', '=', '/', '.'])
}

/// As [`is_lone_word`], and no name of several words either, such as `gpt-4o-mini` or `ada_92`.
fn is_unbroken_word(value: &str) -> bool {
    is_lone_word(value) && (!value.contains(['-', '_']) || has_random_part(value))
}

/// Whether `rest` opens with one word and a semicolon, as a constant's value does.
fn ends_a_statement(rest: &str) -> bool {
    let word = rest.chars().take(JUDGED);
    word.take_while(|c| !c.is_whitespace()).last() == Some(';')
}

/// All that comes before a value.
struct Label<'a> {
    /// The label with the text before it, in lower case.
    name: String,
    join: &'a str,
    quote: Option<char>,
    is_tag: bool,
    /// The value stands where code cannot: in a tag, after a flag, or in an upper-case variable.
    is_literal: bool,
    /// It is spelt like an environment variable.
    is_upper_case: bool,
}

impl<'a> Label<'a> {
    /// `None` where the join makes no label of the name, as in "the password policy".
    fn new(name: &str, join: &'a str, quote: Option<char>) -> Option<Label<'a>> {
        let word = name
            .rsplit(|c: char| !c.is_alphanumeric() && !"_-<".contains(c))
            .next()?;
        let is_flag = word.starts_with("--");
        let is_tag = word.starts_with('<');
        let is_in_dockerfile = name[..name.len() - word.len()].ends_with("ENV ");
        let is_space = join.trim_start_matches(['"', '\'', '`', '*']) == " ";
        let is_comparison = join.ends_with('>') && !join.ends_with("=>") && !is_tag;
        let has_type =
            join.starts_with(':') && join.ends_with("= ") && join.contains(char::is_alphabetic);
        // Without a quote, what follows these is a constant, a condition or a block.
        let needs_quote = has_type
            || join.ends_with("|| ")
            || join.ends_with("?? ")
            || (join.starts_with("\":") && join.contains('\n'));
        if is_comparison
            || (needs_quote && quote.is_none())
            || (is_space && !is_flag && !is_in_dockerfile)
        {
            return None;
        }
        let is_upper_case = !word.contains(char::is_lowercase);
        let is_variable = is_upper_case && matches!(join, "=" | ":-");
        Some(Label {
            name: name.to_lowercase(),
            join,
            quote,
            is_tag,
            is_literal: is_flag || is_tag || is_in_dockerfile || is_variable,
            is_upper_case,
        })
    }

    fn is_quoted(&self) -> bool {
        self.quote.is_some_and(|quote| quote != '`')
    }

    fn is_password(&self) -> bool {
        ends_with_any(&self.name, &PATTERNS.labelled.passwords)
    }

    /// A token that is not said to grant access, or an authorization in prose.
    fn is_vague(&self) -> bool {
        if let Some(before) = self.name.strip_suffix(" authorization") {
            return before.ends_with(char::is_alphabetic);
        }
        self.name.strip_suffix("token").is_some_and(|owner| {
            let owner = owner.trim_end_matches(['_', '-', ' ']);
            !ends_with_any(owner, &PATTERNS.labelled.access_tokens)
        })
    }

    /// The value at the start of `rest`.
    fn value<'t>(&self, rest: &'t str) -> &'t str {
        // Only a password may hold spaces. It must start with a letter or digit, since the quote in
        // `ask("Password: ") + x` closes a string.
        let is_phrase =
            self.is_quoted() && self.is_password() && rest.starts_with(char::is_alphanumeric);
        let ends = |(at, c): &(usize, char)| match *c {
            c if is_phrase => Some(c) == self.quote || c.is_control(),
            '"' | '\'' | '`' => true,
            '\\' => self.quote.is_none(),
            '<' => self.is_tag,
            ',' | ';' | '&' => self.quote.is_none() && starts_with_field(&rest[at + 1..]),
            // Chinese and Korean put the next word straight after it.
            c => !(c.is_ascii_graphic() || is_cased(c) || "§£€¥°".contains(c)),
        };
        let end = rest.char_indices().find(ends);
        let value = &rest[..end.map_or(rest.len(), |(at, _)| at)];
        if self.quote.is_some() {
            value
        } else {
            value.trim_end_matches([',', ';', '.', ')', ']', '}', '>'])
        }
    }

    fn judge(&self, value: &str) -> Verdict {
        if value.len() < SHORTEST
            || is_placeholder(value)
            || self.points_elsewhere(value)
            || self.is_code(value)
            || self.is_about_the_field(value)
        {
            return Verdict::Harmless;
        }
        let is_one_mixed_word = is_mixed(value) && !value.contains(' ');
        // As in `password=password2`, or in a form's "Confirm password".
        let lower = value.to_lowercase();
        if (lower.contains("password") || lower == "passphrase") && !self.is_literal {
            return Verdict::likely_if(is_one_mixed_word);
        }
        if self.is_password() && value.bytes().all(|byte| byte.is_ascii_digit()) {
            return Verdict::Likely;
        }
        if is_one_mixed_word {
            return self.judge_mixed(value);
        }
        Verdict::likely_if(!self.is_vague() && self.is_secret_without_digits(value))
    }

    /// For a value of letters and digits.
    fn judge_mixed(&self, value: &str) -> Verdict {
        let is_long = value.len() >= if self.is_password() { 8 } else { 16 };
        if self.is_vague() && !is_long {
            return Verdict::Harmless;
        }
        // A short bare word such as `argon2id` may name a hashing scheme.
        let is_word = value.len() < 12
            && value
                .bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
        let may_be_code = !self.is_quoted() && (is_name(value) || is_word);
        let is_value = self.is_literal || !(self.is_vague() || may_be_code);
        Verdict::certain_if(is_long && is_value && !self.name.ends_with("cookie"))
    }

    /// Without digits, a bare value is easily a word, a type or the name of a variable.
    fn is_secret_without_digits(&self, value: &str) -> bool {
        if ends_with_any(&self.name, &PATTERNS.labelled.modes) && is_words(value) {
            return false;
        }
        if self.is_quoted() {
            let owner = self.name.trim_end_matches("password");
            let owner = owner.trim_end_matches(['_', '-', '.', ' ']);
            let is_caption =
                value.contains(' ') && ends_with_any(owner, &PATTERNS.labelled.captions);
            return value.len() >= 8 && !is_caption;
        }
        let is_random = value.bytes().all(|byte| byte.is_ascii_alphabetic()) && !is_words(value);
        if is_random && is_jumbled(value) && value.len() >= 12 {
            return true;
        }
        let is_joined_words =
            self.is_password() && self.is_literal && is_name(value) && !value.contains("env");
        let is_assigned = self.is_literal || self.join.ends_with('=');
        if is_joined_words || (is_assigned && !value.contains(['.', '_'])) {
            return value.len() >= 8;
        }
        let is_in_yaml = self.is_upper_case
            && value.chars().all(char::is_alphabetic)
            && !value.ends_with("String");
        let is_phrase = is_in_yaml || value.chars().all(|c| c.is_lowercase() || c == '-');
        self.is_password()
            && !IS.contains(&self.join.trim())
            && is_phrase
            && value.chars().count() >= 12
    }

    /// A URL, a path, an option or the rest of `==`. A random password can start as they do.
    fn points_elsewhere(&self, value: &str) -> bool {
        if value.contains("://") {
            return true;
        }
        let Some(rest) = value.strip_prefix(['/', '~', '=', '-']) else {
            return false;
        };
        let first = rest.split(['/', '.', '_', '-', '=']).next();
        let first = first.unwrap_or_default();
        // `/tmp/x9Kq2` is a path, and `/x9/Kq2Lm7Zp4` is not.
        let starts_with_word = first.is_empty() || (first.len() >= 3 && is_words(first));
        starts_with_word || is_words(rest) || !is_jumbled(rest)
    }

    /// A call, a type, a small constant, or the name of a variable or field.
    fn is_code(&self, value: &str) -> bool {
        if self.is_literal {
            return false;
        }
        if self.is_quoted() {
            // Such as a class with its module, or a kind of token.
            let is_path = value.matches('.').count() >= 2 && names_a_credential(value);
            let has_parts = value.contains(['_', '-', '.', '/']);
            return is_path || (self.is_vague() && has_parts && is_words(value));
        }
        let is_small_constant = value.starts_with("0x") && value.len() <= 10;
        let is_rest_of_path = self.join == ":" && value.starts_with(':');
        if is_rest_of_path
            || (names_a_kind_of_key(value) && squashed(&self.name).ends_with("privatekey"))
            || (!self.is_password() && (is_small_constant || names_a_credential(value)))
        {
            return true;
        }
        let mut after_brackets = value.split([')', ']', '>']).skip(1);
        let goes_on = after_brackets.any(|after| after.starts_with(char::is_alphanumeric));
        (value.contains(['(', '[', '<']) && !goes_on)
            || value.contains("::")
            || (is_name(value) && self.join.ends_with("= "))
    }

    /// A rule such as `required|min:8`, or the field's own name, as in `API_KEY = "x-api-key"`.
    fn is_about_the_field(&self, value: &str) -> bool {
        let first_word = value.split(['|', ':', ',', ' ']).next().unwrap_or_default();
        let descriptions = &PATTERNS.labelled.descriptions;
        if descriptions.contains(&first_word.to_lowercase()) {
            return true;
        }
        let named = squashed(value);
        let named = named.strip_prefix('x').unwrap_or(&named);
        !self.is_literal && named.len() >= SHORTEST && squashed(&self.name).ends_with(named)
    }
}

/// Such as `form.password2`, which may be a password too.
fn is_name(value: &str) -> bool {
    let is_word = |part: &str| {
        let letters = part.trim_end_matches(char::is_numeric);
        !letters.is_empty() && letters.chars().all(char::is_alphabetic)
    };
    value.contains(['.', '_']) && value.split(['.', '_']).all(is_word)
}

/// Such as `x25519_private_key` or `credential`: code's name for one, and not one itself.
fn names_a_credential(value: &str) -> bool {
    const WORDS: [&str; 5] = ["key", "token", "secret", "credential", "credentials"];
    let is_identifier = |part: &str| {
        let is_readable = part.len() <= 6 || !is_jumbled(part);
        is_readable && !part.contains('-') && !part.starts_with(char::is_numeric)
    };
    let parts = || value.split(['.', '_']);
    parts().all(is_identifier) && parts().any(|part| WORDS.contains(&&*part.to_lowercase()))
}

/// In `a1b2;Database=main`, the value ends where the next field begins.
fn starts_with_field(text: &str) -> bool {
    text.trim_start_matches(|c: char| c == '_' || c.is_alphabetic())
        .starts_with(['=', ':'])
}
