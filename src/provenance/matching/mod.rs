//! Finds the source of text that was recorded without one. A wrong source is worse than none.
//!
//! `templates` matches a workspace's templates, and recovers their variables. For any other file,
//! `align` finds the ways through a template's `graph` that give the text, `candidates` keeps those
//! with enough `evidence`, `contest` and `usage` choose among them, and `rows` and `mark` turn the
//! result into sections.

mod align;
mod candidates;
mod contest;
mod evidence;
mod graph;
mod holes;
mod kept;
mod mark;
mod rows;
mod squeezed;
mod templates;
mod tools;
mod usage;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use graph::Graph;
pub use kept::kept_matches;

use super::library::{Library, Sources};
use crate::Result;
use crate::model::rewrite::{Changed, Replacements, Same, change_rows, rewrite};
use crate::model::{
    Area, Basis, Form, MatchedText, Name, Role, Section, Source, Status, TemplateUse, Text, Turn,
    Values,
};
use crate::tokens::{self, Models, Profile};
use crate::workspace::{Target, Workspace};
use candidates::Kind;
use contest::{Contest, Verdict};
use squeezed::Squeezed;
use templates::Templates;
use usage::{Proven, Surroundings, Usage};

/// How often the files that were matched are looked at again while turns arrive.
const REFRESH_EVERY: Duration = Duration::from_millis(200);

/// A stretch of a text, and where it may have come from.
#[derive(Debug, Clone)]
struct Mark {
    range: Range<usize>,
    /// One place is a source. More are only candidates.
    places: Vec<Source>,
    origin: Origin,
}

#[derive(Debug, Clone)]
enum Origin {
    /// A template of the workspace, with the other values that its variables could have.
    Workspace(TemplateUse, Vec<Values>),
    /// The name of a template in any other file.
    File(Name),
}

/// What is known of a text by itself, wherever it is sent.
struct Reading {
    text: Text,
    /// The workspace's templates, or else the matches that an exported trace has kept.
    certain: Vec<Mark>,
    contests: Vec<Contest>,
}

/// Texts that are judged together: some leaves of one part, or the descriptions of one tool.
struct Unit {
    leaves: Vec<Arc<Section>>,
    /// For a tool, each with the pointer to its parameter.
    readings: Vec<(Option<String>, Arc<Reading>)>,
    proves: Vec<Proven>,
}

/// The system prompt, the tools or one message, and what it became under each set of verdicts.
struct Row {
    units: Vec<Unit>,
    outcomes: FxHashMap<Vec<Verdict>, Arc<Section>>,
}

/// A verdict that later turns may overturn.
struct Provisional {
    reading: Arc<Reading>,
    contest: usize,
    around: Surroundings,
    verdict: Verdict,
}

/// What decides, besides a text itself, how it is matched.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Occasion {
    bot: Option<Name>,
    /// Calls of one era saw the same texts of the files.
    era: u64,
}

/// Keep one for as long as a trace is open: it matches each distinct text once.
#[derive(Default)]
pub struct Matcher {
    templates: Templates,
    skills: Library,
    sources: Library,
    usage: Usage,
    provisional: Vec<Provisional>,
    readings: FxHashMap<(Text, Kind, Occasion), Arc<Reading>>,
    rows: FxHashMap<(Same<Section>, Occasion), Row>,
    /// Of the turn that is being matched.
    occasion: Occasion,
    refreshed: Option<Instant>,
}

impl Matcher {
    /// Reads and indexes the files under `sources`, which takes a moment for a large repository.
    /// The workspace's own files are left to [`Matcher::set_workspace`].
    pub fn new(workspace: Option<&Workspace>, sources: &[PathBuf]) -> Result<Matcher> {
        Ok(Matcher {
            sources: Library::of_folders(sources, workspace)?,
            ..Matcher::default()
        })
    }

    /// Also matches what the sources said before they were edited.
    pub fn look_back(&mut self, sources: &Sources) -> Result<()> {
        self.sources.look_back(sources)
    }

    /// Matches against this state of the workspace from now on, without reading the sources again.
    /// `replaced` holds texts that its overrides no longer have, which an older log still does.
    pub fn set_workspace(&mut self, workspace: &Workspace, replaced: &[(Target, String)]) {
        self.templates = Templates::of(workspace, replaced);
        self.skills = Library::of_skills(workspace);
        self.forget_texts();
    }

    /// How many files of the sources were read.
    pub fn files_read(&self) -> usize {
        self.sources.files_read()
    }

    /// Whether later turns have overturned what was decided for an earlier one. If so, the turns are
    /// to be given again, which costs little, since no text is searched twice.
    pub fn take_overturned(&mut self) -> bool {
        let is_overturned = self.provisional.iter().any(|old| {
            self.usage
                .verdict(&old.reading.contests[old.contest], &old.around)
                != old.verdict
        });
        if is_overturned {
            self.provisional.clear();
        }
        is_overturned
    }

    /// Forgets what the turns so far have shown, for a run that starts again.
    pub fn forget_turns(&mut self) {
        self.usage = Usage::default();
        self.provisional.clear();
        self.forget_texts();
    }

    /// The turn with the sources that were found. `predecessor` is what this gave for the turn before.
    pub fn turn(
        &mut self,
        turn: &Arc<Turn>,
        predecessor: Option<Changed>,
        models: &Models,
    ) -> Arc<Turn> {
        let was_matched = predecessor.is_some_and(|before| !std::ptr::eq(before.from, before.to));
        let has_nothing = self.templates.is_empty()
            && self.sources.is_empty()
            && turn.exchange.matched.is_empty();
        if has_nothing && !was_matched {
            return turn.clone();
        }
        self.refresh();
        let mut era_of = |turn: &Turn| self.sources.moment_of(turn).era();
        let era = era_of(turn);
        // What was decided before a file changed may not hold after it.
        let alike = predecessor.filter(|before| era_of(before.from) == era);
        self.occasion = Occasion {
            bot: turn.bot.clone(),
            era,
        };
        let in_turn = self.read_new_rows(turn, alike);
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        let mut decide = |row: &Arc<Section>| self.decide(row, turn, &in_turn, profile);
        let mut sections = change_rows(turn, alike, &mut decide);
        if let Some(index) = turn
            .sections
            .iter()
            .position(|area| area.area == Some(Area::Tools))
        {
            let tools = decide(&turn.sections[index]);
            if !Arc::ptr_eq(&tools, &turn.sections[index]) {
                sections.get_or_insert_with(|| turn.sections.clone())[index] = tools;
            }
        }
        let Some(sections) = sections else {
            return turn.clone();
        };
        let mut matched = turn.with_sections(sections);
        tokens::count_after(&mut matched, predecessor.map(|before| before.to), profile);
        Arc::new(matched)
    }

    fn forget_texts(&mut self) {
        self.readings.clear();
        self.rows.clear();
    }

    /// An application that is still running may send what was saved a moment ago.
    fn refresh(&mut self) {
        if self
            .refreshed
            .is_some_and(|time| time.elapsed() < REFRESH_EVERY)
        {
            return;
        }
        self.refreshed = Some(Instant::now());
        if self.sources.refresh() {
            self.forget_texts();
        }
    }

    /// Searches the texts that are new, and gives the files that the turn is proven to use.
    fn read_new_rows(&mut self, turn: &Turn, predecessor: Option<Changed>) -> Vec<Proven> {
        let known = predecessor.map_or(0, |before| turn.shared_history(before.from));
        let areas = [Area::System, Area::Tools]
            .into_iter()
            .filter_map(|area| turn.area(area));
        let mut proven = FxHashSet::default();
        for row in areas.chain(turn.history().iter().skip(known)) {
            if row.is_leaf() && kind_of(row).is_none() {
                continue;
            }
            let key = (Same::of(row), self.occasion.clone());
            if !self.rows.contains_key(&key) {
                let units = self.units(row, turn);
                let outcomes = FxHashMap::default();
                self.rows.insert(
                    (Same::of(row), self.occasion.clone()),
                    Row { units, outcomes },
                );
            }
            proven.extend(
                self.rows[&key]
                    .units
                    .iter()
                    .flat_map(|unit| unit.proves.clone()),
            );
        }
        for (file, _) in &proven {
            self.usage.note(file, turn.id, &turn.thread);
        }
        proven.into_iter().collect()
    }

    fn units(&mut self, row: &Arc<Section>, turn: &Turn) -> Vec<Unit> {
        let leaves: Vec<(&Arc<Section>, Kind)> = row
            .leaves()
            .filter_map(|leaf| Some((leaf, kind_of(leaf)?)))
            .collect();
        let mut units = Vec::new();
        // A template may span the pieces that a part was split into, but never recorded sections.
        for run in leaves.chunk_by(|a, b| turn.recorded.is_none() && a.0.same_part(b.0)) {
            let (first, kind) = run[0];
            let part = first.part.as_ref();
            let length: usize = run.iter().map(|(leaf, _)| leaf.text.len()).sum();
            let texts = match (part.and_then(|part| part.definition()), part) {
                (Some(tool), _) => tools::descriptions(tool),
                (None, Some(part)) if part.text.len() == length => vec![(None, part.text.clone())],
                (None, _) => {
                    let pieces = run.iter().map(|(leaf, _)| leaf.text.as_str());
                    vec![(None, pieces.collect::<String>().into())]
                }
            };
            let readings: Vec<_> = texts
                .into_iter()
                .map(|(pointer, text)| (pointer, self.reading(text, kind, turn)))
                .collect();
            let is_empty =
                |reading: &Reading| reading.contests.is_empty() && reading.certain.is_empty();
            if readings.iter().all(|(_, reading)| is_empty(reading)) {
                continue;
            }
            let contests = readings.iter().flat_map(|(_, reading)| &reading.contests);
            let mut proves: Vec<Proven> = contests.filter_map(Contest::proves).collect();
            proves.sort();
            proves.dedup();
            units.push(Unit {
                leaves: run.iter().map(|(leaf, _)| Arc::clone(leaf)).collect(),
                readings,
                proves,
            });
        }
        units
    }

    fn reading(&mut self, text: Text, kind: Kind, turn: &Turn) -> Arc<Reading> {
        let known = self
            .readings
            .entry((text.clone(), kind, self.occasion.clone()));
        let reading = known.or_insert_with(|| {
            let plain = text.peek();
            let mut certain = Vec::new();
            if matches!(kind, Kind::Instructions | Kind::User) {
                certain = self.templates.find(&plain, turn.bot.as_deref());
            }
            let mut found = Vec::new();
            if !self.skills.is_empty() || !self.sources.is_empty() {
                let squeezed = Squeezed::new(&plain);
                let moment = self.sources.moment_of(turn);
                for library in [&mut self.skills, &mut self.sources] {
                    found.extend(candidates::find(library, &squeezed, kind, &moment));
                }
            }
            found.retain(|one| {
                !certain
                    .iter()
                    .any(|mark| overlap(&mark.range, &one.found.range))
            });
            if certain.is_empty() && found.is_empty() {
                certain = kept::marks(&turn.exchange.matched, &plain);
            }
            Arc::new(Reading {
                text: text.clone(),
                certain,
                contests: contest::contests(found, &plain),
            })
        });
        reading.clone()
    }

    /// The row with its sources, given all that the run has shown so far.
    fn decide(
        &mut self,
        row: &Arc<Section>,
        turn: &Turn,
        in_turn: &[Proven],
        profile: &Profile,
    ) -> Arc<Section> {
        let known = self.rows.get_mut(&(Same::of(row), self.occasion.clone()));
        let Some(Row { units, outcomes }) = known.filter(|known| !known.units.is_empty()) else {
            return row.clone();
        };
        let mut verdicts = Vec::new();
        for unit in units.iter() {
            let around = Surroundings {
                turn: turn.id,
                thread: turn.thread.clone(),
                beside: unit.proves.clone(),
                in_turn: in_turn.to_vec(),
                is_tool: unit.leaves[0].is_tool_definition(),
            };
            for (_, reading) in &unit.readings {
                for (index, contest) in reading.contests.iter().enumerate() {
                    if !contest.is_open() {
                        verdicts.push(Verdict::Won(0));
                        continue;
                    }
                    let verdict = self.usage.verdict(contest, &around);
                    if !usage::is_final(contest, &verdict, &around) {
                        self.provisional.push(Provisional {
                            reading: reading.clone(),
                            contest: index,
                            around: around.clone(),
                            verdict: verdict.clone(),
                        });
                    }
                    verdicts.push(verdict);
                }
            }
        }
        let outcome = outcomes.entry(verdicts).or_insert_with_key(|verdicts| {
            let mut matched = with_sources(row, units, verdicts);
            tokens::count_section(&mut matched, profile);
            matched
        });
        outcome.clone()
    }
}

/// `verdicts` has one for each contest of the `units`, in order.
fn with_sources(row: &Arc<Section>, units: &[Unit], mut verdicts: &[Verdict]) -> Arc<Section> {
    let mut replacements = Replacements::default();
    let mut ids = mark::Ids::of(row);
    for unit in units {
        let mut matched = unit.readings.iter().map(|(pointer, reading)| {
            let (own, rest) = verdicts.split_at(reading.contests.len());
            verdicts = rest;
            let text: MatchedText = contest::outcome(&reading.text, &reading.contests, own);
            (pointer.clone(), Arc::new(text))
        });
        if unit.leaves[0].is_tool_definition() {
            let kept = unit.readings[0].1.certain.first();
            mark::tool(&unit.leaves[0], matched.collect(), kept, &mut replacements);
        } else if let Some((_, matched)) = matched.next() {
            let mut marks = rows::marks(&matched, &matched.text.peek());
            marks.extend(unit.readings[0].1.certain.iter().cloned());
            marks.sort_by_key(|mark| mark.range.start);
            mark::text(&marks, &matched, &unit.leaves, &mut ids, &mut replacements);
        }
    }
    rewrite(row, &replacements).unwrap_or_else(|| row.clone())
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// `None` if the leaf is not to be matched, as when its source is known. A tool's result comes from
/// the tool, even where it quotes a file.
fn kind_of(leaf: &Section) -> Option<Kind> {
    let part = leaf.part.as_ref()?;
    let is_open = leaf.status == Status::Sent
        && leaf.source.basis == Basis::Inferred
        && leaf.template().is_none()
        && part.call.is_none();
    match (&part.form, leaf.role) {
        _ if !is_open => None,
        (Form::Definition(_), _) => Some(Kind::Description),
        (Form::Text, Role::System | Role::Developer) => Some(Kind::Instructions),
        (Form::Text, Role::User) => Some(Kind::User),
        (Form::Text, Role::Assistant) => Some(Kind::Assistant),
        _ => None,
    }
}
