//! The list of where a run's tokens go.

use super::overlays::Heading::{Left, Right};
use super::overlays::{List, Rows, Table};
use super::shell::{Intent, Shell};
use super::theme::Tone;
use super::viewer::Jump;
use super::widgets::Toned;
use crate::analysis::Costs;
use crate::model::{Area, Trace};
use crate::text::percent;

const BAR_CELLS: f64 = 10.0;

pub fn open(trace: Trace, shell: &mut Shell) {
    List::open_slow("Where the tokens go", shell, move |cancel| {
        let costs = match Costs::until(&trace, cancel) {
            Ok(costs) => costs,
            Err(error) => return Table::remark(error.to_string()),
        };
        let summary = summary(&costs, trace.turns.len());
        let headings = [
            Left("SECTION"),
            Right("TOKENS"),
            Right("SHARE"),
            Left(""),
            Right("TURNS"),
            Left(""),
        ];
        Table::new(&headings, CostRows(costs)).with_summary(summary)
    });
}

fn summary(costs: &Costs, turns: usize) -> Vec<Toned> {
    let shares: Vec<_> = costs
        .areas
        .iter()
        .map(|area| format!("{} {}", area.section, percent(area.tokens, costs.total)))
        .collect();
    let mut lines = vec![(
        format!("{}: {}", costs.headline(turns), shares.join(", ")),
        Tone::Text,
    )];
    if !costs.unused_tools.is_empty() {
        let wasted = costs.marked(costs.unused_tools.iter().map(|tool| tool.tokens).sum());
        let names: Vec<&str> = costs
            .unused_tools
            .iter()
            .map(|tool| &*tool.section)
            .collect();
        lines.push((
            format!(
                "{wasted} on tools that were never called: {}",
                names.join(", ")
            ),
            Tone::Warning,
        ));
    }
    lines
}

struct CostRows(Costs);

impl Rows for CostRows {
    fn count(&self) -> usize {
        self.0.sections.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let costs = &self.0;
        let cost = &costs.sections[index];
        let share_of_dearest = cost.tokens.max(0) as f64 / costs.sections[0].tokens.max(1) as f64;
        // A tool's definition has the id `tools/NAME`.
        let place = cost.section.split_once('/');
        let is_unused = costs
            .unused_tools
            .iter()
            .any(|tool| place == Some((Area::Tools.as_str(), &*tool.section)));
        vec![
            (cost.section.to_string(), Tone::Text),
            (costs.marked(cost.tokens), Tone::Text),
            (percent(cost.tokens, costs.total), Tone::Dim),
            (
                "█".repeat((share_of_dearest * BAR_CELLS).round() as usize),
                Tone::Bar,
            ),
            (cost.turns.to_string(), Tone::Dim),
            (
                if is_unused { "never called" } else { "" }.to_owned(),
                Tone::Warning,
            ),
        ]
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let cost = &self.0.sections[index];
        shell.ask(Intent::Jump(Jump::to(
            cost.first_turn,
            Some(cost.section.clone().into()),
        )));
    }
}
