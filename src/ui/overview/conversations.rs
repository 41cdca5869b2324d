//! The overview's table of conversations.

use std::cmp::Reverse;

use crate::analysis::Threads;
use crate::checks::Finding;
use crate::model::{Trace, TurnId};
use crate::text::{counted, marked_count};
use crate::ui::overlays::Heading::{Left, Right};
use crate::ui::overlays::{Rows, Table};
use crate::ui::shell::Shell;
use crate::ui::theme::Tone;
use crate::ui::trace::{TraceScreen, topic};
use crate::ui::widgets::Toned;

struct ConversationRows {
    trace: Trace,
    threads: Threads,
    /// Indexes into `threads.list`, in the order shown.
    order: Vec<usize>,
    /// Indexed like `threads.list`.
    findings: Vec<FindingCount>,
}

#[derive(Clone, Copy, Default)]
struct FindingCount {
    errors: usize,
    all: usize,
}

/// With `selected`, only the conversations that have one of those turns.
pub(super) fn table(
    trace: Trace,
    threads: Threads,
    findings: &[Finding],
    selected: Option<&[TurnId]>,
) -> Table {
    let list = &threads.list;
    let mut counts = vec![FindingCount::default(); list.len()];
    for finding in findings {
        for place in threads.places_of(&trace, &finding.turns) {
            counts[place].all += 1;
            counts[place].errors += usize::from(finding.is_error());
        }
    }
    let mut order: Vec<usize> = (0..list.len()).collect();
    if let Some(selected) = selected {
        order.retain(|&place| {
            let mut turns = list[place].turns.iter();
            turns.any(|turn| selected.binary_search(turn).is_ok())
        });
    }
    order.sort_by_cached_key(|&place| {
        Reverse((
            counts[place].errors,
            list[place].errors,
            list[place].tool_errors,
            counts[place].all,
        ))
    });
    let tokens = marked_count(
        list.iter().map(|thread| thread.tokens).sum(),
        list.iter().any(|thread| thread.is_estimated),
    );
    let summary = format!(
        "{} · {} · {tokens} tokens · {}",
        counted(list.len(), "conversation"),
        counted(trace.turns.len(), "turn"),
        counted(list.iter().map(|thread| thread.errors).sum(), "failed call"),
    );
    let headings = [
        Left("ID"),
        Right("TURNS"),
        Right("TOKENS"),
        Right("FINDINGS"),
        Right("FAILED"),
        Right("TOOL ERRORS"),
        Left("BEGINS WITH"),
    ];
    let rows = ConversationRows {
        trace,
        threads,
        order,
        findings: counts,
    };
    Table::new(&headings, rows).with_summary(vec![(summary, Tone::Text)])
}

impl Rows for ConversationRows {
    fn count(&self) -> usize {
        self.order.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let place = self.order[index];
        let thread = &self.threads.list[place];
        let faults = |count: usize| match count {
            0 => (String::new(), Tone::Text),
            _ => (count.to_string(), Tone::Error),
        };
        let mut findings = faults(self.findings[place].all);
        if self.findings[place].errors == 0 {
            findings.1 = Tone::Dim;
        }
        vec![
            (thread.id.to_string(), Tone::Text),
            (thread.turns.len().to_string(), Tone::Dim),
            (marked_count(thread.tokens, thread.is_estimated), Tone::Dim),
            findings,
            faults(thread.errors),
            faults(thread.tool_errors),
            (topic(&self.trace, thread), Tone::Text),
        ]
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let first = self.threads.list[self.order[index]].turns[0];
        shell.send(move |screen: &mut TraceScreen, _| screen.read_from(first));
    }
}
