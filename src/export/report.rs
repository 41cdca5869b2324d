//! The Markdown report.

use std::io::{Result, Write};
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Secrets;
use super::markdown::{block, inline};
use crate::analysis::{Change, Delta};
use crate::checks::Finding;
use crate::display;
use crate::model::{Section, Time, Trace, Turn, TurnId};
use crate::notes::PlacedNote;
use crate::text::counted;

pub struct Report<'a> {
    pub trace: &'a Trace,
    pub turns: &'a [Arc<Turn>],
    pub secrets: Secrets,
    pub out: &'a mut dyn Write,
}

impl Report<'_> {
    pub fn write(mut self, findings: &[Finding], notes: &[PlacedNote]) -> Result<()> {
        let (Some(first), Some(last)) = (self.turns.first(), self.turns.last()) else {
            return Ok(());
        };
        let is_whole = self.turns.len() == self.trace.turns.len();
        let covers = |turn: &TurnId| (first.id..=last.id).contains(turn);
        let findings: Vec<_> = findings
            .iter()
            .filter(|found| is_whole || found.turns.iter().any(covers))
            .collect();
        let notes: Vec<_> = notes
            .iter()
            .filter(|note| is_whole || note.spot.as_ref().is_some_and(|spot| covers(&spot.turn)))
            .collect();

        // The folders above the file are no business of the report's readers.
        let file = Path::new(&*first.place.file)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        writeln!(self.out, "# Review of {}\n", self.inline(&file))?;
        let all = self.trace.turns.len();
        let scope = if is_whole {
            counted(all, "turn")
        } else {
            format!("Turn {} of {all}", first.id)
        };
        writeln!(
            self.out,
            "{scope}, {}, {}.",
            counted(findings.len(), "finding"),
            counted(notes.len(), "note")
        )?;
        if !self.trace.problems.is_empty() {
            writeln!(
                self.out,
                "{} of the file could not be read.",
                counted(self.trace.problems.len(), "line")
            )?;
        }
        let redaction = if self.secrets.0.is_some() {
            "are redacted"
        } else {
            "are **not** redacted"
        };
        writeln!(
            self.out,
            "Credentials {redaction}. `?` marks what is inferred, `=` a match to a file, `~` an estimate."
        )?;
        self.findings(&findings)?;
        self.notes(&notes)?;
        self.turns
            .iter()
            .try_for_each(|turn| self.turn(turn, self.trace.predecessor(turn).filter(|_| is_whole)))
    }

    fn inline(&self, text: &str) -> String {
        inline(&self.secrets.text(text))
    }

    fn block(&mut self, text: &str) -> Result<()> {
        write!(self.out, "\n{}", block(&self.secrets.text(text)))
    }

    fn findings(&mut self, findings: &[&Finding]) -> Result<()> {
        if !findings.is_empty() {
            writeln!(self.out, "\n## Findings\n")?;
        }
        findings.iter().try_for_each(|finding| {
            let [place, message] =
                [&finding.place(), &finding.message].map(|text| self.inline(text));
            writeln!(self.out, "- **{}** ({place}): {message}", finding.check)
        })
    }

    fn notes(&mut self, notes: &[&PlacedNote]) -> Result<()> {
        if !notes.is_empty() {
            writeln!(self.out, "\n## Notes")?;
        }
        notes.iter().try_for_each(|placed| {
            let flag = if placed.note.flagged { "Flag" } else { "Note" };
            writeln!(self.out, "\n### {flag} on {}", self.inline(&placed.place()))?;
            if placed.note.text.is_empty() {
                Ok(())
            } else {
                self.block(&placed.note.text)
            }
        })
    }

    /// With `before`, only what differs from that turn is written, so history is not repeated.
    fn turn(&mut self, turn: &Turn, before: Option<&Arc<Turn>>) -> Result<()> {
        let mut facts = vec![format!("Thread {}", turn.thread)];
        facts.extend(
            [&turn.bot, &turn.model]
                .into_iter()
                .flatten()
                .map(|name| name.to_string()),
        );
        facts.extend(turn.time.as_ref().map(Time::to_string));
        facts.push(display::fullness(turn));
        facts.extend(display::usage(turn.usage));
        facts.extend(turn.rebuilt.then(|| "rebuilt".to_owned()));
        facts.extend(display::gaps(turn.gaps).map(|gaps| format!("not recorded: {gaps}")));
        facts.extend(turn.error.as_ref().map(|error| format!("failed: {error}")));
        let facts: Vec<_> = facts.iter().map(|fact| self.inline(fact)).collect();
        writeln!(self.out, "\n## Turn {}\n\n{}", turn.id, facts.join(" · "))?;

        let mut rows: Vec<(&Arc<Section>, &str)> = Vec::new();
        let delta = Delta::of(self.trace, turn);
        if let Some((before, delta)) = before.zip(delta.as_ref()) {
            writeln!(self.out, "\nWhat differs from turn {}:", before.id)?;
            let unsent = |turn| {
                Turn::leaves(turn)
                    .filter(|leaf| !leaf.is_sent())
                    .map(|leaf| (&leaf.id, &leaf.text))
            };
            let [earlier, now]: [FxHashSet<_>; 2] =
                [unsent(before).collect(), unsent(turn).collect()];
            let changes = delta
                .changes
                .iter()
                .filter(|(leaf, _)| !now.contains(&(&leaf.id, &leaf.text)));
            rows.extend(changes.map(|(leaf, change)| (leaf, change.as_str())));
            let left_out = turn
                .leaves()
                .filter(|leaf| !leaf.is_sent() && !earlier.contains(&(&leaf.id, &leaf.text)));
            rows.extend(left_out.map(|leaf| (leaf, "")));
        } else {
            rows.extend(turn.leaves().map(|leaf| (leaf, "")));
        }
        rows.extend(turn.reply_leaves().map(|leaf| (leaf, "reply")));
        self.table(turn, &rows)?;
        let is_news = |state: &str| {
            ![Change::Removed, Change::Moved]
                .iter()
                .any(|change| change.as_str() == state)
        };
        for (leaf, _) in rows
            .into_iter()
            .filter(|(leaf, state)| is_news(state) && !leaf.text.is_empty())
        {
            let status = if leaf.is_sent() {
                String::new()
            } else {
                format!(", {}", leaf.status)
            };
            writeln!(
                self.out,
                "\n### {} ({}{status})",
                self.inline(&leaf.id),
                leaf.role
            )?;
            self.block(&leaf.text)?;
        }
        Ok(())
    }

    fn table(&mut self, turn: &Turn, rows: &[(&Arc<Section>, &str)]) -> Result<()> {
        writeln!(
            self.out,
            "\n| Section | Status | Source | Trust | Reason | Tokens |\n|---|---|---|---|---|--:|"
        )?;
        rows.iter().try_for_each(|(leaf, state)| {
            let status = if state.is_empty() {
                leaf.status.as_str()
            } else {
                state
            };
            let reason = leaf.reason.as_ref().map(display::fact).unwrap_or_default();
            let cells = [
                &*leaf.id,
                status,
                &display::fact(&leaf.source),
                &display::fact(&leaf.trust),
                &reason,
                &display::tokens(turn, leaf.tokens()),
            ];
            writeln!(
                self.out,
                "| {} |",
                cells.map(|cell| self.inline(cell)).join(" | ")
            )
        })
    }
}
