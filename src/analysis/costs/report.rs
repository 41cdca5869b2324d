//! A run's costs in words.

use super::{Compaction, Costs, Filler, SectionCost};
use crate::analysis::{CacheBreak, Threads, Uncached};
use crate::display;
use crate::model::{Area, Section, Trace, Turn};
use crate::report::{Cell, Report, Table, Target, Tone};
use crate::text::{counted, marked_count, percent, thousands};

const BAR_CELLS: f64 = 10.0;
/// A longer path is shown by its end.
const LONGEST_PATH: usize = 48;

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
        let write_costs = |heading, costs: &[SectionCost], report: &mut Report| {
            let headings = [heading, "TOKENS", "SHARE", "TURNS", "A TURN", "", ""];
            let rows = costs.iter().map(|cost| self.row(cost, detail));
            write_table(&headings, rows, detail, report);
        };
        write_costs("AREA", &self.areas, &mut report);
        for (heading, fillers) in [("TOOL", &self.tools), ("FILE", &self.files)] {
            let headings = [heading, "TOKENS", "SHARE", "TIMES", "ADDED", "LARGEST"];
            let rows = fillers.iter().map(|filler| self.filler_row(filler));
            write_table(&headings, rows, detail, &mut report);
        }
        let headings = [
            "COMPACTED IN",
            "WENT IN",
            "SUMMARY",
            "FILES NAMED",
            "USER'S WORDS KEPT",
            "MOSTLY",
        ];
        let compactions = Compaction::all(trace, whole);
        let rows = compactions.iter().map(|it| self.compaction_row(it));
        write_table(&headings, rows, detail, &mut report);
        write_costs("SECTION", &self.sections, &mut report);
        write_costs("TOOL NEVER CALLED", &self.unused_tools, &mut report);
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

    fn filler_row(&self, filler: &Filler) -> (Vec<Cell>, Option<Target>) {
        let largest = &filler.largest;
        let cells = vec![
            Cell::left(end_of_path(&filler.name)),
            Cell::right(self.marked(filler.tokens)),
            Cell::right(percent(filler.tokens, self.total)),
            Cell::right(thousands(filler.times as i64)),
            Cell::right(self.marked(filler.added)),
            Cell::left(format!(
                "{} in turn {}",
                self.marked(largest.tokens),
                largest.turn
            )),
        ];
        (
            cells,
            Target::of(&[largest.turn], Some(largest.section.clone())),
        )
    }

    fn compaction_row(&self, compaction: &Compaction) -> (Vec<Cell>, Option<Target>) {
        let Compaction {
            turn,
            summary,
            files,
            said,
            ..
        } = compaction;
        let out_of = |part: usize, whole: usize| match whole {
            0 => String::new(),
            _ => format!("{part} of {whole}"),
        };
        let named = files.iter().filter(|file| file.named).count();
        let kept = said.iter().map(|message| message.kept).sum();
        let words = said.iter().map(|message| message.words).sum();
        let mostly = compaction.went_in.first();
        let mostly =
            mostly.map(|it| format!("{} {}", it.what, percent(it.tokens, compaction.tokens)));
        let cells = vec![
            Cell::left(format!("turn {turn}")),
            Cell::right(self.marked(compaction.tokens)),
            Cell::right(self.marked(summary.tokens)),
            Cell::right(out_of(named, files.len())),
            Cell::right(out_of(kept, words)),
            Cell::left(mostly.unwrap_or_default()),
        ];
        (cells, Target::of(&[*turn], Some(summary.section.clone())))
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

/// The files of one project differ at the end of their paths.
fn end_of_path(path: &str) -> String {
    let mut folders = path.match_indices(['/', '\\']).map(|(at, _)| &path[at..]);
    match folders.find(|end| end.len() < LONGEST_PATH) {
        Some(end) if path.len() > LONGEST_PATH => format!("…{end}"),
        _ => path.to_owned(),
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
