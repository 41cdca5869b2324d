//! Values that are secret only because the words before them say so.

use std::sync::LazyLock;

use regex::Regex;

use super::{Spotted, is_mixed, is_placeholder};

const LABELS: &str = "(?i:(?:api|access|secret|private|account|subscription|signing|encryption|master)[_ -]?key\
    |secret|token|credentials?|pass(?:word|wd|phrase)|pwd|authorization|cookie|пароль|密码|密钥)|_PASS";
const PASSWORDS: [&str; 7] = ["password", "passwd", "passphrase", "pwd", "_pass", "пароль", "密码"];
/// Most things called a token are cursors, ids or pieces of text. These are not.
const ACCESS_TOKENS: [&str; 8] = ["access", "auth", "authorization", "api", "refresh", "session", "bot", "bearer"];
const SHORTEST: usize = 6;
const LONGEST: usize = 4096;

/// A label, and what joins it to its value: an assignment, a `value` field beside a name, the end
/// of an XML tag, or the space after a flag.
static LABELLED: LazyLock<Regex> = LazyLock::new(|| {
    let join = r#"["'`*]*(?:[ \t]*(?::=|=>|[:=：])[ \t*]*| is |,?\s+["']?value["']?: *|,"value":|>| )"#;
    Regex::new(&format!(r#"(?<label>{LABELS})(?<join>{join})(?<quote>["'`]?)"#)).expect("it is tested")
});

pub fn find(text: &str) -> impl Iterator<Item = Spotted> {
    let mut done = 0;
    LABELLED.captures_iter(text).filter_map(move |found| {
        let (label, start) = (found.name("label")?, found.get_match().end());
        let name = &text[text.floor_char_boundary(label.start().saturating_sub(32))..label.end()];
        let rest = &text[start..text.floor_char_boundary(start + LONGEST)];
        let value = Value::of(name, found.name("join")?.as_str(), found["quote"].chars().next(), rest);
        let value = value.filter(|value| start >= done && value.text.len() >= SHORTEST)?;
        let certain = value.judge()?;
        done = start + value.text.len();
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
}

impl<'a> Value<'a> {
    fn of(name: &str, join: &'a str, quote: Option<char>, rest: &'a str) -> Option<Value<'a>> {
        let word = name.rsplit(|c: char| !c.is_alphanumeric() && !"_-<".contains(c)).next()?;
        let (is_flag, is_tag) = (word.starts_with("--"), word.starts_with('<'));
        if (join.trim_start_matches(['"', '\'', '`', '*']) == " " && !is_flag)
            || (join.ends_with('>') && !join.ends_with("=>") && !is_tag)
        {
            return None;
        }
        let name = name.to_lowercase();
        // Only a password has spaces in it.
        let has_spaces = quote.is_some_and(|quote| quote != '`') && is_password(&name);
        let ends = |c: char| match c {
            ' ' => !has_spaces,
            '"' | '\'' | '`' => quote.is_none_or(|quote| quote == c) || !has_spaces,
            '\\' => quote.is_none(),
            '<' => is_tag,
            _ => !c.is_ascii_graphic(),
        };
        let text = rest.split(ends).next()?;
        let text = if quote.is_some() {
            text
        } else {
            before_next_field(text).trim_end_matches([',', ';', '.', ')', ']', '}', '>'])
        };
        let is_variable = join == "=" && !word.contains(char::is_lowercase);
        Some(Value {
            name,
            join,
            text,
            is_quoted: quote.is_some_and(|quote| quote != '`'),
            is_literal: is_flag || is_tag || is_variable,
        })
    }

    /// `None` for harmless text, else whether it is certain.
    fn judge(&self) -> Option<bool> {
        let Value { name, text, is_quoted, .. } = self;
        let is_elsewhere = text.starts_with(['/', '~', '=', '-']) || text.contains("://");
        if is_elsewhere || is_placeholder(text) || (!is_quoted && !self.is_literal && self.is_code()) {
            return None;
        }
        let owner = name.strip_suffix("token").map(|owner| owner.trim_end_matches(['_', '-', ' ']));
        let is_vague = owner.is_some_and(|owner| !ACCESS_TOKENS.iter().any(|word| owner.ends_with(word)));
        if is_mixed(text) && !text.contains(' ') {
            let is_long = text.len() >= if is_password(name) { 8 } else { 16 };
            return (is_long || !is_vague).then_some(is_long && !is_vague && !name.ends_with("cookie"));
        }
        // Without digits, a bare value is easily a word, a type or the name of a variable.
        let is_setting = (self.is_literal || self.join.ends_with('=')) && !text.contains(['.', '_']);
        let is_phrase = is_password(name) && self.join != " is " && text.chars().all(|c| c.is_lowercase() || c == '-');
        let least = if *is_quoted || is_setting { 8 } else { 12 };
        (!is_vague && (*is_quoted || is_setting || is_phrase) && text.len() >= least).then_some(false)
    }

    /// A call, a type, or the name of a variable or field.
    fn is_code(&self) -> bool {
        let text = self.text;
        let goes_on = text.split([')', ']', '>']).skip(1).any(|after| after.starts_with(char::is_alphanumeric));
        let is_word = |part: &str| part.trim_end_matches(char::is_numeric).chars().all(char::is_alphabetic);
        let is_name = text.split(['.', '_']).all(is_word)
            && (text.contains('.') || (text.contains('_') && self.join.ends_with("= ")));
        (text.contains(['(', '[', '<']) && !goes_on) || text.contains("::") || is_name
    }
}

fn is_password(name: &str) -> bool {
    PASSWORDS.iter().any(|word| name.ends_with(word))
}

/// In `a1b2;Database=main`, the value ends where the next name begins.
fn before_next_field(text: &str) -> &str {
    let names_field =
        |at: &usize| text[at + 1..].trim_start_matches(|c: char| c == '_' || c.is_alphabetic()).starts_with(['=', ':']);
    text.match_indices([',', ';', '&']).map(|(at, _)| at).find(names_field).map_or(text, |at| &text[..at])
}
