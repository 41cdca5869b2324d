//! A repository's prompts, for an author who has no workspace.
//!
//! Nothing marks a text as a prompt, so this lists what is likely to be one: a template file, a file
//! that code loads or whose path speaks of prompts, and a long text in code that is no docstring and
//! no error. Whatever a trace shows to have been sent is listed too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::versions::name_of;
use super::{File, Language, Library, Standing, plain_words, read};
use crate::Result;
use crate::model::rewrite::Same;
use crate::model::{Area, Match, Name, Source, SourceFile, Text, Trace, TurnId};
use crate::parallel::in_parallel;
use crate::template::{TagKind, Template};
use crate::text::is_unspaced;
use crate::tokens::Models;

/// How many words a text in code needs, and how many if its name says that it is a prompt.
const LONG: usize = 12;
const SHORT: usize = 4;
const PROMPT_WORDS: [&str; 3] = ["prompt", "instruction", "system"];

pub struct Listed {
    pub file: Arc<SourceFile>,
    pub name: String,
    pub template: Template,
    /// The numbers of the file's templates that it stands for.
    numbers: BTreeSet<usize>,
    /// In how many turns it was sent. `None` without a trace.
    pub used: Option<usize>,
    /// What its expressions gave in the first of those.
    pub values: BTreeMap<Name, Text>,
}

/// Each match of a trace and its turns, by the label of its file.
type Sent = FxHashMap<Name, Vec<(Arc<Match>, Vec<TurnId>)>>;

/// By file and line. The `trace` has been matched to the same `sources`.
pub fn prompts(sources: &[PathBuf], trace: Option<&Trace>) -> Result<Vec<Listed>> {
    let library = Library::of_folders(sources, None)?;
    let sent = trace.map(sent_in);
    let of_file = |file: &File| {
        let matches = sent.as_ref().and_then(|sent| sent.get(&file.name.label));
        let may_hold = may_hold_prompts(file, &library);
        let text = (may_hold || matches.is_some()).then(|| file.name.on_disk());
        let mut texts = texts_of(&Arc::new(text??));
        for text in texts.iter_mut().filter(|_| sent.is_some()) {
            text.note_uses(matches.map_or(&[], Vec::as_slice));
        }
        texts.retain(|it| it.used > Some(0) || (may_hold && it.reads_as_a_prompt()));
        Some(texts)
    };
    let all = in_parallel(library.files(), of_file).into_iter();
    Ok(all.flatten().flatten().collect())
}

pub fn may_hold_prompts(file: &File, library: &Library) -> bool {
    let path = &file.name.path;
    let is_kind = match Language::of(path) {
        Language::Jinja | Language::Handlebars | Language::Prompty => !path.contains(".htm"),
        _ => library.is_loaded_by_code(file) || speaks_of_prompts(path),
    };
    is_kind && file.standing == Standing::Written
}

fn speaks_of_prompts(name: &str) -> bool {
    let name = name.to_lowercase();
    PROMPT_WORDS.iter().any(|word| name.contains(word))
}

fn sent_in(trace: &Trace) -> Sent {
    let mut in_rows = FxHashMap::default();
    let mut turns: FxHashMap<Same<Match>, Vec<TurnId>> = FxHashMap::default();
    for turn in &trace.turns {
        let areas = Area::STANDING.map(|area| turn.area(area));
        for row in areas.into_iter().flatten().chain(turn.history().iter()) {
            let matches = in_rows.entry(Same::of(row)).or_insert_with(|| {
                let sent = row.leaves().filter(|leaf| leaf.is_sent());
                let matches = sent.flat_map(|leaf| leaf.matches());
                matches.map(|(found, _)| found.clone()).collect::<Vec<_>>()
            });
            for found in matches {
                turns.entry(Same::of(found)).or_default().push(turn.id);
            }
        }
    }
    let mut all: Vec<_> = turns.into_iter().collect();
    all.sort_by_key(|(found, turns)| (turns[0], found.0.range.start));
    let mut sent = Sent::default();
    for (Same(found), turns) in all {
        let label = found.file.label.clone();
        sent.entry(label).or_default().push((found, turns));
    }
    sent
}

/// Every text of the file. One that code builds stands for its pieces, and a list for its items.
pub fn texts_of(file: &Arc<SourceFile>) -> Vec<Listed> {
    let templates = read(Language::of(&file.path), &file.text).templates;
    let literals_of = |number: usize| match &templates[number].code.parts[..] {
        [] => BTreeSet::from([number]),
        parts => parts.iter().copied().collect(),
    };
    let mut numbers: Vec<usize> = (0..templates.len()).collect();
    numbers.retain(|number| templates[*number].is_prose);
    numbers.sort_by_key(|number| std::cmp::Reverse(templates[*number].code.parts.len()));
    let mut texts: Vec<Listed> = Vec::new();
    for number in numbers {
        let (template, own) = (&templates[number], literals_of(number));
        let has_it = |text: &&mut Listed| own.is_subset(&text.numbers);
        if let Some(whole) = texts.iter_mut().find(has_it) {
            whole.numbers.insert(number);
            continue;
        }
        let is_its_list =
            |text: &&mut Listed| template.list.is_some() && text.template.list == template.list;
        if let Some(list) = texts.last_mut().filter(is_its_list) {
            list.add_item(number, template);
            continue;
        }
        texts.push(Listed {
            file: file.clone(),
            name: name_of(&file.path, template),
            template: template.clone(),
            numbers: own.into_iter().chain([number]).collect(),
            used: None,
            values: BTreeMap::new(),
        });
    }
    texts.sort_by_key(Listed::line);
    texts
}

impl Listed {
    fn add_item(&mut self, number: usize, item: &Template) {
        self.numbers.insert(number);
        self.template.push_text("\n", item.first_line());
        for (index, fixed) in item.fixed.iter().enumerate() {
            self.template.push_text(&fixed.text, fixed.line_at(0));
            if let Some(tag) = item.tags.get(index) {
                self.template.push_tag(tag.clone());
            }
        }
    }

    /// The match is one of this text's file.
    pub fn has_written(&self, found: &Match) -> bool {
        if found.file.text == self.file.text {
            return self.numbers.contains(&found.template);
        }
        // After an edit the numbers may have moved, but a match has today's lines.
        let own = self.template.fixed.iter().flat_map(|fixed| &fixed.lines);
        let own: BTreeSet<u32> = own.map(|(_, line)| *line).collect();
        let mut lines = found.steps.iter().flat_map(|step| step.lines.iter());
        lines.any(|(_, line)| own.contains(line))
    }

    fn note_uses(&mut self, matches: &[(Arc<Match>, Vec<TurnId>)]) {
        let mut used = BTreeSet::<TurnId>::new();
        for (found, turns) in matches {
            if self.has_written(found) {
                used.extend(turns);
                for hole in &found.holes {
                    let known = self.values.entry(hole.expression.clone());
                    known.or_insert_with(|| hole.value.clone());
                }
            }
        }
        self.used = Some(used.len());
    }

    pub fn reads_as_a_prompt(&self) -> bool {
        let text = self.fixed_text();
        let (plain, share) = plain_words(&text);
        let is_named = speaks_of_prompts(&self.file.path) || speaks_of_prompts(&self.name);
        // A long command has many plain words too, but no sentence.
        let has_sentence = text.contains(". ")
            || text.contains(is_unspaced)
            || text
                .lines()
                .any(|line| line.trim_end().ends_with(['.', ':', '?', '!']));
        let is_long = plain >= LONG && has_sentence;
        !self.template.code.is_remark && share > 0.5 && (is_long || (is_named && plain >= SHORT))
    }

    fn fixed_text(&self) -> String {
        self.template.fixed.iter().map(|it| &*it.text).collect()
    }

    /// That of its first word.
    pub fn line(&self) -> u32 {
        let mut texts = self.template.fixed.iter();
        let first =
            texts.find_map(|it| Some(it.line_at(it.text.find(|c: char| !c.is_whitespace())?)));
        first.unwrap_or(1)
    }

    pub fn source(&self) -> Source {
        Source::file(self.file.label.clone(), Some(self.line() as usize))
    }

    pub fn turns_in_words(&self) -> Option<String> {
        self.used.map(|turns| match turns {
            0 => "never".to_owned(),
            turns => turns.to_string(),
        })
    }

    /// Of its fixed text, with every branch and without values.
    pub fn tokens(&self, models: &Models) -> i64 {
        models.profile("").text(self.fixed_text().trim())
    }

    /// The expressions of its holes, each once.
    pub fn variables(&self) -> Vec<&str> {
        let mut variables = Vec::new();
        for tag in &self.template.tags {
            if tag.kind == TagKind::Value && !variables.contains(&&*tag.expression) {
                variables.push(tag.expression.as_str());
            }
        }
        variables
    }
}
