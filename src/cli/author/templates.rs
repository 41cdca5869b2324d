//! `templates`: each key and the layer that wins or, without a workspace, a repository's prompts.

use std::path::PathBuf;

use serde::Serialize;

use super::{open, report_problems};
use crate::cli::{Context, Outcome};
use crate::model::{Layer, Source};
use crate::report::{Cell, Tone};
use crate::sources::{Listed, prompts};
use crate::text::{clip, thousands};
use crate::tokens::Models;
use crate::workspace::{Target, Workspace};
use crate::{Error, Result};

/// How many cells of a table a prompt's variables get.
const VARIABLES_WIDTH: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// Include this bot's overrides
    #[arg(long)]
    bot: Option<String>,
    /// With --sources, count the turns of this trace that sent each prompt
    #[arg(long, value_name = "TRACE", conflicts_with = "bot")]
    trace: Option<PathBuf>,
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
        let has_workspace = context.workspace.is_some() || Workspace::find(".".as_ref()).is_some();
        if self.trace.is_some() || (!has_workspace && !context.sources.is_empty()) {
            return self.of_sources(context);
        }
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
            let headings = ["KEY", "LAYER", "SOURCE", "USE"];
            context.out.table(&headings, rows.iter().map(cells));
        }
        Ok(report_problems(&workspace))
    }

    fn of_sources(self, context: &mut Context) -> Result<Outcome> {
        if context.sources.is_empty() {
            return Err(Error::Usage("--trace goes with --sources DIR".into()));
        }
        let trace = self.trace.map(|path| context.trace(&path)).transpose()?;
        let listed = prompts(&context.sources, trace)?;
        if self.json {
            let rows = listed.iter().map(|it| Prompt::of(it, &context.models));
            context.out.json(&rows.collect::<Vec<_>>())?;
        } else {
            print_prompts(&listed, context);
        }
        Ok(Outcome::Success)
    }
}

#[derive(Serialize)]
struct Prompt<'a> {
    source: Source,
    name: &'a str,
    tokens: i64,
    variables: Vec<&'a str>,
    used: Option<usize>,
}

impl Prompt<'_> {
    fn of<'a>(listed: &'a Listed, models: &Models) -> Prompt<'a> {
        Prompt {
            source: listed.source(),
            name: &listed.name,
            tokens: listed.tokens(models),
            variables: listed.variables(),
            used: listed.used,
        }
    }
}

pub fn print_prompts(listed: &[Listed], context: &mut Context) {
    let Some(first) = listed.first() else {
        return context
            .out
            .line(Tone::Dim, "No prompt was found in the sources.");
    };
    let mut headings = vec!["SOURCE", "NAME", "TOKENS"];
    headings.extend(first.used.map(|_| "TURNS"));
    headings.push("VARIABLES");
    let row = |listed: &Listed| {
        let prompt = Prompt::of(listed, &context.models);
        let mut cells = vec![
            Cell::left(prompt.source),
            Cell::left(prompt.name),
            Cell::right(thousands(prompt.tokens)),
        ];
        cells.extend(listed.turns_in_words().map(Cell::right));
        cells.push(
            Cell::left(clip(&prompt.variables.join(", "), VARIABLES_WIDTH)).styled(Tone::Dim),
        );
        cells
    };
    context.out.table(&headings, listed.iter().map(row));
}

fn cells(row: &Row) -> Vec<Cell> {
    let style = if row.layer == Layer::Default && row.replaced_by.is_none() {
        Tone::Dim
    } else {
        Tone::Text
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
        Cell::left(row.description).styled(Tone::Dim),
    ]
}
