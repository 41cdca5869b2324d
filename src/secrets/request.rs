//! Keys in a request's body. Some gateways take the provider's key there, and a server's tool or a data
//! source has its own. What the model reads is not searched.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::redact::MARK;
use crate::model::Text;
use crate::provider::{is_prompt_field, items};
use crate::text::pattern;

/// The values of the fields that hold a key.
#[derive(Default)]
pub struct BodyKeys(Vec<String>);

impl BodyKeys {
    pub fn of_body(json: &str) -> BodyKeys {
        let mut keys = BodyKeys::default();
        if let Some(Value::Object(fields)) = parsed_if_it_may_hold_one(json) {
            for (name, value) in &fields {
                keys.add_field(name, value);
            }
        }
        keys
    }

    /// Each field is given by its name and its JSON.
    pub fn of_fields<'a>(fields: impl Iterator<Item = (&'a str, Text)>) -> BodyKeys {
        let mut keys = BodyKeys::default();
        for (name, json) in fields {
            if let Some(value) = parsed_if_it_may_hold_one(&json) {
                keys.add_field(name, &value);
            }
        }
        keys
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Those to take out wherever they stand. A plain word or a mail address may belong to the prompt too.
    pub fn unmistakable(&self) -> Vec<String> {
        let keys = self.0.iter().map(|value| without_scheme(value));
        let keys =
            keys.filter(|key| !key.chars().all(char::is_alphabetic) && !is_mail_address(key));
        keys.map(str::to_owned).collect()
    }

    pub fn taken_out_of(&self, json: String) -> String {
        let quoted = |text: &str| Value::from(text).to_string();
        let mut json = taken_out(json, &self.unmistakable());
        for value in &self.0 {
            json = json.replace(&quoted(value), &quoted(MARK));
        }
        json
    }

    fn add_field(&mut self, name: &str, value: &Value) {
        if name == "tools" {
            let names_a_server = |tool: &&Value| tool.get("server_label").is_some();
            for tool in items(value).iter().filter(names_a_server) {
                self.add(["", name], tool);
            }
        } else if !is_prompt_field(name) {
            self.add(["", name], value);
        }
    }

    fn add(&mut self, [outer, name]: [&str; 2], value: &Value) {
        let is_among_keys = lists_keys(outer) && holds_key(name);
        let is_key = is_among_keys || is_credential_field(name);
        match value {
            Value::String(text) if is_key && may_be_real(without_scheme(text)) => {
                self.0.push(text.clone());
            }
            Value::Array(items) => {
                for item in items {
                    self.add([outer, name], item);
                }
            }
            Value::Object(fields) => {
                for (inner, value) in fields {
                    self.add([name, inner], value);
                }
            }
            _ => {}
        }
    }
}

fn is_mail_address(text: &str) -> bool {
    text.split_once('@')
        .is_some_and(|(_, host)| host.contains('.'))
}

fn parsed_if_it_may_hold_one(json: &str) -> Option<Value> {
    static SIGN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"(?i-u)(?:key|token|authorization|secret|password|_string)"\s*:\s*"|(?:headers|authentication)""#,
        )
    });
    serde_json::from_str(SIGN.is_match(json).then_some(json)?).ok()
}

/// Whether a request's field of this name is a credential. `prompt_cache_key`, `eos_token` and
/// `prior_authorization` are not.
pub fn is_credential_field(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let tokens = "(?:access|auth|authorization|session|ad|bearer)_?token";
        let others = "(?:api|access)_?key|^authorization|secret|password|connection_string";
        pattern(&format!("(?i-u)(?:^|_)(?:{tokens}|{others})$"))
    });
    NAME.is_match(name)
}

/// Whether the fields of an object with this name are to be judged by [`holds_key`].
pub fn lists_keys(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.ends_with("headers") || name == "authentication"
}

/// Whether a header or a query's parameter of this name is a credential.
pub fn holds_key(name: &str) -> bool {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let anywhere = "auth|key|token|secret|password|signature|jwt|cookie|credential";
        // `code` and `sig` are Azure's names for a key in a query.
        let alone = "(?:^|[-_])pat(?:$|[-_])|^code$|^sig$";
        pattern(&format!("(?i-u){anywhere}|{alone}"))
    });
    NAME.is_match(name)
}

/// Without a word such as `Bearer`.
pub fn without_scheme(value: &str) -> &str {
    value.rsplit(' ').next().unwrap_or(value)
}

/// Local servers take stand-ins such as `ollama` or `not-needed`, which may be words of a reply.
pub fn may_be_real(key: &str) -> bool {
    const SHORTEST: usize = 12;
    const SHORTEST_OF_LETTERS_AND_DIGITS: usize = 8;
    let is_mixed = key.contains(char::is_numeric) && key.contains(char::is_alphabetic);
    key.len() >= SHORTEST || (is_mixed && key.len() >= SHORTEST_OF_LETTERS_AND_DIGITS)
}

pub fn taken_out(mut text: String, keys: &[String]) -> String {
    for key in keys {
        if text.contains(key) {
            text = text.replace(key, MARK);
        }
    }
    text
}
