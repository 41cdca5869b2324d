//! `changes`: what the edits since a revision do to each bot.

use serde::Serialize;
use serde_json::{Value, json};

use super::{open, report_problems};
use crate::Result;
use crate::changes::{Changes, TextChange};
use crate::cli::{Context, Outcome};
use crate::text::inert;

#[derive(clap::Args)]
pub struct Args {
    /// The git revision to compare the files with
    #[arg(value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let workspace = open(context)?;
        let changes = Changes::since(&self.revision, &workspace, &context.models)?;
        let redactor = changes.redactor();
        let report = || {
            changes
                .report(&self.revision)
                .redacted(|text| redactor.text(text))
        };
        if self.json {
            let mut rows = json!(rows(&changes));
            redactor.json(&mut rows);
            context.out.json(&rows)?;
        } else if context.out.is_terminal {
            context.out.report(&report());
        } else {
            context.out.document(&inert(&report().markdown()))?;
        }
        let has_breaks = changes.cases.iter().any(|case| !case.breaks.is_empty());
        Ok(match report_problems(&workspace) {
            Outcome::Success if has_breaks => Outcome::Negative,
            outcome => outcome,
        })
    }
}

#[derive(Serialize)]
struct Row<'a> {
    bot: Option<&'a str>,
    scenario: Option<&'a str>,
    section: Option<&'a str>,
    change: &'static str,
    before: Value,
    after: Value,
}

impl<'a> Row<'a> {
    fn new(bot: Option<&'a str>, scenario: Option<&'a str>, change: &'static str) -> Row<'a> {
        Row {
            bot,
            scenario,
            section: None,
            change,
            before: Value::Null,
            after: Value::Null,
        }
    }

    fn about(self, text: &'a TextChange) -> Row<'a> {
        Row {
            section: Some(&text.name),
            before: json!(text.before),
            after: json!(text.after),
            ..self
        }
    }
}

fn rows(changes: &Changes) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for case in &changes.cases {
        let row = |change| Row::new(case.bot.as_deref(), case.scenario.as_deref(), change);
        for text in case.texts.iter().chain(&case.tools) {
            rows.push(row(text.kind()).about(text));
        }
        let [before, after] = case.tokens.unwrap_or_default().map(Value::from);
        if before != after {
            rows.push(Row {
                before,
                after,
                ..row("tokens")
            });
        }
        for failure in &case.breaks {
            rows.push(Row {
                after: json!(failure),
                ..row("test-broken")
            });
        }
        if case.is_fixed {
            rows.push(row("test-fixed"));
        }
    }
    for test in &changes.tests {
        let row = Row::new(test.bot.as_deref(), Some(&test.scenario), "test-changed");
        rows.push(row.about(&test.expect));
    }
    for edit in &changes.idle {
        for (bot, _) in &edit.hidden {
            rows.push(Row::new(Some(bot), None, "hidden").about(&edit.file));
        }
        if edit.hidden.is_empty() {
            rows.push(Row::new(None, None, "unseen").about(&edit.file));
        }
    }
    for bot in &changes.removed_bots {
        rows.push(Row::new(Some(bot), None, "removed"));
    }
    for scenario in &changes.removed_scenarios {
        rows.push(Row::new(None, Some(scenario), "removed"));
    }
    rows
}
