//! `set` and `reset`.

use std::io::{IsTerminal, stdin};
use std::path::Path;

use super::{open_for_writing, report_history};
use crate::cli::{Context, Outcome, warn};
use crate::report::Tone;
use crate::text::read_text;
use crate::workspace::Selection;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Which {
    /// A key that `templates` lists, with .j2 after it for Jinja; or, with --bot, system.md or advanced.md
    key: String,
    /// This bot's layer, not the workspace's
    #[arg(long)]
    bot: Option<String>,
}

#[derive(clap::Args)]
pub struct Set {
    #[command(flatten)]
    which: Which,
    /// Accept empty input, which leaves the section out
    #[arg(long)]
    empty: bool,
}

impl Set {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let (workspace, writer) = open_for_writing(context)?;
        let target = workspace.named_override(&self.which.key, self.which.bot.as_deref())?;
        let text = self.read_input()?;
        if text.trim().is_empty() && !self.empty {
            let advice = "the input is empty; add --empty to write an empty override, or use `reset` to remove one";
            return Err(Error::Usage(advice.into()));
        }
        writer.set(&target, &text)?;
        report_history(&writer);
        let workspace = workspace.reload();
        let reach = workspace.impact(&target).reach();
        let report = format!("wrote {}; {reach}", target.path());
        context.out.line(Tone::Text, &report);

        // Only what is wrong in every scenario is worth a warning here.
        let scenarios = workspace
            .scenarios()
            .iter()
            .map(|scenario| Some(scenario.name.clone()))
            .chain([None]);
        let reviews = scenarios.map(|scenario| {
            let bindings = workspace.impact(&target).bindings(&Selection {
                scenario,
                ..Selection::default()
            });
            workspace.impact(&target).warnings(&text, bindings.as_ref())
        });
        for warning in reviews.min_by_key(Vec::len).unwrap_or_default() {
            warn(Error::invalid(
                Path::new(&target.path()),
                warning.line,
                warning.message,
            ));
        }
        Ok(Outcome::Success)
    }

    fn read_input(&self) -> Result<String> {
        if stdin().is_terminal() {
            if self.empty {
                return Ok(String::new());
            }
            warn("type the text, then press Ctrl-D");
        }
        read_text(stdin(), Path::new("standard input"))
    }
}

impl Which {
    pub fn reset(self, context: &mut Context) -> Result<Outcome> {
        let (workspace, writer) = open_for_writing(context)?;
        let target = workspace.named_override(&self.key, self.bot.as_deref())?;
        let next = workspace
            .beneath(&target)
            .map(|winner| winner.reason())
            .unwrap_or_default();
        let path = target.path();
        let report = if !writer.reset(&target)? {
            format!("nothing to reset: there is no {path}")
        } else if report_history(&writer) {
            format!("removed {path}; the {next} shows through, and `undo` brings it back")
        } else {
            format!("removed {path}; the {next} shows through")
        };
        context.out.line(Tone::Text, &report);
        Ok(Outcome::Success)
    }
}
