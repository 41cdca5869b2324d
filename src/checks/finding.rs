//! What a check reports.

use std::ops::Range;

use rustc_hash::FxHashSet;

use crate::display;
use crate::model::{Basis, Section, SectionId, TurnId, hash_of};
use crate::secrets::{credentials, redact};
use crate::text::clip;
use crate::text::escapes::decoded;

const LONGEST_QUOTE: usize = 70;
const LONGEST_CREDENTIAL: usize = 4096;

/// One fault, however many turns it lasts.
#[derive(Debug, Clone, Default)]
pub struct Finding {
    pub check: &'static str,
    /// Equal for the same fault in another run, even if its turns, counts or wording differ.
    pub identity: u64,
    /// The turns that have it, ascending. Empty for a finding in a workspace.
    pub turns: Vec<TurnId>,
    /// The section, as the first of those turns has it.
    pub section: Option<SectionId>,
    /// The exact text, as bytes of that section.
    pub range: Option<Range<usize>>,
    /// The workspace's file, relative to its root.
    pub file: Option<String>,
    /// The line in that file, counted from 1.
    pub line: Option<usize>,
    pub bot: Option<String>,
    pub scenario: Option<String>,
    /// What is wrong, where, and what to do. It holds no credential.
    pub message: String,
}

impl Finding {
    /// The first turn that has it.
    pub fn turn(&self) -> Option<TurnId> {
        self.turns.first().copied()
    }

    /// Such as "turns 14-22, memory/mem_188" or "prompts/role.md, bot ops".
    pub fn place(&self) -> String {
        let parts = [
            (!self.turns.is_empty()).then(|| display::turns(&self.turns)),
            self.file.as_ref().map(|file| {
                self.line
                    .map_or(file.clone(), |line| format!("{file}:{line}"))
            }),
            self.bot.as_ref().map(|bot| format!("bot {bot}")),
            self.scenario
                .as_ref()
                .map(|scenario| format!("scenario {scenario}")),
            self.section.as_deref().map(str::to_owned),
        ];
        redact::text(&parts.into_iter().flatten().collect::<Vec<_>>().join(", ")).into_owned()
    }

    pub(super) fn new(message: String) -> Finding {
        Finding {
            message,
            ..Finding::default()
        }
    }

    pub(super) fn about(section: &Section, message: String) -> Finding {
        Finding {
            section: Some(section.id.clone()),
            ..Finding::new(message)
        }
    }

    pub(super) fn at(section: &Section, range: Range<usize>, message: String) -> Finding {
        Finding {
            range: Some(range),
            ..Finding::about(section, message)
        }
    }
}

/// How the findings of two runs differ.
#[derive(Debug, Clone, Default)]
pub struct Comparison {
    pub appeared: Vec<Finding>,
    pub gone: Vec<Finding>,
}

impl Comparison {
    pub fn between(before: &[Finding], after: &[Finding]) -> Comparison {
        let only_in = |these: &[Finding], others: &[Finding]| {
            let others: FxHashSet<u64> = others.iter().map(|finding| finding.identity).collect();
            these
                .iter()
                .filter(|finding| !others.contains(&finding.identity))
                .cloned()
                .collect()
        };
        Comparison {
            appeared: only_in(after, before),
            gone: only_in(before, after),
        }
    }
}

/// The same fault in two files of a workspace is two findings.
pub fn in_file(identity: u64, file: Option<&str>) -> u64 {
    hash_of((identity, file))
}

/// Part of a text in quotation marks, short and on one line.
pub fn quote(text: &str, range: Range<usize>) -> String {
    // A credential that is cut in half would no longer be known as one, so look around the range.
    let start = text.floor_char_boundary(range.start.saturating_sub(LONGEST_CREDENTIAL));
    let around = &text[start..text.ceil_char_boundary(range.end + LONGEST_CREDENTIAL)];
    let secrets = credentials(around)
        .into_iter()
        .map(|found| start + found.range.start..start + found.range.end);
    let clean = redact::without(text, range, secrets);
    let clean = decoded(&clean);
    format!(
        "\"{}\"",
        clip(
            &clean
                .split_whitespace()
                .take(LONGEST_QUOTE)
                .collect::<Vec<_>>()
                .join(" "),
            LONGEST_QUOTE
        )
    )
}

/// A section's id, with its source if that is more than a guess.
pub fn named(section: &Section) -> String {
    match section.source.basis {
        Basis::Inferred => section.id.to_string(),
        _ => format!("{} ({})", section.id, section.source.value),
    }
}
