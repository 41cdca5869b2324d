//! Decides whether what a shape's pattern matched is a credential.

use serde::Deserialize;

use super::looks::{
    ends_in_encoded_data, has_random_part, is_jumbled, is_mixed, is_placeholder, is_words,
    squashed, tail,
};
use super::names_harmless_key;
use crate::text::is_uuid;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Harmless,
    /// Worth hiding, but not worth a finding.
    Likely,
    Certain,
}

impl Verdict {
    /// For text that is at least worth hiding.
    pub fn certain_if(is_certain: bool) -> Verdict {
        if is_certain {
            Verdict::Certain
        } else {
            Verdict::Likely
        }
    }

    pub fn likely_if(is_likely: bool) -> Verdict {
        if is_likely {
            Verdict::Likely
        } else {
            Verdict::Harmless
        }
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Judge {
    Issued,
    Authorization,
    Password,
    PasswordWithSlash,
    UrlUser,
    Random,
    AfterPassword,
    InProse,
    Address,
    Cookie,
}

impl Judge {
    /// `before` is all the text that comes before `secret`.
    pub fn verdict(self, before: &str, secret: &str) -> Verdict {
        match self {
            Judge::Issued => issued(before, secret),
            _ if is_placeholder(secret) => Verdict::Harmless,
            Judge::Authorization => authorization(before, secret),
            Judge::Password if is_port_mapping(secret) => Verdict::Harmless,
            Judge::Password => Verdict::certain_if(is_mixed(secret)),
            Judge::PasswordWithSlash => password_with_slash(before, secret),
            Judge::UrlUser => url_user(secret),
            Judge::Random => random(before, secret),
            Judge::AfterPassword => after_password(before, secret),
            Judge::InProse => in_prose(secret),
            Judge::Address => Verdict::likely_if(has_random_part(secret) || is_uuid(secret)),
            Judge::Cookie => Verdict::Likely,
        }
    }
}

/// As in `docker run --name mysql -p3306:3306`.
fn is_port_mapping(text: &str) -> bool {
    text.contains(':') && text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c))
}

/// A key that names its issuer.
fn issued(before: &str, secret: &str) -> Verdict {
    // Keys that are listed one a line look like wrapped base64.
    if !before.ends_with('\n') && ends_in_encoded_data(before) {
        return Verdict::Harmless;
    }
    // Hyphenated words can start with `sk-` too.
    let is_word = |word: &str| word.len() < 16 && word.bytes().all(|b| b.is_ascii_lowercase());
    let is_year = |word: &str| word.len() == 4 && word.bytes().all(|b| b.is_ascii_digit());
    let is_phrase = secret.split('-').all(|word| is_word(word) || is_year(word));
    if is_phrase {
        let kinds = ["sk-proj-", "sk-ant-", "sk-test-", "sk-live-"];
        return Verdict::likely_if(kinds.iter().any(|kind| secret.starts_with(kind)));
    }
    Verdict::certain_if(!is_placeholder(secret))
}

/// What follows `Bearer`, or the scheme of an `Authorization` header.
fn authorization(before: &str, secret: &str) -> Verdict {
    let lead = squashed(tail(before, 32));
    let schemes = ["bearer", "basic", "token", "apikey", "bot"];
    let is_header = schemes
        .iter()
        .any(|scheme| lead.ends_with(&format!("authorization{scheme}")));
    let is_one_word = secret.len() < 24 && secret.bytes().skip(1).all(|b| b.is_ascii_lowercase());
    // `Bearer madeup99` could be a token, while `bearer mid-2024` is prose.
    let is_numbered =
        lead.ends_with("bearer") && is_mixed(secret) && secret.chars().all(char::is_alphanumeric);
    if is_one_word || (is_words(secret) && !is_header && !is_numbered) {
        return Verdict::Harmless;
    }
    Verdict::certain_if(secret.len() >= 16 && (is_mixed(secret) || before.ends_with("Basic ")))
}

/// `app:pa/ss@db` has a password, but `host:8080/a@b` has a port and a path.
fn password_with_slash(before: &str, secret: &str) -> Verdict {
    let (scheme, user) = before.rsplit_once("://").unwrap_or_default();
    let is_web = ["http", "https", "ws", "wss", "file"]
        .iter()
        .any(|web| scheme.ends_with(web));
    let may_be_host = is_web || user.contains('.') || user == "localhost:";
    let first = secret.split('/').next().unwrap_or_default();
    let may_be_port = first.bytes().all(|byte| byte.is_ascii_digit()) || !is_mixed(secret);
    if secret.len() < 4 || (may_be_host && may_be_port) {
        return Verdict::Harmless;
    }
    Verdict::certain_if(is_mixed(secret))
}

/// What stands in the user's place in a URL that has no password.
fn url_user(secret: &str) -> Verdict {
    if has_random_part(secret) || is_uuid(secret) {
        return Verdict::Certain;
    }
    Verdict::likely_if(is_jumbled(secret) && !is_words(secret))
}

/// A random string near a word such as "key", whatever joins them.
fn random(before: &str, secret: &str) -> Verdict {
    let lead = tail(before, 24);
    let is_random = has_random_part(secret) || (is_uuid(secret) && names_whose_key(lead));
    let is_call_or_file = secret.contains(['(', '.']);
    if !is_random || is_call_or_file || names_harmless_key(lead) || ends_in_encoded_data(before) {
        return Verdict::Harmless;
    }
    Verdict::certain_if(squashed(lead).contains("apikey"))
}

/// A UUID under a bare `key` is an id. Under `OPENAI_KEY`, or as `?key=` in a URL, it is not.
fn names_whose_key(lead: &str) -> bool {
    let name = lead.trim_end_matches(|c: char| !c.is_alphabetic());
    let name = name.to_lowercase();
    match name.strip_suffix("key").or(name.strip_suffix("keys")) {
        Some(owner) => {
            owner.ends_with(|c: char| c.is_alphanumeric() || "_-?&".contains(c))
                || owner.ends_with("api ")
        }
        None => name.ends_with("secret") || name.ends_with("auth"),
    }
}

/// The next line or the next argument after the word "password".
fn after_password(before: &str, secret: &str) -> Verdict {
    // `["password", "address2"]` is a list of names, and no call.
    let is_list = before.ends_with(['"', '\''])
        && tail(before, 48).contains('[')
        && !tail(before, 48).contains('(')
        && secret.trim_end_matches(char::is_numeric).len() + 1 == secret.len()
        && is_words(secret);
    Verdict::likely_if(is_mixed(secret) && !secret.contains(['(', ':', '=']) && !is_list)
}

/// The word after "password" in a sentence. A term such as `sha256sum` has neither of these looks.
fn in_prose(secret: &str) -> Verdict {
    let has_both_cases = secret.contains(char::is_uppercase) && secret.contains(char::is_lowercase);
    let letters = secret.trim_end_matches(|c: char| !c.is_alphabetic());
    let is_numbered_word = letters.len() + 2 <= secret.len() && !secret.contains(['-', '_']);
    let is_code = secret.contains(['(', '=', '/', '.']);
    Verdict::likely_if(is_mixed(secret) && (has_both_cases || is_numbered_word) && !is_code)
}
