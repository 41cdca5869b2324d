//! Values that are secret only because the words before them say so.

use std::sync::LazyLock;

use regex::Regex;

use super::{Spotted, is_mixed, is_placeholder};

const LABELS: &str = "(?i:(?:api|access|secret|private|account|subscription|signing|encryption|master)[_ -]?key\
    |secret|token|credentials?|pass(?:word|wd|phrase)|pwd|authorization|cookie|пароль|密码|密钥)|_PASS";
const PASSWORDS: [&str; 7] = [
    "password",
    "passwd",
    "passphrase",
    "pwd",
    "_pass",
    "пароль",
    "密码",
];
/// Most things called a token are cursors, ids or pieces of text. These are not.
const ACCESS_TOKENS: [&str; 8] = [
    "access",
    "auth",
    "authorization",
    "api",
    "refresh",
    "session",
    "bot",
    "bearer",
];
/// The text under such a name is what a form says, in whatever language.
const CAPTIONS: [&str; 6] = ["forgot", "reset", "invalid", "wrong", "enter", "change"];
const SHORTEST: usize = 6;
/// A value is judged by this many bytes, or a long line of labels would take quadratic time.
const JUDGED: usize = 128;

/// A label, and what joins it to its value: an assignment, with or without a type, a shell's default,
/// a `value` field beside a name, the end of an XML tag or a table's cell, or the space after a flag.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let typed = r":? *(?i:&?(?:'static )?str|string|secretstr|optional\[str\]|str \| none)\?? *= *";
    let assigned = r"[ \t]*(?::=|:-|=>|[:=：])[ \t*]*";
    let join = format!(
        r#"["'`*\]]*(?:{typed}|{assigned}| is |,?\s+["']?value["']?: *|,"value":|>| +\| +| )"#
    );
    Regex::new(&format!(
        r#"(?<label>{LABELS})(?<join>{join})(?<quote>["'`]?)"#
    ))
    .expect("it is tested")
});

pub fn find(text: &str) -> impl Iterator<Item = Spotted> {
    let mut done = 0;
    LABELLED.captures_iter(text).filter_map(move |found| {
        let (label, start) = (
            found.name("label")?,
            Some(found.get_match().end()).filter(|start| *start >= done)?,
        );
        let name = &text[text.floor_char_boundary(label.start().saturating_sub(32))..label.end()];
        let (join, quote) = (found.name("join")?.as_str(), found["quote"].chars().next());
        let value = |end: usize| {
            Value::of(
                name,
                join,
                quote,
                &text[start..text.floor_char_boundary(end)],
            )
        };
        let certain = value(start + JUDGED)
            .filter(|value| value.text.len() >= SHORTEST)?
            .judge()?;
        done = start + value(text.len())?.text.len();
        Some((start..done, ("a password or key", certain)))
    })
}

struct Value<'a> {
    /// The label with the text before it, in lower case.
    name: String,
    join: &'a str,
    text: &'a str,
    is_quoted: bool,
    /// It stands where code cannot: in a tag, after a flag, or in an upper-case variable.
    is_literal: bool,
    /// Its label is spelt like an environment variable.
    is_upper_case: bool,
}

impl<'a> Value<'a> {
    fn of(name: &str, join: &'a str, quote: Option<char>, rest: &'a str) -> Option<Value<'a>> {
        let word = name
            .rsplit(|c: char| !c.is_alphanumeric() && !"_-<".contains(c))
            .next()?;
        let (is_flag, is_tag) = (word.starts_with("--"), word.starts_with('<'));
        let is_in_dockerfile = name[..name.len() - word.len()].ends_with("ENV ");
        if (join.trim_start_matches(['"', '\'', '`', '*']) == " " && !is_flag && !is_in_dockerfile)
            || (join.ends_with('>') && !join.ends_with("=>") && !is_tag)
        {
            return None;
        }
        let name = name.to_lowercase();
        let is_quoted = quote.is_some_and(|quote| quote != '`');
        // Only a password is a phrase. In `ask("Password: ") + x`, the quote opens nothing.
        let is_phrase = is_quoted && is_password(&name) && rest.starts_with(char::is_alphanumeric);
        let ends = |c: char| match c {
            _ if is_phrase => Some(c) == quote || c.is_control(),
            '"' | '\'' | '`' => true,
            '\\' => quote.is_none(),
            '<' => is_tag,
            _ => !c.is_ascii_graphic(),
        };
        let next_field = |at: usize| quote.is_none() && opens_field(&rest[at..]);
        let text = &rest[..rest
            .char_indices()
            .find(|(at, c)| ends(*c) || next_field(*at))
            .map_or(rest.len(), |(at, _)| at)];
        let text = if quote.is_some() {
            text
        } else {
            text.trim_end_matches([',', ';', '.', ')', ']', '}', '>'])
        };
        let is_upper_case = !word.contains(char::is_lowercase);
        let is_literal =
            is_flag || is_tag || is_in_dockerfile || (is_upper_case && matches!(join, "=" | ":-"));
        Some(Value {
            name,
            join,
            text,
            is_quoted,
            is_literal,
            is_upper_case,
        })
    }

    /// `None` for harmless text, else whether it is certain.
    fn judge(&self) -> Option<bool> {
        let Value {
            name,
            text,
            is_quoted,
            ..
        } = self;
        let is_elsewhere = text.starts_with(['/', '~', '=', '-']) || text.contains("://");
        if is_elsewhere
            || is_placeholder(text)
            || (!is_quoted && !self.is_literal && self.is_code())
        {
            return None;
        }
        let owner = name
            .strip_suffix("token")
            .map(|owner| owner.trim_end_matches(['_', '-', ' ']));
        let is_vague =
            owner.is_some_and(|owner| !ACCESS_TOKENS.iter().any(|word| owner.ends_with(word)));
        // As in `password=password2`, or in a form's "Confirm password".
        if text.to_lowercase().contains("password") && !self.is_literal {
            return (is_mixed(text) && !text.contains(' ')).then_some(false);
        }
        if is_password(name) && text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(false);
        }
        if is_mixed(text) && !text.contains(' ') {
            let is_long = text.len() >= if is_password(name) { 8 } else { 16 };
            // A bare `argon2id` says how passwords are kept.
            let is_word = text.len() < 12
                && text
                    .bytes()
                    .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
            let is_value =
                self.is_literal || (!is_vague && (*is_quoted || !(self.is_name() || is_word)));
            return (is_long || !is_vague)
                .then_some(is_long && is_value && !name.ends_with("cookie"));
        }
        (!is_vague && self.is_value_without_digits()).then_some(false)
    }

    /// Without digits, a bare value is easily a word, a type or the name of a variable.
    fn is_value_without_digits(&self) -> bool {
        let Value { name, text, .. } = self;
        if self.is_quoted {
            let label = name
                .trim_end_matches("password")
                .trim_end_matches(['_', '-', '.', ' ']);
            return text.len() >= 8
                && !(text.contains(' ') && CAPTIONS.iter().any(|word| label.ends_with(word)));
        }
        let is_words =
            is_password(name) && self.is_literal && self.is_name() && !text.contains("env");
        let is_setting = is_words
            || ((self.is_literal || self.join.ends_with('=')) && !text.contains(['.', '_']));
        let is_in_yaml = self.is_upper_case
            && text.chars().all(char::is_alphabetic)
            && !text.ends_with("String");
        let is_phrase = self.join != " is "
            && (is_in_yaml || text.chars().all(|c| c.is_lowercase() || c == '-'));
        (is_setting && text.len() >= 8) || (is_password(name) && is_phrase && text.len() >= 12)
    }

    /// A call, a type, or the name of a variable or field.
    fn is_code(&self) -> bool {
        let text = self.text;
        let goes_on = text
            .split([')', ']', '>'])
            .skip(1)
            .any(|after| after.starts_with(char::is_alphanumeric));
        (text.contains(['(', '[', '<']) && !goes_on)
            || text.contains("::")
            || (self.is_name() && self.join.ends_with("= "))
    }

    /// Such as `form.password2`, which may be a password too.
    fn is_name(&self) -> bool {
        let is_word = |part: &str| {
            part.starts_with(char::is_alphabetic)
                && part
                    .trim_end_matches(char::is_numeric)
                    .chars()
                    .all(char::is_alphabetic)
        };
        self.text.contains(['.', '_']) && self.text.split(['.', '_']).all(is_word)
    }
}

fn is_password(name: &str) -> bool {
    PASSWORDS.iter().any(|word| name.ends_with(word))
}

/// In `a1b2;Database=main`, the value ends where the next name begins.
fn opens_field(text: &str) -> bool {
    let name = text.strip_prefix([',', ';', '&']);
    name.is_some_and(|name| {
        name.trim_start_matches(|c: char| c == '_' || c.is_alphabetic())
            .starts_with(['=', ':'])
    })
}
