//! Finds the source of text that was recorded without one. A wrong source is worse than none.
//!
//! It takes a turn, and templates: those in the user's files, in installed packages and in a
//! [`Workspace`], which is a folder of templates that promptscope itself renders for several bots.
//! It gives the turn with the same text, cut into one section a template, each with its file and line.
//! Instructions, messages and tools' descriptions are searched. Tools' results never are.
//!
//! Take the file `You are {name}. Be brief.` and the system prompt "You are Wren. Be brief."
//!
//! 1. **Search** (`search`, `candidates`). An index of how the templates' phrases start gives the few
//!    that are worth trying. White space is ignored (`squeezed`).
//! 2. **Align** (`graph`, `align`, `holes`). A template's fixed texts are found in the prompt, in an
//!    order that its branches and loops allow. What lies between them is a value: `name` is "Wren".
//!    Where the whole template does not fit, some of its sentences in a row may.
//! 3. **Weigh** (`evidence`). A match weighs as much as the letters of its fixed text; a Chinese character
//!    counts as several. A whole template with 36 stands anywhere. A shorter one may be chance, and must
//!    be a sentence or a line of its own. It needs 20 as one line of the instructions, and 10 as all of
//!    them, which the example's 13 is. With less, or in a user's message, its file must be in use too.
//!    What is found is checked against a `workspace`'s template byte for byte, white space included.
//! 4. **Group** (`rivals`). Of matches that overlap, the one that explains the most wins. Those that
//!    explain the same bytes, such as a template and its copy in a test, are rivals.
//! 5. **Choose** (`choice`). A file is *in use* if it explains a text that no other does. A copy in a
//!    test, a library or documentation does not count against the application's code. The rival wins
//!    whose file is in use in the same message, or else in the turn, the conversation or the run. A tie
//!    gives no source and names the rivals, until a later turn settles it. The run is then matched again.
//! 6. **Cut** (`marks`, `sections`). Each match becomes a section. Its `pieces` show which branches
//!    were taken and which were left out, and the `conditions` that decided it.
//!
//! Text that nothing matches gets no file. If it is a few sentences of instructions, and other text of
//! the turn did match, it is said to be in no file. Steps 1 to 4 are taken once for each distinct text,
//! as long as the turn's bot and the files stay the same. A file that was edited since the call is tried in
//! its earlier texts too, which [`crate::sources`] supplies.

mod align;
mod built;
mod candidates;
mod choice;
mod conditions;
mod coverage;
mod evidence;
mod exported;
mod graph;
mod holes;
mod marks;
mod pieces;
mod rivals;
mod search;
mod sections;
mod squeezed;
mod tools;
mod workspace;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use coverage::Coverage;
pub use exported::kept_matches;
pub use sections::FOUND_NOWHERE;

use crate::Result;
use crate::model::rewrite::{Changed, Same, change_rows};
use crate::model::{Area, Section, Turn};
use crate::sources::{Environments, Library, Sources};
use crate::tokens::{self, Models, Profile};
use crate::workspace::{Target, Workspace};
use choice::{Choice, Neighbours, UsedFile, UsedFiles};
use search::{Block, Search, SearchedText, Variant};

/// Keep one for as long as a trace is open.
#[derive(Default)]
pub struct Matcher {
    search: Search,
    rows: FxHashMap<(Same<Section>, Variant), SearchedRow>,
    used: UsedFiles,
    open_choices: Vec<OpenChoice>,
}

/// The system prompt, the tools or one message.
struct SearchedRow {
    blocks: Vec<Block>,
    /// What the row became under each set of choices, in turns that use the sources and in others.
    results: FxHashMap<(Vec<Choice>, bool), Arc<Section>>,
}

/// A choice among rivals that later turns may overturn.
struct OpenChoice {
    text: Arc<SearchedText>,
    /// Which of the text's groups of rivals it is about.
    group: usize,
    neighbours: Neighbours,
    choice: Choice,
}

impl Matcher {
    /// Reads and indexes the files under `sources`, which takes a moment for a large repository.
    /// The workspace's own files are left to [`Matcher::set_workspace`].
    pub fn new(workspace: Option<&Workspace>, sources: &[PathBuf]) -> Result<Matcher> {
        let mut matcher = Matcher::default();
        matcher.search.sources = Library::of_folders(sources, workspace)?;
        Ok(matcher)
    }

    /// Also matches what the sources said before they were edited, and the libraries that they use.
    pub fn look_back(&mut self, sources: &Sources) -> Result<()> {
        self.search.environments = Environments::of(sources);
        self.search.sources.look_back(sources)
    }

    /// Matches against this state of the workspace from now on, without reading the sources again.
    /// `replaced` holds texts that its overrides no longer have, which an older log still does.
    pub fn set_workspace(&mut self, workspace: &Workspace, replaced: &[(Target, String)]) {
        self.search.set_workspace(workspace, replaced);
        self.forget_texts();
    }

    /// How many files of the sources were read.
    pub fn files_read(&self) -> usize {
        self.search.sources.files_read()
    }

    /// Whether later turns have overturned what was chosen for an earlier one. If so, the turns are
    /// to be given again, which costs little, since no text is searched twice.
    pub fn take_overturned(&mut self) -> bool {
        let is_overturned = self.open_choices.iter().any(|old| {
            self.used
                .choose(&old.text.groups[old.group], &old.neighbours)
                != old.choice
        });
        if is_overturned {
            self.open_choices.clear();
        }
        is_overturned
    }

    /// Forgets what the turns so far have shown, for a run that starts again.
    pub fn forget_turns(&mut self) {
        self.used = UsedFiles::default();
        self.open_choices.clear();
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
        if self.search.is_empty() && turn.exchange.matched.is_empty() && !was_matched {
            return turn.clone();
        }
        if self.search.has_new_texts() {
            self.forget_texts();
        }
        let variant = self.search.variant(turn);
        let alike = predecessor.filter(|before| self.search.variant(before.from) == variant);
        let in_turn = self.search_new_rows(turn, variant, alike);
        let profile = models.profile(turn.model.as_deref().unwrap_or_default());
        let mut choose =
            |row: &Arc<Section>| self.with_sources(row, variant, turn, &in_turn, profile);
        let mut sections = change_rows(turn, alike, &mut choose);
        for (index, area) in turn.sections.iter().enumerate() {
            if matches!(area.area, Some(Area::Tools | Area::Schema)) {
                let described = choose(area);
                if !Arc::ptr_eq(&described, area) {
                    sections.get_or_insert_with(|| turn.sections.clone())[index] = described;
                }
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
        self.search.forget_texts();
        self.rows.clear();
    }

    /// Gives the files that the turn is known to use.
    fn search_new_rows(
        &mut self,
        turn: &Turn,
        variant: Variant,
        predecessor: Option<Changed>,
    ) -> Vec<UsedFile> {
        let known = predecessor.map_or(0, |before| turn.shared_history(before.from));
        let areas = Area::STANDING.map(|area| turn.area(area));
        let mut used = FxHashSet::default();
        for row in areas
            .into_iter()
            .flatten()
            .chain(turn.history().iter().skip(known))
        {
            if !search::may_have_source(row) {
                continue;
            }
            let searched = self.rows.entry((Same::of(row), variant));
            let searched = searched.or_insert_with(|| SearchedRow {
                blocks: self.search.blocks(row, turn, variant),
                results: FxHashMap::default(),
            });
            used.extend(searched.blocks.iter().flat_map(|block| block.used.clone()));
        }
        for (file, _) in &used {
            self.used.note(file, turn.id, &turn.thread);
        }
        used.into_iter().collect()
    }

    /// The row with its sources, given all that the run has shown so far.
    fn with_sources(
        &mut self,
        row: &Arc<Section>,
        variant: Variant,
        turn: &Turn,
        in_turn: &[UsedFile],
        profile: &Profile,
    ) -> Arc<Section> {
        let searched = self.rows.get_mut(&(Same::of(row), variant));
        let Some(SearchedRow { blocks, results }) = searched.filter(|it| !it.blocks.is_empty())
        else {
            return row.clone();
        };
        let mut choices = Vec::new();
        for block in blocks.iter() {
            let neighbours = Neighbours {
                turn: turn.id,
                thread: turn.thread.clone(),
                in_block: block.used.clone(),
                in_turn: in_turn.to_vec(),
                is_tool: block.leaves[0].is_tool_definition(),
            };
            for (_, text) in &block.texts {
                for (group, rivals) in text.groups.iter().enumerate() {
                    let choice = self.used.choose(rivals, &neighbours);
                    if !choice::is_final(rivals, &choice, &neighbours) {
                        self.open_choices.push(OpenChoice {
                            text: text.clone(),
                            group,
                            neighbours: neighbours.clone(),
                            choice: choice.clone(),
                        });
                    }
                    choices.push(choice);
                }
            }
        }
        let uses_sources = self.search.sources.files_read() > 0 && !in_turn.is_empty();
        let known = results.entry((choices, uses_sources));
        let result = known.or_insert_with_key(|(choices, _)| {
            let mut matched = sections::of_row(row, blocks, choices, uses_sources);
            tokens::count_section(&mut matched, profile);
            matched
        });
        result.clone()
    }
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end
}

fn contains(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}
