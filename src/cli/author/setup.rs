//! `init` and `publish`.

use std::path::PathBuf;

use super::{open_for_writing, report_history};
use crate::Result;
use crate::cli::{Context, Outcome};
use crate::report::Tone;
use crate::workspace::init;

#[derive(clap::Args)]
pub struct Init {
    /// Where to write it [default: the current folder]
    dir: Option<PathBuf>,
}

impl Init {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let folder = self.dir.or(context.workspace.clone()).unwrap_or(".".into());
        for path in init(&folder)? {
            context.out.line(Tone::Dim, &format!("wrote {path}"));
        }
        let folder = folder.to_string_lossy();
        let advice = format!("Open it with: promptscope {}", shell_words::quote(&folder));
        context.out.line(Tone::Text, &advice);
        Ok(Outcome::Success)
    }
}

pub fn publish(context: &mut Context) -> Result<Outcome> {
    let (workspace, writer) = open_for_writing(context)?;
    writer.publish()?;
    report_history(&writer);
    let workspace = workspace.reload();
    let out = &mut context.out;
    out.line(Tone::Text, "drew a new salt in promptscope.toml");
    for bot in workspace.bots() {
        if bot.mode().eq_ignore_ascii_case("persona") {
            let suffix = workspace.suffix(&bot.id);
            let line = format!("{} now has the suffix {suffix}", bot.id);
            out.line(Tone::Text, &line);
        }
    }
    Ok(Outcome::Success)
}
