//! Where a run's tokens go.

use crate::analysis::{Costs, SectionCost};
use crate::model::{Area, Trace};
use crate::text::percent;
use crate::ui::state::{Choice, Item, Jump, Table};
use crate::ui::theme::Tone;

const BAR_CELLS: f64 = 10.0;
const MOST_SECTIONS: usize = 2000;

pub fn costs(trace: &Trace) -> Table {
    let costs = Costs::of(trace);

    let shares: Vec<_> = costs
        .areas
        .iter()
        .map(|area| format!("{} {}", area.section, percent(area.tokens, costs.total)))
        .collect();
    let run = format!(
        "{}: {}",
        costs.headline(trace.turns.len()),
        shares.join(", ")
    );
    let mut summary = vec![(run, Tone::Text)];
    if !costs.unused_tools.is_empty() {
        let wasted = costs.marked(costs.unused_tools.iter().map(|tool| tool.tokens).sum());
        let names: Vec<&str> = costs
            .unused_tools
            .iter()
            .map(|tool| &*tool.section)
            .collect();
        summary.push((
            format!(
                "{wasted} on tools that were never called: {}",
                names.join(", ")
            ),
            Tone::Warning,
        ));
    }
    let dearest = costs.sections.first().map_or(1, |cost| cost.tokens.max(1));
    let item = |cost: &SectionCost| {
        let tool = cost
            .section
            .strip_prefix(Area::Tools.as_str())
            .and_then(|rest| rest.strip_prefix('/'));
        let unused = costs
            .unused_tools
            .iter()
            .any(|unused| Some(&*unused.section) == tool);
        let cells = [
            (cost.section.to_string(), Tone::Text),
            (costs.marked(cost.tokens), Tone::Text),
            (percent(cost.tokens, costs.total), Tone::Dim),
            (
                "█".repeat(
                    (cost.tokens.max(0) as f64 / dearest as f64 * BAR_CELLS).round() as usize,
                ),
                Tone::Bar,
            ),
            (cost.turns.to_string(), Tone::Dim),
            (
                if unused { "never called" } else { "" }.to_owned(),
                Tone::Warning,
            ),
        ];
        Item::new(
            cells,
            Choice::Jump(Jump {
                turn: cost.first_turn.number(),
                section: Some(cost.section.clone().into()),
                ..Jump::default()
            }),
        )
    };
    let items = costs
        .sections
        .iter()
        .take(MOST_SECTIONS)
        .map(item)
        .collect();
    Table {
        headings: vec!["SECTION", ">TOKENS", ">SHARE", "", ">TURNS", ""],
        items,
        summary,
        selected: 0,
    }
}
