//! A credential that was sent to the model.

use rustc_hash::FxHashMap;

use super::finding::{kind_of, quote};
use super::surroundings::in_line;
use super::{Check, CheckReport, CheckStep, Finding, Observer};
use crate::memo::TextMemo;
use crate::model::{Section, Unread, hash_of};
use crate::secrets::{Credential, credentials};
use crate::text::line_of;

pub const CHECK: Check = Check {
    name: "secret",
    fires: "something shaped like a credential was sent",
    rationale: "\
What a model is sent, it can repeat, and the provider may keep it. The shapes are keys with an issuer's
prefix, private keys, signed tokens, authorization headers, passwords in URLs, and values that are labelled
as a password or key. Placeholders such as `$API_KEY` are not reported. The finding never repeats the secret.
A credential is one finding wherever it is sent, and so are different ones in the same place, such as each user's token.",
    example: "turn 4  tool  DATABASE_URL=postgres://ops:[the real password]@db.internal/main",
    observer: || Box::new(Secrets::default()),
};

/// A dump of settings is one fault, and a longer list would not help to mend it.
const MOST_IN_A_SECTION: usize = 10;
const LEAD: usize = 20;

#[derive(Default)]
struct Secrets {
    /// By the fingerprint of the text.
    found: TextMemo<u64, Vec<Credential>>,
    /// Where each credential was first seen, both as hashes.
    places: FxHashMap<u64, u64>,
    /// How many different credentials each place has had.
    counts: FxHashMap<u64, usize>,
}

impl Observer for Secrets {
    fn observe(&mut self, step: &CheckStep, report: &mut CheckReport) {
        let leaves = step.new_leaves.iter().copied();
        for (row, leaf) in leaves.filter(|(_, leaf)| reached_provider(leaf)) {
            let certain = || {
                credentials(&leaf.text)
                    .into_iter()
                    .filter(|found| found.certain)
                    .collect()
            };
            let found = self.found.for_text(&leaf.text, certain);
            let mut labels = Vec::new();
            for credential in found.iter().take(MOST_IN_A_SECTION) {
                let label = label(leaf, credential);
                let nth = labels.iter().filter(|earlier| **earlier == label).count();
                labels.push(label);
                let secret = hash_of(&leaf.text[credential.range.clone()]);
                let is_new = !self.places.contains_key(&secret);
                let place = *self.places.entry(secret).or_insert(hash_of((label, nth)));
                report.add_in(step, row, place, || describe(leaf, credential, found.len()));
                if is_new {
                    let count = self.counts.entry(place).or_default();
                    *count += 1;
                    if *count == 2 {
                        report.append(place, "; do so for the others that were sent in its place");
                    }
                }
            }
        }
    }
}

/// The provider has also what it keeps from the model.
fn reached_provider(leaf: &Section) -> bool {
    let unread = leaf.part.as_ref().and_then(|part| part.unread);
    leaf.is_sent() || unread.is_some_and(|why| why != Unread::Withheld)
}

/// Equal for credentials of one kind that follow the same word in the same kind of section.
fn label(leaf: &Section, credential: &Credential) -> u64 {
    let (before, _) = in_line(&leaf.text, &credential.range);
    let word = before.split_whitespace().next_back();
    hash_of((kind_of(leaf), leaf.tool(), credential.kind, word))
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
    let after = if lead.trim().is_empty() || lead.contains('\x1B') {
        String::new()
    } else {
        format!(" after {}", quote(text, at - lead.len()..at))
    };
    format!(", on line {line}{after}")
}
