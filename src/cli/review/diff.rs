//! `diff`: what changed between two turns.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::costs::break_json;
use crate::analysis::{CacheBreak, Change, Delta, LeafChange, SettingChange, Uncached};
use crate::cli::{Context, Outcome};
use crate::model::Section;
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

struct ChangedLeaf<'a> {
    change: &'a LeafChange,
    /// What the later turn lists for it, which may be a leaf that was dropped.
    listed: Option<&'a Arc<Section>>,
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
        let unsent = after.leaves().filter(|leaf| !leaf.is_sent());
        let unsent: FxHashMap<_, _> = unsent.map(|leaf| (&leaf.id, leaf)).collect();
        let rows = delta.changes.iter().map(|change| ChangedLeaf {
            change,
            listed: change.now().or(unsent.get(&change.leaf.id).copied()),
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
        report.line(Tone::Dim, CacheBreak::verdict(before, after));
        context.out.report(&report);
        Ok(Outcome::Success)
    }
}

impl ChangedLeaf<'_> {
    fn reason(&self) -> Option<&str> {
        Some(&self.listed?.reason.as_ref()?.value)
    }

    fn json(&self) -> Value {
        json!({
            "section": self.change.leaf.id,
            "change": self.change.change,
            "token_delta": self.change.added_tokens(),
            "reason": self.reason(),
        })
    }

    fn write(&self, all_text: bool, report: &mut Report) {
        let LeafChange { leaf, change, old } = self.change;
        let what = self
            .listed
            .filter(|listed| !listed.is_sent())
            .map_or(change.as_str(), |listed| listed.status.as_str());
        let why = self
            .reason()
            .map(|reason| format!(", {reason}"))
            .unwrap_or_default();
        let tokens = signed(self.change.added_tokens());
        let line = format!("{} {}  {what}{why}  {tokens}", change.sign(), leaf.id);
        report.line(change.tone(), line);
        match (change, old) {
            (Change::Changed, Some(old)) => report.quote_change(&old.text, &leaf.text),
            (Change::Added | Change::Removed, _) if all_text => {
                report.quote(Tone::Text, &leaf.text)
            }
            _ => report,
        };
    }
}
