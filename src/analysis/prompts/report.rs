//! A run's prompts in words: each template, its slots and their values.

use std::sync::LazyLock;

use regex::Regex;

use super::{InstructionReader, MOST_PROMPTS, Prompt, Prompts, Slot, Value};
use crate::analysis::conduct::{Conduct, conversations_named};
use crate::model::{Trace, TurnId};
use crate::report::{Cell, Report, Table, Target, Tone};
use crate::text::{clip, counted, pattern, thousands};

/// A longer template is cut down to its first line and the lines that vary.
const MOST_LINES: usize = 40;
const VALUE_CELLS: usize = 40;
const EXAMPLES: usize = 2;

impl Prompts {
    /// A slot with more values than this has one row for them all, and one for each that is odd.
    pub const USUAL_TOP: usize = 8;

    /// `top` is as [`Prompts::USUAL_TOP`]. With `is_whole`, no template is cut down.
    pub fn report(&self, trace: &Trace, top: usize, is_whole: bool) -> Report {
        let run = InstructionReader::new(trace);
        let mut report = Report::default();
        for (number, prompt) in (1..).zip(self.list()) {
            report
                .gap()
                .line(
                    Tone::Title,
                    format!("prompt {number}: {}", prompt.headline()),
                )
                .pointing_at(Target::of(&prompt.turns, None));
            write_template(&prompt.text, is_whole, &mut report);
            let mut slots = SlotTable {
                run: &run,
                prompt,
                whole: Conduct::of(trace, &prompt.turns),
                table: Table::new(&["SLOT", "VALUE", "CONVERSATIONS", "THE MODEL CALLED"]),
            };
            for slot in &prompt.slots {
                slots.add(slot, top);
            }
            report.gap().table(slots.table);
        }
        report
    }

    /// What the report leaves out.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.without > 0 {
            caveats.push(format!(
                "no system prompt in {}",
                counted(self.without, "turn")
            ));
        }
        if self.unlisted > 0 {
            let turns = counted(self.unlisted, "turn");
            caveats.push(format!(
                "only the first {MOST_PROMPTS} prompts are listed, which leaves out {turns}; narrow the run with --where"
            ));
        }
        caveats
    }
}

fn write_template(text: &str, is_whole: bool, report: &mut Report) {
    static SLOT: LazyLock<Regex> = LazyLock::new(|| pattern(r"\{[0-9]+\}|\[[0-9]+: "));
    let is_whole = is_whole || text.lines().count() <= MOST_LINES;
    let mut left_out = 0;
    for (index, line) in text.lines().enumerate() {
        let varies = SLOT.is_match(line);
        if is_whole || varies || index == 0 {
            let tone = if varies { Tone::Text } else { Tone::Dim };
            report.line(tone, format!("> {line}").trim_end());
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        let lines = counted(left_out, "fixed line");
        report.line(Tone::Dim, format!("  ({lines} left out; see --text)"));
    }
}

struct SlotTable<'a> {
    run: &'a InstructionReader<'a>,
    prompt: &'a Prompt,
    /// What the model did in all of the prompt's turns.
    whole: Conduct<'a>,
    table: Table,
}

impl SlotTable<'_> {
    fn add(&mut self, slot: &Slot, top: usize) {
        let run = self.run;
        let section = slot.whereabouts(run).map(|place| place.section.id.clone());
        // Only its first row names the slot.
        let mut title = Some(slot.title(run));
        let mut add_row = |cells: [Cell; 3], tone: Tone, turns: &[TurnId]| {
            let mut row = vec![Cell::left(title.take().unwrap_or_default())];
            row.extend(cells.map(|cell| cell.styled(tone)));
            self.table.row(row, Target::of(turns, section.clone()));
        };
        let odd = self.prompt.odd_values(slot, run);
        let mut listed = slot.commonest_first();
        if listed.len() > top {
            let examples = listed.iter().take(EXAMPLES).map(|it| slot.caption(it, run));
            let examples = Vec::from_iter(examples).join(", ");
            let summary = format!("{}: {examples}, …", counted(listed.len(), "value"));
            let cells = [
                Cell::left(clip(&summary, VALUE_CELLS)),
                Cell::right(""),
                Cell::left(""),
            ];
            add_row(cells, Tone::Dim, &Value::turns_of(&listed));
            listed = odd.iter().copied().take(top).collect();
        }
        for value in listed {
            let conduct = Conduct::of(run.trace, &value.turns);
            let mut remark = conduct.beside(&self.whole);
            let mut tone = Tone::Text;
            if value.is_among(&odd) {
                remark = format!(
                    "{remark}  ! odd: {}",
                    conversations_named(&conduct.conversations)
                );
                tone = Tone::Bad;
            }
            let cells = [
                Cell::left(clip(&slot.caption(value, run), VALUE_CELLS)),
                Cell::right(thousands(conduct.conversations.len() as i64)),
                Cell::left(remark.trim_start()),
            ];
            add_row(cells, tone, &value.turns);
        }
    }
}
