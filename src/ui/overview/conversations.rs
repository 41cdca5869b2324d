//! The overview's table of conversations.

use std::cmp::Reverse;
use std::sync::Arc;

use super::preview;
use crate::analysis::{Conduct, Thread, Threads};
use crate::checks::Finding;
use crate::model::{Ending, Trace, TurnId};
use crate::notes::{Tally, Verdict, Verdicts};
use crate::text::{counted, marked_count};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::trace::{TraceScreen, topic};
use crate::ui::widgets::{Document, Toned};

/// The conversations that the overview lists. A verdict changes neither them nor their order.
pub(super) struct Listing {
    trace: Trace,
    threads: Threads,
    /// Indexes into `threads.list`, in the order shown.
    order: Vec<usize>,
    /// Indexed like `order`. How many parents each has above it.
    depths: Vec<usize>,
    /// Indexed like `threads.list`.
    findings: Vec<FindingCount>,
    /// The tools that every conversation calls, which so tell none apart.
    common_tools: Vec<String>,
    summary: Toned,
}

#[derive(Clone, Copy, Default)]
struct FindingCount {
    errors: usize,
    all: usize,
    /// The check of the most important one.
    first: Option<&'static str>,
}

/// Which conversations are listed. The default is all.
#[derive(Default)]
pub(super) struct Narrowing<'a> {
    /// Only those that have one of these turns, and what to say of that.
    pub selected: Option<(&'a [TurnId], String)>,
    pub sample: Option<usize>,
}

impl Listing {
    pub fn of(trace: Trace, threads: Threads, findings: &[Finding], only: Narrowing) -> Listing {
        let list = &threads.list;
        let mut counts = vec![FindingCount::default(); list.len()];
        for finding in findings {
            for place in threads.places_of(&trace, &finding.turns) {
                counts[place].all += 1;
                counts[place].errors += usize::from(finding.is_error());
                counts[place].first.get_or_insert(finding.check);
            }
        }
        let (mut order, mut summary) = match only.selected {
            Some((turns, remark)) => (threads.places_of(&trace, turns), (remark, Tone::Accent)),
            None => (
                Vec::from_iter(0..list.len()),
                (size_of(&trace, &threads), Tone::Text),
            ),
        };
        if let Some(size) = only.sample {
            order = threads.sample(order, size, 0);
            summary = (
                format!("A sample of {} · {}", order.len(), summary.0),
                Tone::Accent,
            );
        }
        order.sort_by_cached_key(|&place| {
            Reverse((
                counts[place].errors,
                list[place].errors,
                list[place].tool_errors,
                counts[place].all,
            ))
        });
        let (order, depths) = threads.nested(&order).into_iter().unzip();
        let all = Vec::from_iter(trace.turns.iter().map(|turn| turn.id));
        let calls = Conduct::of(&trace, &all).calls.into_iter();
        let common = calls.filter(|(_, count)| *count == list.len());
        Listing {
            common_tools: common.map(|(tool, _)| tool.to_owned()).collect(),
            trace,
            threads,
            order,
            depths,
            findings: counts,
            summary,
        }
    }

    pub fn rows(&self) -> impl Iterator<Item = &Thread> + Clone {
        self.order.iter().map(|place| &self.threads.list[*place])
    }

    pub fn row(&self, index: usize) -> &Thread {
        &self.threads.list[self.order[index]]
    }

    /// The row of the conversation that starts with `first`.
    pub fn index_of(&self, first: TurnId) -> Option<usize> {
        self.rows().position(|thread| thread.turns[0] == first)
    }

    /// The worst thing that happened in a row's conversation, if anything did.
    fn outcome(&self, index: usize) -> Toned {
        let (thread, findings) = (self.row(index), self.findings[self.order[index]]);
        let last = thread.turns.last().and_then(|id| self.trace.get(*id));
        let ending = last
            .and_then(|turn| turn.reply.as_ref())
            .map(|it| it.ending);
        let finding = findings.first.map(|check| match findings.all - 1 {
            0 => check.to_owned(),
            more => format!("{check} +{more}"),
        });
        match (finding, ending) {
            _ if thread.errors > 0 => (counted(thread.errors, "failed call"), Tone::Error),
            (Some(finding), _) if findings.errors > 0 => (finding, Tone::Error),
            _ if thread.tool_errors > 0 => (counted(thread.tool_errors, "tool error"), Tone::Error),
            _ if last.is_some_and(|turn| turn.is_stale()) => {
                ("stale reply".to_owned(), Tone::Warning)
            }
            (_, Some(Ending::Cut)) => ("reply cut".to_owned(), Tone::Warning),
            (_, Some(Ending::Withheld)) => ("reply withheld".to_owned(), Tone::Warning),
            (_, Some(Ending::Malformed)) => ("reply malformed".to_owned(), Tone::Warning),
            (finding, _) => (finding.unwrap_or_default(), Tone::Dim),
        }
    }
}

fn size_of(trace: &Trace, threads: &Threads) -> String {
    let list = &threads.list;
    let tokens = marked_count(
        list.iter().map(|thread| thread.tokens).sum(),
        list.iter().any(|thread| thread.is_estimated),
    );
    format!(
        "{} · {} · {tokens} tokens · {}",
        counted(list.len(), "conversation"),
        counted(trace.turns.len(), "turn"),
        counted(list.iter().map(|thread| thread.errors).sum(), "failed call"),
    )
}

pub(super) struct ConversationRows {
    pub listing: Arc<Listing>,
    verdicts: Arc<Verdicts>,
}

pub(super) fn table(listing: Arc<Listing>, verdicts: Arc<Verdicts>, tally: &Tally) -> Table {
    let mut summary = vec![listing.summary.clone()];
    if tally.reviewed > 0 {
        let tags = tally.tags.iter();
        let tags: String = tags
            .map(|(tag, count)| format!(" · {tag} {count}"))
            .collect();
        summary.push((format!("{tally}{tags}"), Tone::Title));
    }
    summary.extend(verdicts.orphans_remark().map(|remark| (remark, Tone::Dim)));
    let headings = [
        Left("ID"),
        Left("VERDICT"),
        Left("TAGS"),
        Right("TURNS"),
        Left("OUTCOME"),
        Left("CALLED"),
        Left("BEGINS WITH"),
    ];
    Table::new(&headings, ConversationRows { listing, verdicts }).with_summary(summary)
}

pub(super) fn tone_of(verdict: Option<Verdict>) -> Tone {
    match verdict {
        Some(Verdict::Pass) => Tone::Added,
        Some(Verdict::Fail) => Tone::Error,
        _ => Tone::Warning,
    }
}

impl Rows for ConversationRows {
    fn count(&self) -> usize {
        self.listing.order.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let listing = &self.listing;
        let thread = listing.row(index);
        let opinion = self.verdicts.of(&thread.id);
        let verdict = opinion.verdict.map_or("", Verdict::as_str);
        let calls = Conduct::of(&listing.trace, &thread.turns.to_vec()).calls;
        let mut tools = Vec::from_iter(calls.into_keys());
        tools.retain(|tool| !listing.common_tools.iter().any(|common| common == tool));
        vec![
            (
                format!("{}{}", thread.indent(listing.depths[index]), thread.id),
                Tone::Text,
            ),
            (verdict.to_owned(), tone_of(opinion.verdict)),
            (opinion.tags.join(", "), Tone::Warning),
            (thread.turns.len().to_string(), Tone::Dim),
            listing.outcome(index),
            (tools.join(", "), Tone::Text),
            (topic(&listing.trace, thread), Tone::Dim),
        ]
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let thread = self.listing.row(index);
        Some(preview::of(
            thread,
            &self.listing.trace,
            &self.listing.threads,
            &self.verdicts,
        ))
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let first = self.listing.row(index).turns[0];
        shell.send(move |screen: &mut TraceScreen, _| screen.read_from(first));
    }
}
