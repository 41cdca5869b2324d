//! `diff`: what changed between two turns.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::costs::break_json;
use crate::analysis::{CacheBreak, Change, Delta, Edit, Run, SettingChange, Uncached, word_diff};
use crate::cli::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN, WARNING};
use crate::cli::{Context, Outcome};
use crate::model::{Section, Turn};
use crate::text::{signed, visible};
use crate::{Error, Result, display};

/// Characters of unchanged text shown on each side of a change.
const CONTEXT: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// A trace file, or - for standard input
    trace: PathBuf,
    /// The earlier turn
    a: usize,
    /// The later turn
    b: usize,
    /// Take B from this trace
    #[arg(long, value_name = "OTHER")]
    against: Option<PathBuf>,
    /// Also print the text of added and removed sections
    #[arg(long, conflicts_with = "json")]
    text: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// One changed leaf, with what each turn has under its id.
struct Row<'a> {
    leaf: &'a Section,
    change: Change,
    old: Option<&'a Arc<Section>>,
    new: Option<&'a Arc<Section>>,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let (trace, _) = context.trace(&self.trace)?;
        let other = self
            .against
            .as_ref()
            .map(|path| context.trace(path))
            .transpose()?;
        let later = other.as_ref().map_or(&trace, |(other, _)| other);
        let before = trace.numbered(self.a)?;
        let after = later.numbered(self.b)?;
        let delta = Delta::between(before, after);
        let [old, new] = [before, after].map(|turn| {
            turn.leaves()
                .map(|leaf| (&leaf.id, leaf))
                .collect::<FxHashMap<_, _>>()
        });
        let rows = delta.changes.iter().map(|(leaf, change)| Row {
            leaf,
            change: *change,
            old: match change {
                Change::Added => None,
                Change::Moved => Some(leaf),
                _ => old.get(&leaf.id).copied(),
            },
            // A removed leaf may still be listed as dropped. A sent leaf with its id is another leaf.
            new: new
                .get(&leaf.id)
                .copied()
                .filter(|new| *change != Change::Removed || !new.is_sent()),
        });
        let broken = CacheBreak::between(before, after);
        let settings = SettingChange::between(before, after);
        if self.json {
            context.out.json(&json!({
                "changes": rows.map(|row| row.json()).collect::<Value>(),
                "settings": settings,
                "prefix_break": broken.map(|broken| break_json(after, &broken)),
                "uncached": Uncached::between(before, after).map(Uncached::as_str),
            }))?;
            return Ok(Outcome::Success);
        }
        let tokens = format!(
            "{} to {} tokens",
            display::tokens(before, before.tokens()),
            display::tokens(after, after.tokens())
        );
        let title = format!(
            "turn {} to turn {}: {tokens} ({})",
            self.a,
            self.b,
            signed(after.tokens() - before.tokens())
        );
        context.out.line(BOLD, &title)?;
        for change in &settings {
            let [old, new] = change.texts();
            context
                .out
                .line(WARNING, &visible(&format!("~ setting {}", change.setting)))?;
            let body = marked_up(&old, &new, &context.out);
            writeln!(context.out, "    {body}").map_err(Error::Output)?;
        }
        for row in rows {
            row.print(self.text, &mut context.out)?;
        }
        if delta.changes.is_empty() {
            context.out.line(PLAIN, "no section changed")?;
        }
        context
            .out
            .line(DIM, &visible(&cache_line(before, after)))?;
        Ok(Outcome::Success)
    }
}

fn cache_line(before: &Turn, turn: &Turn) -> String {
    let ours = CacheBreak::verdict(before, turn);
    display::usage(turn.usage)
        .into_iter()
        .fold(ours, |ours, theirs| {
            format!("{ours}; the provider {theirs}")
        })
}

impl Row<'_> {
    fn token_delta(&self) -> i64 {
        let cost = |leaf: Option<&Arc<Section>>| {
            leaf.filter(|leaf| leaf.is_sent())
                .map_or(0, |leaf| leaf.tokens())
        };
        cost(self.new) - cost(self.old)
    }

    fn reason(&self) -> Option<&str> {
        Some(&self.new?.reason.as_ref()?.value)
    }

    fn json(&self) -> Value {
        json!({"section": self.leaf.id, "change": self.change, "token_delta": self.token_delta(), "reason": self.reason()})
    }

    fn print(&self, all_text: bool, out: &mut Output) -> Result<()> {
        let style = match self.change {
            Change::Added => GOOD,
            Change::Removed => BAD,
            Change::Changed | Change::Moved => WARNING,
        };
        let what = self
            .new
            .filter(|new| !new.is_sent())
            .map_or(self.change.as_str(), |new| new.status.as_str());
        let why = self
            .reason()
            .map(|reason| format!(", {reason}"))
            .unwrap_or_default();
        let line = format!(
            "{} {}  {what}{why}  {}",
            self.change.sign(),
            self.leaf.id,
            signed(self.token_delta())
        );
        out.line(style, &visible(&line))?;
        let body = match (self.change, self.old) {
            (Change::Changed, Some(old)) => marked_up(&old.text, &self.leaf.text, out),
            (Change::Added | Change::Removed, _) if all_text => out.paint(PLAIN, &self.leaf.text),
            _ => return Ok(()),
        };
        body.trim_end()
            .lines()
            .try_for_each(|line| writeln!(out, "    {line}").map_err(Error::Output))
    }
}

/// The changed words in git's notation, with the text near them.
fn marked_up(old: &str, new: &str, out: &Output) -> String {
    let runs = word_diff(old, new);
    let paint = |(at, run): (usize, &Run)| match run.edit {
        Edit::Removed => out.paint(BAD, &format!("[-{}-]", run.text)),
        Edit::Added => out.paint(GOOD, &format!("{{+{}+}}", run.text)),
        Edit::Equal => out.paint(PLAIN, &shortened(&run.text, at > 0, at + 1 < runs.len())),
    };
    runs.iter().enumerate().map(paint).collect()
}

fn shortened(text: &str, keep_start: bool, keep_end: bool) -> String {
    let start = text
        .char_indices()
        .nth(if keep_start { CONTEXT } else { 0 })
        .map_or(text.len(), |(at, _)| at);
    let end = if keep_end {
        text.char_indices()
            .nth_back(CONTEXT)
            .map_or(0, |(at, _)| at)
    } else {
        text.len()
    };
    if start + CONTEXT / 4 >= end {
        text.to_owned()
    } else {
        format!("{}…{}", &text[..start], &text[end..])
    }
}
