use rustc_hash::FxHashMap;

use super::finding::quote;
use super::{Check, Finding, Report, Subject};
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
    in_turns,
    in_files: None,
};

/// A dump of settings is one fault, and a longer list would not help to mend it.
const MOST_IN_A_SECTION: usize = 10;
const LEAD: usize = 20;

fn in_turns(subject: &Subject, report: &mut Report) {
    let mut known: FxHashMap<u64, Vec<Credential>> = FxHashMap::default();
    for turn in &subject.trace.turns {
        for leaf in turn.sent_leaves() {
            let found = known.entry(leaf.text.fingerprint()).or_insert_with(|| {
                credentials(&leaf.text)
                    .into_iter()
                    .filter(|found| found.certain)
                    .collect()
            });
            for Credential { range, kind, .. } in found.iter().take(MOST_IN_A_SECTION) {
                report.add(turn, &leaf.text[range.clone()], || {
                    let advice =
                        "revoke it, and let the tool that needs it read it from outside the prompt";
                    let what = format!(
                        "what looks like {kind} was sent to the model{}",
                        whereabouts(&leaf.text, range.start)
                    );
                    let count = if found.len() > MOST_IN_A_SECTION {
                        format!(" (one of {} there)", found.len())
                    } else {
                        String::new()
                    };
                    Finding::at(leaf, range.clone(), format!("{what}{count}; {advice}"))
                });
            }
        }
    }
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
