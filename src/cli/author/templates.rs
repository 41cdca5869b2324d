//! `templates`: each key and the layer that wins.

use serde::Serialize;

use super::{open, report_problems};
use crate::Result;
use crate::cli::output::{Cell, DIM, PLAIN};
use crate::cli::{Context, Outcome};
use crate::model::Layer;
use crate::workspace::Target;

#[derive(clap::Args)]
pub struct Args {
    /// Include this bot's overrides
    #[arg(long)]
    bot: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    key: &'a str,
    layer: Layer,
    source: String,
    /// The bot's `system.md` or `advanced.md`, where that is sent instead.
    replaced_by: Option<String>,
    description: &'a str,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let workspace = open(context)?;
        let bot = self
            .bot
            .map(|bot| workspace.bot(&bot))
            .transpose()?
            .map(|bot| &*bot.id);
        let mut rows = Vec::new();
        for key in workspace.keys() {
            let (layer, _) = workspace.layers(key, bot).winner();
            let winner = workspace.winner(key, bot);
            let replaced_by = winner
                .target
                .as_ref()
                .filter(|own| own.overridden_key().is_none())
                .map(Target::path);
            rows.push(Row {
                key: &key.name,
                layer,
                source: winner.source(),
                replaced_by,
                description: &key.description,
            });
        }
        if self.json {
            context.out.json(&rows)?;
        } else {
            context.out.table(
                &["KEY", "LAYER", "SOURCE", "USE"],
                &rows.iter().map(cells).collect::<Vec<_>>(),
            )?;
        }
        Ok(report_problems(&workspace))
    }
}

fn cells(row: &Row) -> Vec<Cell> {
    let style = if row.layer == Layer::Default && row.replaced_by.is_none() {
        DIM
    } else {
        PLAIN
    };
    let source = row
        .replaced_by
        .as_ref()
        .map_or(row.source.clone(), |path| format!("replaced by {path}"));
    let [layer, source] =
        [Cell::left(row.layer), Cell::left(source)].map(|cell| cell.styled(style));
    vec![
        Cell::left(row.key),
        layer,
        source,
        Cell::left(row.description).styled(DIM),
    ]
}
