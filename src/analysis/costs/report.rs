//! A run's costs in words.

use super::{Costs, SectionCost};
use crate::analysis::{CacheBreak, Threads, Uncached};
use crate::display;
use crate::model::{Area, Section, Trace, Turn};
use crate::report::{Cell, Report, Table, Target, Tone};
use crate::text::{counted, marked_count, percent, thousands};

const BAR_CELLS: f64 = 10.0;

/// How much of the costs is told.
#[derive(Clone, Copy)]
pub enum CostDetail {
    /// This many rows of each table.
    Top(usize),
    /// Every row, and for a section a bar and what this function says that it holds, in place of its mean.
    All(fn(&Section) -> String),
}

impl Costs {
    /// `trace` has the turns that were counted, and `whole` the run that they are part of.
    pub fn report(&self, trace: &Trace, whole: &Trace, detail: CostDetail) -> Report {
        let mut report = Report::default();
        report.line(Tone::Title, self.headline(trace.turns.len()));
        let count = Threads::count_in(trace);
        if count > 1 {
            let conversations = counted(count, "conversation");
            let each = self.marked(self.total / count as i64);
            report.line(
                Tone::Text,
                format!("{conversations}, with {each} each on average"),
            );
        }
        let tables = [
            ("AREA", &self.areas),
            ("SECTION", &self.sections),
            ("TOOL NEVER CALLED", &self.unused_tools),
        ];
        for (heading, costs) in tables {
            let headings = [heading, "TOKENS", "SHARE", "TURNS", "A TURN", "", ""];
            let rows = costs.iter().map(|cost| self.row(cost, detail));
            write_table(&headings, rows, detail, &mut report);
        }
        let headings = [
            "TURN",
            "PREFIX BREAKS AT",
            "VARIABLE",
            "BEHIND IT",
            "CACHED",
        ];
        let breaks = trace.turns.iter().filter_map(|turn| break_row(whole, turn));
        write_table(&headings, breaks, detail, &mut report);
        report
    }

    fn row(&self, cost: &SectionCost, detail: CostDetail) -> (Vec<Cell>, Option<Target>) {
        let mut each = self.marked(cost.tokens / cost.turns as i64);
        let (mut bar, mut remark) = (Cell::left(""), Cell::left(""));
        if let (Some(leaf), CostDetail::All(describe)) = (&cost.leaf, detail) {
            each.clear();
            let share = cost.tokens.max(0) as f64 / self.sections[0].tokens.max(1) as f64;
            bar =
                Cell::left("█".repeat((share * BAR_CELLS).round() as usize)).styled(Tone::Heading);
            remark = Cell::left(describe(leaf)).styled(Tone::Dim);
            let tool = cost
                .section
                .split_once('/')
                .filter(|(area, _)| *area == Area::Tools.as_str());
            if tool.is_some_and(|(_, name)| self.unused_tools.iter().any(|it| it.section == name)) {
                remark = Cell::left("never called").styled(Tone::Warning);
            }
        }
        let cells = vec![
            Cell::left(display::plain_name(&cost.section).unwrap_or(&cost.section)),
            Cell::right(self.marked(cost.tokens)),
            Cell::right(percent(cost.tokens, self.total)),
            Cell::right(thousands(cost.turns as i64)),
            Cell::right(each),
            bar,
            remark,
        ];
        let target = Target::of(&[cost.first_turn], Some(cost.section.clone().into()));
        (cells, target.filter(|_| cost.leaf.is_some()))
    }

    /// Such as "~2,108 input tokens in 50 turns, and 2,485 more that only the provider counted".
    fn headline(&self, turns: usize) -> String {
        let ours = format!(
            "{} input tokens in {}",
            self.marked(self.total),
            counted(turns, "turn")
        );
        match self.remainder {
            0 => ours,
            more => format!(
                "{ours}, and {} more that only the provider counted",
                thousands(more)
            ),
        }
    }

    fn marked(&self, tokens: i64) -> String {
        marked_count(tokens, self.estimated)
    }
}

fn write_table(
    headings: &[&str],
    mut rows: impl Iterator<Item = (Vec<Cell>, Option<Target>)>,
    detail: CostDetail,
    report: &mut Report,
) {
    let most = match detail {
        CostDetail::Top(most) => most,
        CostDetail::All(_) => usize::MAX,
    };
    let mut table = Table::new(headings);
    for (cells, target) in rows.by_ref().take(most) {
        table.row(cells, target);
    }
    report.gap().table(table);
    if let more @ 1.. = rows.count() {
        report.line(
            Tone::Dim,
            format!("and {} more; see --top", thousands(more as i64)),
        );
    }
}

fn break_row(whole: &Trace, turn: &Turn) -> Option<(Vec<Cell>, Option<Target>)> {
    let broken = CacheBreak::of(whole, turn)?;
    let uncached = Uncached::between(whole.predecessor(turn)?, turn);
    let cached = uncached
        .map(|why| why.as_str().to_owned())
        .or(turn.usage.cached.map(thousands));
    let cells = vec![
        Cell::right(turn.id),
        Cell::left(&broken.section.id),
        Cell::left(
            broken
                .variable
                .as_deref()
                .or(broken.setting)
                .unwrap_or_default(),
        ),
        Cell::right(display::tokens(turn, broken.tokens_after)),
        Cell::right(cached.unwrap_or_default()),
    ];
    Some((
        cells,
        Target::of(&[turn.id], Some(broken.section.id.clone())),
    ))
}
