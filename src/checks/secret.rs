//! A credential that was sent to the model.

use super::finding::quote;
use super::{Check, Finding, Observer, Report, Step};
use crate::memo::Memo;
use crate::model::Section;
use crate::secrets::{Credential, credentials};
use crate::text::line_of;

pub const CHECK: Check = Check {
    name: "secret",
    fires: "something shaped like a credential was sent",
    rationale: "\
What a model is sent, it can repeat, and the provider may keep it. The shapes are keys with an issuer's
prefix, private keys, signed tokens, authorization headers, passwords in URLs, and values that are labelled
as a password or key. Placeholders such as `$API_KEY` are not reported. The finding never repeats the secret.",
    example: "turn 4  tool  DATABASE_URL=postgres://ops:[the real password]@db.internal/main",
    observer: || Box::new(Secrets::default()),
    in_files: None,
};

/// A dump of settings is one fault, and a longer list would not help to mend it.
const MOST_IN_A_SECTION: usize = 10;
const LEAD: usize = 20;

#[derive(Default)]
struct Secrets {
    /// By the fingerprint of the text.
    found: Memo<u64, Vec<Credential>>,
}

impl Observer for Secrets {
    fn observe(&mut self, step: &Step, report: &mut Report) {
        for (row, leaf) in step.new_sent() {
            let certain = || {
                credentials(&leaf.text)
                    .into_iter()
                    .filter(|found| found.certain)
                    .collect()
            };
            let found = self.found.get_or(leaf.text.fingerprint(), certain);
            for credential in found.iter().take(MOST_IN_A_SECTION) {
                let secret = &leaf.text[credential.range.clone()];
                report.add_in(step, row, secret, || {
                    describe(leaf, credential, found.len())
                });
            }
        }
    }
}

fn describe(
    leaf: &Section,
    Credential { range, kind, .. }: &Credential,
    in_section: usize,
) -> Finding {
    let mut what = format!(
        "what looks like {kind} was sent to the model{}",
        whereabouts(&leaf.text, range.start)
    );
    if in_section > MOST_IN_A_SECTION {
        what += &format!(" (one of {in_section} there)");
    }
    let advice = "revoke it, and let the tool that needs it read it from outside the prompt";
    Finding::at(leaf, range.clone(), format!("{what}; {advice}"))
}

/// Tells one credential of a section from the next, by the words that lead up to it.
fn whereabouts(text: &str, at: usize) -> String {
    let lead = text[text.floor_char_boundary(at.saturating_sub(LEAD))..at]
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    let line = line_of(text.as_bytes(), at);
    let after = if lead.trim().is_empty() {
        String::new()
    } else {
        format!(" after {}", quote(text, at - lead.len()..at))
    };
    format!(", on line {line}{after}")
}
