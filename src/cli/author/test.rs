//! `test`: the scenarios' expectations.

use serde::Serialize;

use super::{open, report_problems};
use crate::Result;
use crate::cli::output::{BAD, DIM, GOOD, PLAIN};
use crate::cli::{Context, Outcome};
use crate::text::visible;

#[derive(clap::Args)]
pub struct Args {
    /// Only these scenarios [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    scenario: &'a str,
    passed: bool,
    failures: Vec<String>,
    #[serde(skip)]
    expects: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let workspace = open(context)?;
        let mut chosen: Vec<_> = self
            .scenarios
            .iter()
            .map(|name| workspace.scenario(name))
            .collect::<Result<_>>()?;
        if chosen.is_empty() {
            chosen.extend(workspace.scenarios());
        }
        let mut outcome = report_problems(&workspace);
        let mut rows = Vec::new();
        for scenario in chosen {
            let failures = workspace
                .test(scenario, &context.models)
                .unwrap_or_else(|error| {
                    outcome = Outcome::Error;
                    vec![error.to_string()]
                });
            rows.push(Row {
                scenario: &scenario.name,
                passed: failures.is_empty(),
                failures,
                expects: scenario.expect.is_some(),
            });
        }
        let failed = rows.iter().filter(|row| !row.passed).count();
        if self.json {
            context.out.json(&rows)?;
        } else {
            rows.iter().try_for_each(|row| print(row, context))?;
            context.out.line(
                PLAIN,
                &format!("{} passed, {failed} failed", rows.len() - failed),
            )?;
        }
        Ok(if failed > 0 && outcome == Outcome::Success {
            Outcome::Negative
        } else {
            outcome
        })
    }
}

fn print(row: &Row, context: &mut Context) -> Result<()> {
    let name = visible(row.scenario);
    if !row.passed {
        context.out.line(BAD, &format!("FAIL  {name}"))?;
    } else if row.expects {
        context.out.line(GOOD, &format!("ok    {name}"))?;
    } else {
        context.out.line(
            DIM,
            &format!("ok    {name} (assembles; it has no [expect])"),
        )?;
    }
    for failure in &row.failures {
        context
            .out
            .line(PLAIN, &format!("      {}", visible(failure)))?;
    }
    Ok(())
}
