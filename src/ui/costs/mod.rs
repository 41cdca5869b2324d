//! The list of where a run's tokens go.

use super::action::Action;
use super::filtering::{self, OpenRun};
use super::keys::KeyScope;
use super::overlays::Heading::{Left, Right};
use super::overlays::{List, ListId, Overlays, Rows, Table};
use super::shell::{Intent, Lane, Shell};
use super::theme::Tone;
use super::viewer::Jump;
use super::widgets::Toned;
use crate::analysis::Costs;
use crate::cancel::Cancel;
use crate::display::plain_name;
use crate::filter::Filter;
use crate::model::{Area, Trace};
use crate::text::percent;
use crate::transcript::preview;

const BAR_CELLS: f64 = 10.0;
const LIST: ListId = ListId("costs");

pub fn open(trace: Trace, shell: &mut Shell) {
    let list = List::waiting(LIST, "Where the tokens go", "Working…");
    shell.open(list.with_scopes(&[KeyScope::Costs]));
    let work = move |cancel: &Cancel| table(&trace, Filter::default(), cancel);
    let show = |overlays: &mut Overlays, table: Table, shell: &mut Shell| {
        overlays.fill(LIST, || table, shell);
    };
    shell.jobs.run(Lane::List, work, show);
}

/// Counts again, over the turns that the filter holds for.
fn recount(filter: Filter, shell: &mut Shell) {
    OpenRun::fetch(shell, move |run, shell| {
        let work = move |cancel: &Cancel| {
            let selected = run.trace.only(&run.select(&filter, cancel));
            table(&selected, filter, cancel)
        };
        let show = |overlays: &mut Overlays, table: Table, shell: &mut Shell| {
            if table.rows.count() == 0 {
                shell.warn("no turn matches that filter, so the costs are as before");
            } else {
                overlays.fill(LIST, || table, shell);
            }
        };
        shell.jobs.run(Lane::List, work, show);
    });
}

/// `trace` has the turns that `filter` holds for.
fn table(trace: &Trace, filter: Filter, cancel: &Cancel) -> Table {
    let costs = match Costs::until(trace, cancel) {
        Ok(costs) => costs,
        Err(error) => return Table::remark(error.to_string()),
    };
    let mut summary = summary(&costs, trace.turns.len());
    if !filter.is_empty() {
        summary.insert(0, (format!("Only {filter}"), Tone::Accent));
    }
    let headings = [
        Left("SECTION"),
        Right("TOKENS"),
        Right("SHARE"),
        Left(""),
        Right("TURNS"),
        Left(""),
    ];
    Table::new(&headings, CostRows { costs, filter }).with_summary(summary)
}

fn summary(costs: &Costs, turns: usize) -> Vec<Toned> {
    let shares: Vec<_> = costs
        .areas
        .iter()
        .map(|area| {
            let name = plain_name(&area.section).unwrap_or(&area.section);
            format!("{name} {}", percent(area.tokens, costs.total))
        })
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

struct CostRows {
    costs: Costs,
    filter: Filter,
}

impl Rows for CostRows {
    fn count(&self) -> usize {
        self.costs.sections.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let costs = &self.costs;
        let cost = &costs.sections[index];
        let share_of_dearest = cost.tokens.max(0) as f64 / costs.sections[0].tokens.max(1) as f64;
        // A tool's definition has the id `tools/NAME`.
        let place = cost.section.split_once('/');
        let is_unused = costs
            .unused_tools
            .iter()
            .any(|tool| place == Some((Area::Tools.as_str(), &*tool.section)));
        let remark = match &cost.leaf {
            _ if is_unused => ("never called".to_owned(), Tone::Warning),
            Some(leaf) => (preview(leaf), Tone::Dim),
            None => (String::new(), Tone::Dim),
        };
        vec![
            (cost.section.to_string(), Tone::Text),
            (costs.marked(cost.tokens), Tone::Text),
            (percent(cost.tokens, costs.total), Tone::Dim),
            (
                "█".repeat((share_of_dearest * BAR_CELLS).round() as usize),
                Tone::Bar,
            ),
            (cost.turns.to_string(), Tone::Dim),
            remark,
        ]
    }

    fn act(&self, _: usize, action: Action, shell: &mut Shell) {
        if action == Action::FilterTurns {
            filtering::ask(&self.filter, shell, recount);
        }
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let cost = &self.costs.sections[index];
        shell.ask(Intent::Jump(Jump::to(
            cost.first_turn,
            Some(cost.section.clone().into()),
        )));
    }
}
