//! Takes credentials out of whatever leaves the program.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, MatchKind};
use serde_json::{Map, Value};

use super::credentials::{credentials, is_mixed};
use crate::text::escapes::find_through_escapes;

/// What stands in place of a credential.
pub const MARK: &str = "[redacted]";
/// No key is longer, and looking for a longer text everywhere would be slow.
const LONGEST_LEARNT: usize = 8192;

/// `text` without its credentials.
pub fn text(text: &str) -> Cow<'_, str> {
    let mut redactor = Redactor::default();
    redactor.learn(text);
    redactor.text(text)
}

/// Takes the credentials out of every string and key of `value`.
pub fn json(value: &mut Value) {
    let mut redactor = Redactor::default();
    redactor.learn_json(value);
    redactor.json(value);
}

/// Redacts several texts as one. A password is known by the words beside it, so once it has been
/// learnt in one place, it is also taken out where it stands alone.
#[derive(Default)]
pub struct Redactor {
    known: BTreeSet<String>,
    /// The same, each from its end.
    backwards: BTreeSet<String>,
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Redactor {
    /// Remembers the credentials in `text`.
    pub fn learn(&mut self, text: &str) {
        self.learn_field("", text);
    }

    /// Remembers the credentials in `value`.
    pub fn learn_json(&mut self, value: &Value) {
        self.learn_under("", value);
    }

    /// As [`Redactor::learn_json`], for the value of the field `name`.
    pub fn learn_under(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) => self.learn_field(name, text),
            Value::Array(items) => items.iter().for_each(|item| self.learn_under(name, item)),
            Value::Object(fields) => {
                let outer = label_of(fields).unwrap_or(name);
                fields
                    .iter()
                    .for_each(|(key, value)| self.learn_under(name_of(outer, key), value));
            }
            _ => {}
        }
    }

    fn learn_field(&mut self, name: &str, text: &str) {
        for secret in in_field(name, text).into_iter().map(|range| &text[range]) {
            // A short or plain word would also be found where it means something else.
            let shortest = if is_mixed(secret) { 7 } else { 20 };
            if (shortest..LONGEST_LEARNT).contains(&secret.len())
                && self.known.insert(secret.to_owned())
            {
                self.backwards.insert(secret.chars().rev().collect());
                self.finder.take();
            }
        }
    }

    /// `text` without the credentials that it shows or that have been learnt.
    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.field("", text)
    }

    /// As [`Redactor::text`], for every string and key. Returns whether anything changed.
    pub fn json(&self, value: &mut Value) -> bool {
        self.json_under("", value)
    }

    /// As [`Redactor::json`], for the value of the field `name`.
    pub fn json_under(&self, name: &str, value: &mut Value) -> bool {
        let mut changed = false;
        match value {
            Value::String(text) => {
                if let Cow::Owned(clean) = self.field(name, text) {
                    (*text, changed) = (clean, true);
                }
            }
            Value::Number(number)
                if !name.is_empty() && !in_field(name, &number.to_string()).is_empty() =>
            {
                (*value, changed) = (MARK.into(), true);
            }
            Value::Array(items) => items
                .iter_mut()
                .for_each(|item| changed |= self.json_under(name, item)),
            Value::Object(fields) => {
                let outer = label_of(fields).unwrap_or(name).to_owned();
                for (key, mut value) in std::mem::take(fields) {
                    let clean = self.text(&key);
                    changed |= self.json_under(name_of(&outer, &key), &mut value) || clean != key;
                    fields.insert(clean.into_owned(), value);
                }
            }
            _ => {}
        }
        changed
    }

    /// The end of a known credential that opens `text`, or the start of one that closes it: a
    /// section can begin or be cut anywhere.
    fn cut_at_an_edge(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let begins_one = |all: &BTreeSet<String>, piece: String| {
            piece.len() >= 6
                && is_mixed(&piece)
                && all
                    .range(piece.clone()..)
                    .next()
                    .is_some_and(|next| next.starts_with(&piece))
        };
        let is_break = |c: char| !c.is_ascii_alphanumeric() && !"_-+/".contains(c);
        let (first, last) = (
            text.split(is_break).next().unwrap_or_default(),
            text.rsplit(is_break).next().unwrap_or_default(),
        );
        let head =
            begins_one(&self.backwards, first.chars().rev().collect()).then_some(0..first.len());
        head.into_iter().chain(
            begins_one(&self.known, last.to_owned()).then_some(text.len() - last.len()..text.len()),
        )
    }

    fn field<'a>(&self, name: &str, text: &'a str) -> Cow<'a, str> {
        let mut secrets = in_field(name, text);
        let build = || {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(&self.known)
                .ok()
        };
        if let Some(finder) = self
            .finder
            .get_or_init(|| (!self.known.is_empty()).then(build).flatten())
        {
            let mut find = |text: &str| {
                finder
                    .find_iter(text)
                    .map(|found| (found.range(), ()))
                    .collect()
            };
            secrets.extend(
                find_through_escapes(text, &mut find)
                    .into_iter()
                    .map(|(range, ())| range),
            );
        }
        secrets.extend(self.cut_at_an_edge(text));
        if secrets.is_empty() {
            return Cow::Borrowed(text);
        }
        secrets.sort_by_key(|range| range.start);
        Cow::Owned(without(text, 0..text.len(), secrets))
    }
}

/// `range` of `text`, with a mark in place of each of the ordered `secrets`.
pub fn without(
    text: &str,
    range: Range<usize>,
    secrets: impl IntoIterator<Item = Range<usize>>,
) -> String {
    let (mut clean, mut done) = (String::new(), range.start);
    for secret in secrets
        .into_iter()
        .filter(|secret| secret.end > range.start && secret.start < range.end)
    {
        if secret.start >= done || clean.is_empty() {
            clean.extend([&text[done..secret.start.max(done)], MARK]);
        }
        done = secret.end.clamp(done, range.end);
    }
    clean + &text[done..range.end]
}

/// A list of settings may be written `{"name": …, "value": …}`.
fn label_of(fields: &Map<String, Value>) -> Option<&str> {
    fields.get("name").or(fields.get("key"))?.as_str()
}

/// A template's variable may be written `"name": {"value": …}`. A header of any name may be secret.
fn name_of<'a>(outer: &'a str, key: &'a str) -> &'a str {
    match key {
        "value" => outer,
        // A tool's schema may have a property that is called `headers`.
        "description" | "title" => key,
        _ if outer.eq_ignore_ascii_case("headers") => "secret",
        _ => key,
    }
}

/// The credentials in a field's text, given that its name may say it is one.
fn in_field(name: &str, text: &str) -> Vec<Range<usize>> {
    let lead = if name.is_empty() {
        String::new()
    } else {
        format!("{name}=\"")
    };
    let found = credentials(&format!("{lead}{text}"))
        .into_iter()
        .map(|found| found.range);
    found
        .filter(|range| range.start >= lead.len())
        .map(|range| range.start - lead.len()..range.end - lead.len())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn credentials_go_and_their_surroundings_stay() {
        let key = format!("sk-{}", "made0up1".repeat(4));
        let pem = format!(
            "-----BEGIN RSA {0}-----\nbWFkZSB1cCBrZXk0\nbWE=\n-----END RSA {0}-----",
            "PRIVATE KEY"
        );
        let bot = format!("123456789:AA{}", "made0up1".repeat(4));
        let cases = [
            ("use @.", key.as_str()),
            ("密钥是@，别外传", &key),
            (r#"{"log":"line\n@\n"}"#, &key),
            ("https://example.com/?q=key%3D@", &key),
            ("before\n@\nafter", &pem),
            (r#"{"key":"@\n"}"#, &pem.replace('\n', r"\n")),
            ("Authorization: Bearer @", "made-up-token"),
            ("authorization: Basic @", "bWFkZTp1cA=="),
            ("postgres://ops:@@db/main", "madeup"),
            ("DB_PASSWORD=@", "swordfish"),
            ("The password is @.", "hunter2"),
            ("postgres://app:@@db/main", "p@ssW0rd"),
            ("password: \"@\" and more", "correct horse battery"),
            ("password=@ next", "ab(Def9)xq1"),
            ("DB_PASSWORD=@", "pa(ss9word"),
            ("password: @", "Ab9x;k2,Lq8z"),
            ("Server=db;Pwd=@;Database=main", "madeup99"),
            ("<password>@</password>", "madeup99"),
            (r#"{"name": "DB_PASSWORD", "value": "@"}"#, "madeup99"),
            ("- name: API_KEY\n  value: @\n", "madeup99"),
            ("DB_PASS=@", "madeup99"),
            ("password: @", "Summer.2026"),
            ("password: @", "john.doe1"),
            ("пароль: '@'", "Выдумка 99"),
            ("login --password @ --verbose", "madeup99"),
            ("curl -s -u admin:@ https://example.com", "madeup99"),
            ("mysql -u root -p@ shop", "madeup99"),
            ("Cookie: @\nAccept: all", "id=madeup; other=madeup99"),
            ("authorization_token=@", "madeup99"),
            ("POSTGRES_PASSWORD: @", "BlueOtterJumps"),
            ("DB_PASSWORD=@", "blue_otter_jumps"),
            ("DB_PASSWORD=@", "Blue.Otter.Jumps"),
            ("https://example.com/bot@/getMe", &bot),
            (r#"{\"client_secret\": \"@\"}"#, r"made\/up\/0123456789"),
        ];
        let near_a_label = [
            r#"os.environ["OPENAI_API_KEY"] = "@""#,
            "AZURE_OPENAI_KEY=@",
            "| API key | @ |",
            r#"const apiKey: string = "@";"#,
            "SECRET_KEY_BASE=@",
            r#""api_keys": ["@"]"#,
            r#"{"auth":"@"}"#,
            r#"os.getenv("API_KEY", "@")"#,
            "ENV API_TOKEN @",
            "set aws_secret_access_key @",
            "https://example.com/mcp?key=@&a=1",
            "https://example.com/?sig=@",
        ];
        let after_password = [
            "password:\n  @",
            "password: |\n  @",
            r#"define("DB_PASSWORD", "@")"#,
            "WITH PASSWORD '@'",
            r#"db_password: str = "@""#,
            r#"const DB_PASSWORD: &str = "@";"#,
            r#"val password: String = "@""#,
            r#"var password string = "@""#,
            r#"const apiKey: string = "@";"#,
            "ENV DB_PASSWORD @",
            "DB_PASSWORD: ${DB_PASSWORD:-@}",
            "docker login -u ops -p @ example.com",
            "sshpass -p '@' ssh ops",
            "redis-cli -h db -a @ ping",
            "machine example.com\n  login ops\n  password @",
            "CREATE USER ops IDENTIFIED BY '@';",
            r#"get(url, auth=("ops", "@"))"#,
            "| password | @ |",
        ];
        let random = "made0up1".repeat(3);
        let cases = cases
            .into_iter()
            .chain(near_a_label.map(|around| (around, &*random)))
            .chain(after_password.map(|around| (around, "madeup99")));
        for (around, secret) in cases.chain([("password: @", "84736251")]) {
            assert_eq!(
                text(&around.replacen('@', secret, 1)),
                around.replacen('@', MARK, 1)
            );
        }
    }

    #[test]
    fn ordinary_text_stays() {
        for plain in [
            "a task-specific-configuration-2024 and sk-learn-is-a-library",
            "Send a Bearer authentication header. The password is required.",
            "password: string; token = get_token(user1); api_key=os.environ['K2']",
            "fn log_in(password: win32::PCWSTR, secret: Option<u64>, passwd: SecretString, token=my_api_token)",
            "connect(password=stored_password), connect(password=password)",
            r#"Bearer responsibilities; {"password": "Confirm password", "signature": "EqQBCkYIBhgCIkB2made0up1made0up1"}"#,
            "key: default_task_system_2024_v2, author 3f2a9c0d1e2b4f5a6c7d8e9f",
            "key = encodeUtf8ToBase64Url(x); const token = parseJwtHs256Claims2(req); sig == stringEndArchive64Locator",
            r#"{"Key": "uploads/made0up1made0up1made0up1.png"}, primary key 01MADE0UP1MADE0UP1MADE0UP1"#,
            r#"{"forgot_password": "Mot de passe oublié ?"}, DB_PASSWORD: SecretString, PASSWORD=process.env.PASS"#,
            "| password | required | and | token | description |, the DB_PASSWORD environment variable",
            r#"ask("Password: ") + prompt("Once more, please")"#,
            "password = request.form.password2; secret = new_secret1; if token>limit99: pass",
            "Reset the password using2fa. PWD=/home/ops, mysql --port 3306, first_pass=level2two",
            "API_KEY=$OPENAI_API_KEY, api_key: \"YOUR_API_KEY\", password=<password>",
            "max_tokens: 4096, token: utf8mb4, https://example.com:8080/a@b, password=[redacted]",
        ] {
            assert_eq!(text(plain), plain);
        }
    }

    #[test]
    fn headers_numbers_and_halves_go_but_a_plain_word_does_not_spread() {
        let key = format!("sk-{}", "made0up1".repeat(4));
        let (start, end) = key.split_at(12);
        let mut value = json!([{"headers": {"X-Mine": "madeup99"}, "password": 84736251}, key, format!("a {start}"), format!("{end} b"), "pwd='administrator'", "Ask the administrator"]);
        json(&mut value);
        assert_eq!(
            value,
            json!([{"headers": {"X-Mine": MARK}, "password": MARK}, MARK, "a [redacted]", "[redacted] b", "pwd='[redacted]'", "Ask the administrator"])
        );
    }

    #[test]
    fn a_schema_that_describes_secrets_stays() {
        let about = json!({"type": "object", "title": "RequestHeaders", "description": "Optional values to send"});
        let schema = json!({"properties": {"headers": about, "password": about, "api_key": about}, "required": ["password"]});
        let mut redacted = schema.clone();
        json(&mut redacted);
        assert_eq!(redacted, schema);
    }

    #[test]
    fn a_secret_known_by_its_field_also_goes_where_it_stands_alone() {
        let mut value = json!({"text": "Log in with tr0ub4dor.", "tr0ub4dor": 1, "password": {"value": "tr0ub4dor"}});
        json(&mut value);
        assert_eq!(
            value,
            json!({"text": "Log in with [redacted].", MARK: 1, "password": {"value": MARK}})
        );
        let mut listed = json!([{"name": "DB_PASSWORD", "value": "tr0ub4dor"}]);
        json(&mut listed);
        assert_eq!(listed[0]["value"], MARK);
    }
}
