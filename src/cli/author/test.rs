//! `test`: the scenarios' expectations.

use std::num::NonZeroU16;

use serde::Serialize;

use super::{open, report_problems};
use crate::Result;
use crate::cli::output::Output;
use crate::cli::sending::Sending;
use crate::cli::{Context, Outcome};
use crate::experiment::{Ask, Question, USUAL_SAMPLES};
use crate::filter::{expected_reply, test_scenario};
use crate::report::Tone;
use crate::results::{Experiment, Rate, no_evidence};
use crate::secrets::redact;
use crate::text::visible;
use crate::workspace::{Scenario, Workspace};

#[derive(clap::Args)]
pub struct Args {
    /// Only these scenarios [default: all]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Also send the scenarios that expect a reply to the model
    #[arg(long)]
    ask: bool,
    /// How many replies to get for each [default: 10]
    #[arg(short = 'n', long, value_name = "N", requires = "ask")]
    samples: Option<NonZeroU16>,
    #[command(flatten, next_help_heading = "With --ask")]
    sending: Sending,
}

#[derive(Serialize)]
struct Row<'a> {
    scenario: &'a str,
    passed: bool,
    failures: Vec<String>,
    #[serde(skip)]
    expects: bool,
    /// It expects a reply, and was not sent.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reply_untested: bool,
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
        for &scenario in &chosen {
            let failures =
                test_scenario(&workspace, scenario, &context.models).unwrap_or_else(|error| {
                    outcome = Outcome::Error;
                    vec![error.to_string()]
                });
            rows.push(Row {
                scenario: &scenario.name,
                passed: failures.is_empty(),
                failures: failures.iter().map(|it| redact::text(it).into()).collect(),
                expects: scenario.expect.is_some(),
                reply_untested: matches!(expected_reply(scenario), Ok(Some(_))),
            });
        }
        if self.ask {
            self.test_replies(&workspace, &chosen, &mut rows, context)?;
        }
        let failed = rows.iter().filter(|row| !row.passed).count();
        if self.json {
            context.out.json(&rows)?;
        } else {
            // The middle of a long list is left out, and no failure should go with it.
            rows.sort_by_key(|row| row.passed);
            rows.iter().for_each(|row| print(row, &mut context.out));
            let mut total = format!("{} passed, {failed} failed", rows.len() - failed);
            if failed == 0 && outcome == Outcome::Error {
                total += ", but the workspace has a broken file";
            }
            context.out.line(Tone::Text, &total);
        }
        Ok(if failed > 0 && outcome == Outcome::Success {
            Outcome::Negative
        } else {
            outcome
        })
    }

    /// Sends the scenarios that expect a reply. Those that have failed already are skipped, to save calls.
    fn test_replies(
        &self,
        workspace: &Workspace,
        scenarios: &[&Scenario],
        rows: &mut [Row],
        context: &Context,
    ) -> Result<()> {
        let mut questions = Vec::new();
        let mut asked_rows = Vec::new();
        for (scenario, row) in scenarios.iter().zip(rows) {
            if row.passed
                && let Some((when, percent)) = expected_reply(scenario)?
            {
                asked_rows.push((row, when.to_string(), percent));
                questions.push(Question {
                    turn: workspace.turn_to_send(scenario, &context.models)?,
                    changed: None,
                    when: Some(when),
                });
            }
        }
        if questions.is_empty() {
            return Ok(());
        }
        let samples = self
            .samples
            .map_or(USUAL_SAMPLES, |count| count.get().into());
        let ask = Ask::plan(questions, samples, self.sending.setup(context))?;
        let results = self.sending.run(&ask.quote, |watcher| ask.run(watcher))?;
        for ((row, filter, percent), result) in asked_rows.into_iter().zip(results) {
            let Experiment::Ask(asked) = result.experiment else {
                continue;
            };
            // A reply that is no evidence does not meet an expectation.
            let rate = Rate {
                of: asked.recorded.len(),
                ..Rate::of_samples(&asked.recorded)
            };
            row.reply_untested = false;
            row.passed = rate.hits * 100 >= rate.of * percent;
            if !row.passed {
                row.failures.push(format!(
                    "{rate} replies match `{filter}`, but {percent}% must"
                ));
                row.failures.extend(no_evidence(&asked.recorded));
            }
        }
        Ok(())
    }
}

fn print(row: &Row, out: &mut Output) {
    let (tone, verdict, remark) = if !row.passed {
        (Tone::Bad, "FAIL", "")
    } else if row.reply_untested {
        (Tone::Good, "ok", " (its reply is tested with --ask)")
    } else if row.expects {
        (Tone::Good, "ok", "")
    } else {
        (Tone::Dim, "ok", " (assembles; it has no [expect])")
    };
    let name = visible(row.scenario);
    out.line(tone, &format!("{verdict:6}{name}{remark}"));
    for failure in &row.failures {
        out.line(Tone::Text, &format!("      {}", visible(failure)));
    }
}
