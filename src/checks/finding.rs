//! What a check reports.

use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::ALL;
use super::surroundings::in_line;
use crate::analysis::conversations;
use crate::display;
use crate::model::{Basis, Section, SectionId, Source, ThreadId, Trace, TurnId, hash_of};
use crate::secrets::{credentials, redact};
use crate::text::escapes::decoded;
use crate::text::{counted, in_quotes};

const LONGEST_QUOTE: usize = 70;
const LONGEST_CREDENTIAL: usize = 4096;
/// How many findings of one check come before those of the next.
const FIRST_OF_A_CHECK: usize = 3;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    /// It is often intended, and does not change the exit code.
    Note,
}

/// One fault, however many turns it lasts.
#[derive(Debug, Clone, Default)]
pub struct Finding {
    pub check: &'static str,
    pub severity: Severity,
    /// Equal for the same fault in another run, even if its turns, counts or wording differ.
    pub identity: u64,
    /// The turns that have it, ascending. Empty for a finding in a workspace.
    pub turns: Vec<TurnId>,
    /// The section, as the first of those turns has it.
    pub section: Option<SectionId>,
    /// The exact text, as bytes of that section.
    pub range: Option<Range<usize>>,
    /// The file that the text was matched to, or the workspace's file, relative to its root.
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

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Such as "conversations conv-441, conv-485" or "500 conversations". `None` if the turns say as much.
    pub fn conversations(&self, trace: &Trace) -> Option<String> {
        const MOST_NAMED: usize = 5;
        let threads = conversations(trace, &self.turns);
        let names: Vec<_> = threads
            .iter()
            .take(MOST_NAMED)
            .map(ToString::to_string)
            .collect();
        let text = match &threads[..] {
            [] | [ThreadId::Inferred(_)] => return None,
            [only] => format!("conversation {only}"),
            few if few.len() <= MOST_NAMED => format!("conversations {}", names.join(", ")),
            many => counted(many.len(), "conversation"),
        };
        Some(redact::text(&text).into_owned())
    }

    /// Such as `prompts/role.md:3`.
    pub fn file_and_line(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(
            self.line
                .map_or(file.clone(), |line| format!("{file}:{line}")),
        )
    }

    /// Such as "turns 14-22, memory/mem_188" or "prompts/role.md, bot ops".
    pub fn place(&self) -> String {
        let parts = [
            (!self.turns.is_empty()).then(|| display::turns(&self.turns)),
            self.file_and_line(),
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
        let finding = Finding {
            section: Some(section.id.clone()),
            ..Finding::new(message)
        };
        if section.source.basis == Basis::Matched {
            finding.written_at(&section.source.value)
        } else {
            finding
        }
    }

    /// For a fault of a whole turn, which points at a section if there is one.
    pub(super) fn near(section: Option<&Arc<Section>>, message: String) -> Finding {
        match section {
            Some(section) if section.role.instructs() => Finding::about(section, message),
            // No file is named: the fault is the message's position, not its text.
            Some(section) => Finding {
                section: Some(section.id.clone()),
                ..Finding::new(message)
            },
            None => Finding::new(message),
        }
    }

    pub(super) fn at(section: &Section, range: Range<usize>, message: String) -> Finding {
        let mut finding = Finding::about(section, message);
        if section.source_map().is_some() {
            finding = finding.written_at(&section.source_at(range.start));
        }
        finding.range = Some(range);
        finding
    }

    pub(super) fn written_at(self, source: &Source) -> Finding {
        Finding {
            file: source.path().map(str::to_owned),
            line: source.line(),
            ..self
        }
    }

    pub(super) fn note(self) -> Finding {
        Finding {
            severity: Severity::Note,
            ..self
        }
    }

    pub(super) fn note_if(self, may_be_meant: bool) -> Finding {
        if may_be_meant { self.note() } else { self }
    }
}

/// Errors before notes, then the gravest check first, then by turn. A check's first few findings come
/// before the rest of any, so that one check with thousands cannot hide another.
pub fn by_importance(findings: &mut [Finding]) {
    findings.sort_by_cached_key(|finding| {
        let gravity = ALL.iter().position(|check| check.name == finding.check);
        (finding.severity, gravity, finding.turn())
    });
    let mut counts: FxHashMap<_, usize> = FxHashMap::default();
    let mut later = FxHashSet::default();
    for finding in &*findings {
        let count = counts.entry((finding.check, finding.severity)).or_default();
        *count += 1;
        if *count > FIRST_OF_A_CHECK {
            later.insert(finding.identity);
        }
    }
    findings.sort_by_key(|finding| (finding.severity, later.contains(&finding.identity)));
}

/// Such as "2 findings" or "3 findings (1 note)".
pub fn summary(findings: &[Finding]) -> String {
    let all = counted(findings.len(), "finding");
    match findings
        .iter()
        .filter(|finding| !finding.is_error())
        .count()
    {
        0 => all,
        notes => format!("{all} ({})", counted(notes, "note")),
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

    pub fn retain(&mut self, is_wanted: impl Fn(&Finding) -> bool) {
        self.appeared.retain(&is_wanted);
        self.gone.retain(&is_wanted);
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
    in_quotes(&decoded(&clean), LONGEST_QUOTE)
}

/// As [`quote`], with the words on either side in its line.
pub fn quote_around(text: &str, range: Range<usize>) -> String {
    const BEFORE: usize = 32;
    let mut start = text.floor_char_boundary(range.start.saturating_sub(BEFORE));
    let lead = &text[start..range.start];
    if let Some(at) = lead.rfind('\n') {
        start += at + 1;
    } else if start > 0 {
        start += lead.find(' ').unwrap_or(0);
    }
    let (_, after) = in_line(text, &range);
    quote(text, start..range.end + after.len())
}

/// What a leaf is, the same in every conversation: its id without the numbers that tell it from others.
pub fn kind_of(leaf: &Section) -> u64 {
    let name = leaf.id.split('#').next().unwrap_or_default();
    hash_of(name.replace(|c: char| c.is_ascii_digit(), ""))
}

/// A section's id, with its source if that is more than a guess.
pub fn named(section: &Section) -> String {
    match section.source.basis {
        Basis::Inferred => section.id.to_string(),
        _ => format!("{} ({})", section.id, section.source.value),
    }
}
