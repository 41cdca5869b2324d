//! `diff`: what changed between two turns.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::costs::break_json;
use crate::analysis::{CacheBreak, Change, Delta, SettingChange, Uncached};
use crate::cli::{Context, Outcome};
use crate::model::{Section, Turn};
use crate::report::{Report, Tone};
use crate::text::signed;
use crate::{Result, display};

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
struct ChangedLeaf<'a> {
    leaf: &'a Section,
    change: Change,
    old: Option<&'a Arc<Section>>,
    new: Option<&'a Arc<Section>>,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let trace = context.trace(&self.trace)?;
        let later = match &self.against {
            Some(path) => context.trace(path)?,
            None => trace,
        };
        let before = trace.numbered(self.a)?;
        let after = later.numbered(self.b)?;
        let delta = Delta::between(before, after);
        let [old, new] = [before, after].map(|turn| {
            turn.leaves()
                .map(|leaf| (&leaf.id, leaf))
                .collect::<FxHashMap<_, _>>()
        });
        let rows = delta.changes.iter().map(|(leaf, change)| ChangedLeaf {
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
        let mut report = Report::default();
        report.line(Tone::Title, title);
        for change in &settings {
            let [old, new] = change.texts();
            report
                .line(Tone::Warning, format!("~ setting {}", change.setting))
                .quote_change(&old, &new);
        }
        for row in rows {
            row.write(self.text, &mut report);
        }
        if delta.changes.is_empty() {
            report.line(Tone::Text, "no section changed");
        }
        report.line(Tone::Dim, cache_line(before, after));
        context.out.report(&report);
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

impl ChangedLeaf<'_> {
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

    fn write(&self, all_text: bool, report: &mut Report) {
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
        report.line(self.change.tone(), line);
        match (self.change, self.old) {
            (Change::Changed, Some(old)) => report.quote_change(&old.text, &self.leaf.text),
            (Change::Added | Change::Removed, _) if all_text => {
                report.quote(Tone::Text, &self.leaf.text)
            }
            _ => report,
        };
    }
}
