//! The list of a run's prompts: each template, its slots and their values.

use super::filtering::conversation_table;
use super::overlays::Heading::{Left, Right};
use super::overlays::{List, Rows, Table};
use super::shell::Shell;
use super::theme::Tone;
use super::widgets::{Document, DocumentBuilder, Toned};
use crate::analysis::{Conduct, Prompt, Prompts, Slot, Value, conversations_named};
use crate::cancel::Cancel;
use crate::model::{SectionId, Trace, TurnId};
use crate::text::{clip, counted, thousands};

/// A slot with more values has one row for them all, and one for each that is odd.
const MOST_VALUES: usize = 8;
const CAPTION_CELLS: usize = 32;

struct PromptRows {
    trace: Trace,
    /// The text of each prompt.
    templates: Vec<String>,
    rows: Vec<Row>,
}

/// A prompt, a slot with many values, or one value.
#[derive(Clone, Default)]
struct Row {
    template: usize,
    label: String,
    caption: String,
    conversations: usize,
    conduct: String,
    is_odd: bool,
    turns: Vec<TurnId>,
    section: Option<SectionId>,
    /// What the preview says above the template.
    facts: Vec<(&'static str, String)>,
}

pub fn open(trace: Trace, shell: &mut Shell) {
    List::open_slow("The run's prompts", shell, move |cancel| {
        table(trace, cancel)
    });
}

fn table(trace: Trace, cancel: &Cancel) -> Table {
    let prompts = match Prompts::until(&trace, cancel) {
        Ok(prompts) => prompts,
        Err(error) => return Table::remark(error.to_string()),
    };
    let list = prompts.list();
    if list.is_empty() {
        return Table::remark("No turn has a system prompt.");
    }
    let mut rows = Vec::new();
    for (template, prompt) in list.iter().enumerate() {
        let whole = Conduct::of(&trace, &prompt.turns);
        let heading = Row {
            template,
            label: format!("prompt {}", template + 1),
            caption: prompt.text.lines().next().unwrap_or_default().to_owned(),
            conversations: prompt.conversations(),
            turns: prompt.turns.clone(),
            facts: vec![("used in", prompt.headline())],
            ..Row::default()
        };
        rows.push(heading);
        for slot in &prompt.slots {
            rows.extend(slot_rows(template, prompt, slot, &whole, &trace));
        }
    }
    let mut summary = format!(
        "{}; Enter lists a row's conversations",
        counted(list.len(), "prompt")
    );
    if prompts.unlisted > 0 {
        summary += &format!(
            "; the prompts of {} are left out",
            counted(prompts.unlisted, "turn")
        );
    }
    let first_odd = rows.iter().position(|row| row.is_odd);
    let rows = PromptRows {
        templates: list.iter().map(|prompt| prompt.text.clone()).collect(),
        trace,
        rows,
    };
    let headings = [
        Left("SLOT"),
        Left("VALUE"),
        Right("CONVERSATIONS"),
        Left("THE MODEL CALLED"),
    ];
    Table::new(&headings, rows)
        .with_summary(vec![(summary, Tone::Text)])
        .selecting(first_odd)
}

fn slot_rows(
    template: usize,
    prompt: &Prompt,
    slot: &Slot,
    whole: &Conduct,
    trace: &Trace,
) -> Vec<Row> {
    let odd = prompt.odd_values(slot, trace);
    let mut common = Row {
        template,
        label: format!("  {}", slot.label),
        ..Row::default()
    };
    if let Some(place) = slot.whereabouts(trace) {
        common.section = Some(place.section.id.clone());
        common
            .facts
            .extend(place.source.map(|source| ("source", source.to_string())));
        common.facts.extend(
            place
                .expression
                .map(|name| ("expression", name.to_string())),
        );
    }
    let row = |caption: String, turns: Vec<TurnId>, is_odd: bool| {
        let conduct = Conduct::of(trace, &turns);
        let mut facts = common.facts.clone();
        facts.push(("value", clip(&caption, 10 * CAPTION_CELLS)));
        facts.push(("in", conversations_named(&conduct.conversations)));
        Row {
            caption,
            conversations: conduct.conversations.len(),
            conduct: conduct.beside(whole),
            is_odd,
            turns,
            facts,
            ..common.clone()
        }
    };
    let value_row = |value: &Value| {
        let is_odd = odd.iter().any(|odd| std::ptr::eq(*odd, value));
        row(slot.caption(value, trace), value.turns.clone(), is_odd)
    };
    let values = slot.commonest_first();
    if values.len() <= MOST_VALUES {
        return values.into_iter().map(value_row).collect();
    }
    let mut turns: Vec<_> = values
        .iter()
        .flat_map(|value| value.turns.clone())
        .collect();
    turns.sort();
    let example = slot.caption(values[0], trace);
    let caption = format!("{}: {example}, …", counted(values.len(), "value"));
    let mut rows = vec![Row {
        conduct: String::new(),
        ..row(caption, turns, false)
    }];
    rows.extend(odd.iter().take(MOST_VALUES).map(|value| value_row(value)));
    rows
}

impl Rows for PromptRows {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let row = &self.rows[index];
        let mut caption = clip(&row.caption, CAPTION_CELLS);
        let mut tone = Tone::Text;
        if row.is_odd {
            caption += " ! odd";
            tone = Tone::Error;
        }
        let is_repeat = index > 0 && self.rows[index - 1].label == row.label;
        vec![
            (
                row.label.clone(),
                if is_repeat { Tone::Dim } else { Tone::Text },
            ),
            (caption, tone),
            (thousands(row.conversations as i64), tone),
            (row.conduct.clone(), tone),
        ]
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        Some(self.rows[index].turns.clone())
    }

    fn preview(&self, index: usize) -> Option<Document> {
        let row = &self.rows[index];
        let mut page = DocumentBuilder::default();
        for (name, value) in &row.facts {
            page.fact(name, Tone::Text, value);
        }
        page.heading("The template, worked out from the log")
            .push(Tone::Text, &self.templates[row.template]);
        Some(page.finish())
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let row = self.rows[index].clone();
        let trace = self.trace.clone();
        let title = format!(
            "{}: {}",
            row.label.trim(),
            clip(&row.caption, CAPTION_CELLS)
        );
        List::open_slow(title, shell, move |_| {
            let facts = row
                .facts
                .iter()
                .map(|(name, value)| (format!("{name}: {value}"), Tone::Dim));
            conversation_table(&trace, &row.turns, row.section.clone())
                .with_summary(facts.collect())
        });
    }
}
