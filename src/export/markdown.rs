//! The Markdown report.

use std::io::{Result, Write};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::evidence::Evidence;
use super::review::{Review, caveats, facts};
use super::tally::Outcome;
use crate::analysis::{Change, Delta, LeafChange};
use crate::model::{Section, Turn};
use crate::report::markdown::{block, inline};
use crate::report::{Cell, Table};
use crate::text::one_line;
use crate::{Error, display};

struct Writer<'a> {
    review: &'a Review<'a>,
    out: &'a mut dyn Write,
}

/// Why a section is listed under a turn.
#[derive(Clone, Copy)]
enum Listed {
    InPrompt,
    Changed(Change),
    InReply,
}

type ListedLeaf<'a> = (&'a Arc<Section>, Listed);

/// Writes the report a turn at a time, and calls `step` after each.
pub fn write(
    review: &Review,
    out: &mut dyn Write,
    step: &mut dyn FnMut() -> crate::Result<()>,
) -> crate::Result<()> {
    let mut report = Writer { review, out };
    report.opening().map_err(Error::Output)?;
    for turn in review.turns {
        report.turn(turn).map_err(Error::Output)?;
        step()?;
    }
    report.closing().map_err(Error::Output)
}

impl Writer<'_> {
    fn opening(&mut self) -> Result<()> {
        writeln!(self.out, "# {}\n", self.inline(&self.review.title()))?;
        writeln!(self.out, "{}", self.review.summary())?;
        let redaction = if self.review.secrets.are_kept() {
            "are **not** redacted"
        } else {
            "are redacted"
        };
        writeln!(
            self.out,
            "Credentials {redaction}. `?` marks what is inferred, `=` a match to a file, `~` an estimate."
        )?;
        self.verdicts()?;
        self.findings()?;
        self.notes()?;
        self.results()
    }

    fn turn(&mut self, turn: &Turn) -> Result<()> {
        let mut about = vec![format!("Conversation {}", turn.thread)];
        let opinion = self.review.verdicts.of(&turn.thread);
        about.extend((!opinion.is_empty()).then(|| opinion.to_string()));
        about.extend(facts(turn));
        about.extend(caveats(turn));
        about.extend(turn.error.as_ref().map(|error| format!("failed: {error}")));
        let about: Vec<_> = about.iter().map(|fact| self.inline(fact)).collect();
        writeln!(self.out, "\n## Turn {}\n\n{}", turn.id, about.join(" · "))?;

        let earlier = self.review.earlier(turn);
        let compared = earlier.map(|earlier| (earlier, Delta::between(earlier, turn)));
        let mut rows = match &compared {
            Some((earlier, delta)) => {
                writeln!(self.out, "\nWhat differs from turn {}:", earlier.id)?;
                differences(earlier, turn, delta)
            }
            None => turn.leaves().map(|leaf| (leaf, Listed::InPrompt)).collect(),
        };
        rows.extend(turn.reply_leaves().map(|leaf| (leaf, Listed::InReply)));
        self.table(turn, &rows)?;
        for (leaf, listed) in rows {
            let is_old = matches!(listed, Listed::Changed(Change::Removed | Change::Moved));
            if !is_old && !leaf.text.is_empty() {
                self.section(leaf)?;
            }
        }
        Ok(())
    }

    /// The count is known only once everything else has been written.
    fn closing(&mut self) -> Result<()> {
        if self.review.secrets.are_kept() {
            return Ok(());
        }
        writeln!(self.out, "\n---\n\n{}.", self.review.secrets.outcome())
    }

    fn inline(&self, text: &str) -> String {
        inline(&self.review.secrets.text(text))
    }

    fn block(&mut self, text: &str) -> Result<()> {
        write!(self.out, "\n{}", block(&self.review.secrets.text(text)))
    }

    fn verdicts(&mut self) -> Result<()> {
        let Some(Outcome { tally, groups }) = Outcome::of(self.review) else {
            return Ok(());
        };
        writeln!(self.out, "\n## Verdicts\n\n**{tally}.**")?;
        let rows = groups.iter().map(|it| {
            vec![
                Cell::left(&it.title),
                Cell::right(it.count),
                Cell::right(&it.share),
            ]
        });
        if !groups.is_empty() {
            let table = Table::of(&["Tag", "Conversations", "Of the reviewed"], rows);
            write!(self.out, "\n{}", table.markdown())?;
        }
        for group in &groups {
            writeln!(
                self.out,
                "\n### {} ({})\n",
                inline(&group.title),
                group.count
            )?;
            for example in &group.examples {
                let reviews = inline(&one_line(&example.reviews.join("; ")));
                let (thread, first) = (inline(&example.thread), example.first);
                writeln!(
                    self.out,
                    "- Conversation {thread}, from turn {first}. {reviews}"
                )?;
                for (label, text) in example.lines() {
                    writeln!(self.out, "  - {label}: {}", inline(text))?;
                }
            }
        }
        Ok(())
    }

    fn findings(&mut self) -> Result<()> {
        let review = self.review;
        if !review.findings.is_empty() {
            writeln!(self.out, "\n## Findings\n")?;
        }
        for finding in &review.findings {
            let mut place = self.inline(&finding.place());
            if !finding.is_error() {
                place += "; may be intended";
            }
            let message = inline(&review.message_of(finding));
            writeln!(self.out, "- **{}** ({place}): {message}", finding.check)?;
        }
        Ok(())
    }

    fn notes(&mut self) -> Result<()> {
        let review = self.review;
        if !review.notes.is_empty() {
            writeln!(self.out, "\n## Notes")?;
        }
        for placed in &review.notes {
            let flag = if placed.note.flagged { "Flag" } else { "Note" };
            writeln!(self.out, "\n### {flag} on {}", self.inline(&placed.place()))?;
            writeln!(self.out, "\nWritten {}", self.inline(&placed.note.byline()))?;
            if !placed.note.text.is_empty() {
                self.block(&placed.note.text)?;
            }
            for evidence in review.evidence_for_note(placed) {
                self.quotation(&evidence)?;
            }
        }
        Ok(())
    }

    fn results(&mut self) -> Result<()> {
        let review = self.review;
        if !review.results.is_empty() {
            writeln!(self.out, "\n## Experiments")?;
        }
        for placed in &review.results {
            let title = self.inline(&placed.result.title());
            writeln!(self.out, "\n### Turn {}: {title}", placed.turn)?;
            write!(self.out, "\n{}", review.report_of(placed).markdown())?;
        }
        Ok(())
    }

    fn quotation(&mut self, evidence: &Evidence) -> Result<()> {
        let leaf = &evidence.leaf;
        let mut about = display::fact(&leaf.source);
        if !leaf.is_sent() {
            about += &format!(", {}", leaf.status);
        }
        let caption = self.inline(&format!("From {} ({about}):", leaf.id));
        writeln!(self.out, "\n> {caption}\n>")?;
        for line in block(&evidence.text).lines() {
            writeln!(self.out, "> {line}")?;
        }
        Ok(())
    }

    fn section(&mut self, leaf: &Section) -> Result<()> {
        let mut about = leaf.role.to_string();
        if !leaf.is_sent() {
            about += &format!(", {}", leaf.status);
        }
        writeln!(self.out, "\n### {} ({about})", self.inline(&leaf.id))?;
        self.block(&leaf.text)
    }

    fn table(&mut self, turn: &Turn, rows: &[ListedLeaf]) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let mut table = Table::new(&["Section", "Status", "Source", "Trust", "Reason", "Tokens"]);
        for (leaf, listed) in rows {
            let status = match listed {
                Listed::InPrompt => leaf.status.as_str(),
                Listed::Changed(change) => change.as_str(),
                Listed::InReply => "reply",
            };
            let reason = leaf.reason.as_ref().map(display::fact).unwrap_or_default();
            let (source, trust) = (display::fact(&leaf.source), display::fact(&leaf.trust));
            let facts = [&*leaf.id, status, &source, &trust, &reason];
            let mut cells = Vec::from(facts.map(|fact| Cell::left(self.review.secrets.text(fact))));
            cells.push(Cell::right(display::tokens(turn, leaf.tokens())));
            table.row(cells, None);
        }
        write!(self.out, "\n{}", table.markdown())
    }
}

/// What changed since `before`. A section that is newly left out is listed with its status.
fn differences<'a>(before: &Turn, turn: &'a Turn, delta: &'a Delta) -> Vec<ListedLeaf<'a>> {
    let shared = turn.shared_history(before);
    let unsent = |turn| Turn::leaves_after(turn, shared).filter(|leaf| !leaf.is_sent());
    let unsent_before: FxHashSet<_> = unsent(before).map(|leaf| (&leaf.id, &leaf.text)).collect();
    let unsent_now: FxHashSet<_> = unsent(turn).map(|leaf| (&leaf.id, &leaf.text)).collect();
    let mut rows = Vec::new();
    for LeafChange { leaf, change, .. } in &delta.changes {
        if !unsent_now.contains(&(&leaf.id, &leaf.text)) {
            rows.push((leaf, Listed::Changed(*change)));
        }
    }
    for leaf in turn.leaves_after(shared) {
        if !leaf.is_sent() && !unsent_before.contains(&(&leaf.id, &leaf.text)) {
            rows.push((leaf, Listed::InPrompt));
        }
    }
    rows
}
