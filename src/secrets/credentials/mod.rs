//! Text that is shaped like a credential.

mod labelled;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::escapes::find_and_merge;

/// One credential in a text.
#[derive(Debug, Clone)]
pub struct Credential {
    pub range: Range<usize>,
    /// Such as "an API key".
    pub kind: &'static str,
    /// Unmistakable enough to report. The rest are only worth hiding.
    pub certain: bool,
}

/// Keys that name their issuer.
const ISSUED: &[&str] = &[
    r"sk-[A-Za-z0-9_-]{16,}",
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16,}",
    r"AIza[A-Za-z0-9_-]{30,}",
    r"ya29\.[A-Za-z0-9_.-]{20,}",
    r"gh[pousr]_[A-Za-z0-9]{20,}",
    r"(?:github_pat_|glpat-|GOCSPX-|pypi-AgE|dop_v1_)[A-Za-z0-9_-]{20,}",
    r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}",
    r"(?:hf_|gsk_|npm_|r8_|whsec_|shpat_|xai-|pplx-|tvly-)[A-Za-z0-9]{28,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"hooks\.slack\.com/services/[A-Za-z0-9/]{24,}",
];

/// Commands and statements in which a password has a place, and no label.
const BEFORE_A_PASSWORD: &[&str] = &[
    r#"curl [ -~]*?(?:-u|--user) *["']?[^\s:]+:"#,
    r"(?:mysql|mariadb)[ -~]*? -p",
    r"(?:docker login|sshpass)[ -~]*? -p +",
    r"redis-cli[ -~]*? -a +",
    r"machine \S+\s+login \S+\s+password +",
    r"(?i-u:identified by) '",
    r#"(?:auth ?= ?|BasicAuth)\(["'][\w.@-]+["'], *["']"#,
];
/// Keys that open nothing.
const OTHER_KEYS: [&str; 7] = [
    "primary",
    "foreign",
    "cache",
    "idempotency",
    "partition",
    "object",
    "public",
];

/// Where a credential is, its kind, and whether it is certain.
type Spotted = (Range<usize>, (&'static str, bool));

struct Shape {
    kind: &'static str,
    /// Its group `secret` is the credential.
    pattern: Regex,
    /// Given the text before the secret and the secret: `None` for harmless text, else whether it is certain.
    judge: fn(&str, &str) -> Option<bool>,
}

static SHAPES: LazyLock<Vec<Shape>> = LazyLock::new(|| {
    let shape = |kind, pattern: &str, judge| Shape {
        kind,
        pattern: Regex::new(pattern).expect("it is tested"),
        judge,
    };
    // A key may follow a percent escape in a URL, which ends in a letter or digit.
    let start = "(?:^|[^A-Za-z0-9]|%[0-9A-Fa-f]{2})";
    let key_body = r"(?:[A-Za-z-]+: [^\n]*\s+)*[A-Za-z0-9+/=]{8,}(?:\s+[A-Za-z0-9+/=]{16,})*";
    let key_end = r"(?:[A-Za-z0-9+/=\s]*-----END [A-Z ]+-----)?";
    vec![
        shape(
            "an API key",
            &format!("{start}(?<secret>{})", ISSUED.join("|")),
            issued,
        ),
        shape(
            "a private key",
            &format!(
                r"(?<secret>-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----\s*{key_body}{key_end})"
            ),
            |_, _| Some(true),
        ),
        shape(
            "a signed token",
            r"(?<secret>eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]{4,}\.[A-Za-z0-9_-]{8,})",
            issued,
        ),
        shape(
            "a bot's token",
            r"(?<secret>[0-9]{8,10}:AA[A-Za-z0-9_-]{32,})",
            issued,
        ),
        shape(
            "an authorization token",
            r#"(?i:bearer|authorization["']?[ ]*[:=][ ]*["']?[a-z]+)[ ]+(?<secret>[A-Za-z0-9._~+/-]{8,}=*)"#,
            bearer,
        ),
        shape(
            "a password in a URL",
            r#"://[^\s/:@"'\\]*:(?<secret>[^\s/"'\\]{3,})@[A-Za-z0-9\[]"#,
            password,
        ),
        shape(
            "a password",
            &format!(
                r#"(?:{})["']?(?<secret>[^\s"'\\]{{4,}})"#,
                BEFORE_A_PASSWORD.join("|")
            ),
            password,
        ),
        shape(
            "a password or key",
            r"(?i-u:keys?|secret|passw(?:or)?d|token|auth|sig)(?-u:_[A-Z]+)?[[:punct:][:space:]&&[^_%]]{1,12}(?:[a-z]{1,8} ?= ?.?)?(?<secret>[A-Za-z0-9_+/=-]{20,}(?:\(|\.[a-z]{2,4}(?-u:\b))?)",
            random,
        ),
        shape(
            "a password or key",
            r"(?i-u:password)[ ,:|]{0,3}(?:\n\s+|'|[\x22'], [\x22'])(?<secret>[^\s\x22'\\]{6,})",
            |_, secret| {
                (is_mixed(secret) && !is_placeholder(secret) && !secret.contains(['(', ':', '=']))
                    .then_some(false)
            },
        ),
        shape(
            "a cookie",
            r#"(?i:cookie)["']?: *["']?(?<secret>[A-Za-z0-9_.-]+=[^\r\n"'\\]{4,})"#,
            |_, secret| (!is_placeholder(secret)).then_some(false),
        ),
    ]
});

/// The credentials in `text`, JSON-escaped or not, in order.
pub fn credentials(text: &str) -> Vec<Credential> {
    let mut find_written = |text: &str| {
        SHAPES
            .iter()
            .flat_map(|shape| shape.find(text))
            .chain(labelled::find(text))
            .collect()
    };
    let found = find_and_merge(text, &mut find_written, |(_, later), (_, earlier)| {
        later > earlier
    })
    .into_iter();
    found
        .map(|(range, (kind, certain))| Credential {
            range,
            kind,
            certain,
        })
        .collect()
}

impl Shape {
    fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Spotted> + 'a {
        self.pattern.captures_iter(text).filter_map(|found| {
            let secret = found.name("secret")?;
            let bare = secret.as_str().trim_end_matches(['.', ')', ']', '}', '>']);
            let certain = (self.judge)(&text[..secret.start()], bare)?;
            Some((
                secret.start()..secret.start() + bare.len(),
                (self.kind, certain),
            ))
        })
    }
}

fn issued(_: &str, secret: &str) -> Option<bool> {
    // Hyphenated words can start with `sk-` too.
    let is_words = secret
        .split('-')
        .all(|word| word.len() < 16 && word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_labelled = ["sk-proj-", "sk-ant-", "sk-test-", "sk-live-"]
        .iter()
        .any(|label| secret.starts_with(label));
    (!is_words || is_labelled).then(|| !is_words && !is_placeholder(secret))
}

fn bearer(before: &str, secret: &str) -> Option<bool> {
    let is_prose =
        secret.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && secret.len() < 24;
    let is_basic = before.ends_with("Basic ");
    (!is_prose && !is_placeholder(secret))
        .then(|| secret.len() >= 16 && (is_mixed(secret) || is_basic))
}

/// Whatever joins them, a random string near such a word is worth hiding.
fn random(before: &str, secret: &str) -> Option<bool> {
    let is_random = |part: &str| {
        part.len() >= 16
            && part.matches(char::is_numeric).count() >= 2
            && is_mixed(part)
            && !is_camel_case(part)
    };
    let lead = before[before.floor_char_boundary(before.len().saturating_sub(24))..].to_lowercase();
    let lead = lead.replace(['_', '-', ' '], "");
    let is_call_or_file = secret.contains(['(', '.']);
    let is_harmless = is_call_or_file
        || OTHER_KEYS
            .iter()
            .any(|kind| lead.contains(&format!("{kind}key")));
    (secret.split(['_', '-', '/']).any(is_random) && !is_harmless && !is_placeholder(secret))
        .then(|| lead.contains("apikey"))
}

/// Such as `endArchive64Locator`. The pieces of a random string are two characters long on average.
fn is_camel_case(name: &str) -> bool {
    let goes_on = |a: &u8, b: &u8| {
        if a.is_ascii_digit() {
            b.is_ascii_digit()
        } else {
            b.is_ascii_lowercase()
        }
    };
    let pieces: Vec<&[u8]> = name.as_bytes().chunk_by(goes_on).collect();
    let words = pieces
        .iter()
        .filter(|piece| piece.len() >= 4 && piece[0].is_ascii_uppercase());
    words.count() >= 2 && 3 * pieces.len() <= name.len()
}

fn password(_: &str, secret: &str) -> Option<bool> {
    (!is_placeholder(secret)).then(|| is_mixed(secret))
}

/// Whether it has both letters and digits, as words and numbers do not.
pub fn is_mixed(secret: &str) -> bool {
    secret.contains(|c: char| c.is_ascii_digit())
        && secret.contains(|c: char| c.is_ascii_alphabetic())
}

/// Such as `$TOKEN`, `<key>`, `YOUR_API_KEY` or `sk-xxxxxxxx`.
fn is_placeholder(secret: &str) -> bool {
    let is_variable = secret.contains('_')
        && secret
            .bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let lower = secret.to_ascii_lowercase();
    is_variable
        || secret.starts_with(['<', '{', '['])
        || secret.starts_with(['$', '%'])
            && (!is_mixed(secret) || secret[1..].starts_with(['{', '(']))
        || ["xxxxxx", "***", "...", "your-", "your_"]
            .iter()
            .any(|blank| lower.contains(blank))
}
