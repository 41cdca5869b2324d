//! Which texts of a row are searched, and what is found in each.

use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::candidates::{self, Graphs, Kind};
use super::choice::UsedFile;
use super::marks::Mark;
use super::rivals::{self, Rivals};
use super::squeezed::Squeezed;
use super::workspace::Bots;
use super::{exported, workspace};
use crate::model::{Basis, Form, Role, Section, Status, Text, Turn, hash_of};
use crate::sources::{Environments, Library};
use crate::workspace::{Target, Workspace};

/// How often the files that were matched are looked at again while turns arrive.
const REFRESH_EVERY: Duration = Duration::from_millis(200);

/// A hash of all that decides what is found in a text, besides the text: the turn's bot, and what the
/// files held at its call.
pub type Variant = u64;

/// Texts that are judged together: some leaves of one part, or the descriptions of one tool.
pub struct Block {
    pub leaves: Vec<Arc<Section>>,
    /// For a tool, each with the pointer to its parameter.
    pub texts: Vec<(Option<String>, Arc<SearchedText>)>,
    /// The files that it shows to be in use.
    pub used: Vec<UsedFile>,
}

pub struct SearchedText {
    pub text: Text,
    pub groups: Vec<Rivals>,
    /// If nothing was found, the matches that an exported trace has brought along.
    pub exported: Vec<Mark>,
}

#[derive(Default)]
pub struct Search {
    pub sources: Library,
    pub environments: Environments,
    /// The packages of those environments. They are read when a text first calls for it.
    installed: Library,
    workspace: Library,
    bots: Bots,
    graphs: Graphs,
    texts: FxHashMap<(Text, Kind, Variant), Arc<SearchedText>>,
    refreshed: Option<Instant>,
}

impl Search {
    pub fn set_workspace(&mut self, workspace: &Workspace, replaced: &[(Target, String)]) {
        self.workspace = Library::of_workspace(workspace, replaced);
        self.bots = Bots::of(workspace);
        self.graphs = Graphs::default();
    }

    pub fn is_empty(&self) -> bool {
        self.workspace.is_empty() && self.sources.is_empty()
    }

    pub fn forget_texts(&mut self) {
        self.texts.clear();
    }

    /// An application that is still running may send what was saved a moment ago.
    pub fn has_new_texts(&mut self) -> bool {
        if self
            .refreshed
            .is_some_and(|time| time.elapsed() < REFRESH_EVERY)
        {
            return false;
        }
        self.refreshed = Some(Instant::now());
        self.sources.refresh()
    }

    pub fn variant(&mut self, turn: &Turn) -> Variant {
        hash_of((&turn.bot, self.sources.moment_of(turn).era()))
    }

    /// Those of the row's blocks in which anything was found, and instructions that the sources lack.
    pub fn blocks(&mut self, row: &Arc<Section>, turn: &Turn, variant: Variant) -> Vec<Block> {
        let leaves = row.leaves().filter_map(|leaf| Some((leaf, kind_of(leaf)?)));
        let leaves: Vec<(&Arc<Section>, Kind)> = leaves.collect();
        let mut blocks = Vec::new();
        // A template may span the pieces that a part was split into, but never recorded sections.
        for run in leaves.chunk_by(|a, b| turn.recorded.is_none() && a.0.same_part(b.0)) {
            let leaves: Vec<_> = run.iter().map(|(leaf, _)| Arc::clone(leaf)).collect();
            let search = |(pointer, text)| (pointer, self.text(text, run[0].1, turn, variant));
            let texts: Vec<_> = texts_of(&leaves).into_iter().map(search).collect();
            let found = || texts.iter().map(|(_, text)| text);
            let is_expected = run[0].1 == Kind::Instructions && self.sources.files_read() > 0;
            if !is_expected && found().all(|it| it.groups.is_empty() && it.exported.is_empty()) {
                continue;
            }
            let groups = found().flat_map(|text| &text.groups);
            let mut used: Vec<UsedFile> = groups.filter_map(Rivals::used_file).collect();
            used.sort();
            used.dedup();
            blocks.push(Block {
                leaves,
                texts,
                used,
            });
        }
        blocks
    }

    fn text(&mut self, text: Text, kind: Kind, turn: &Turn, variant: Variant) -> Arc<SearchedText> {
        let known = self.texts.entry((text.clone(), kind, variant));
        let searched = known.or_insert_with(|| {
            let plain = text.peek();
            let mut found = Vec::new();
            if !self.workspace.is_empty() || !self.sources.is_empty() {
                let squeezed = Squeezed::new(&plain);
                let query = candidates::Query {
                    text: &squeezed,
                    kind,
                    moment: self.sources.moment_of(turn),
                    bot: self.bots.of_turn(turn),
                    bots: &self.bots,
                };
                for library in [&mut self.workspace, &mut self.sources] {
                    found.extend(query.candidates(library, &mut self.graphs));
                }
                if self.sources.files_read() > 0 && candidates::leaves_room(&found, &plain, kind) {
                    self.installed.add_installed(&mut self.environments, turn);
                    found.extend(query.candidates(&mut self.installed, &mut self.graphs));
                }
                candidates::admit_documents(&mut found, kind);
                workspace::drop_outranked(&mut found, query.bot);
            }
            let brought = if found.is_empty() {
                &turn.exchange.matched[..]
            } else {
                &[]
            };
            Arc::new(SearchedText {
                text: text.clone(),
                exported: exported::marks(brought, &plain),
                groups: rivals::groups(found, &plain),
            })
        });
        searched.clone()
    }
}

fn texts_of(leaves: &[Arc<Section>]) -> Vec<(Option<String>, Text)> {
    let part = leaves[0].part.as_ref();
    let length: usize = leaves.iter().map(|leaf| leaf.text.len()).sum();
    match (part.and_then(|part| part.definition()), part) {
        (Some(tool), _) => {
            let all = tool.descriptions().into_iter();
            all.map(|(pointer, text)| (pointer, text.into())).collect()
        }
        (None, Some(part)) if part.text.len() == length => vec![(None, part.text.clone())],
        (None, _) => {
            let pieces = leaves.iter().map(|leaf| leaf.text.as_str());
            vec![(None, pieces.collect::<String>().into())]
        }
    }
}

pub fn may_have_source(row: &Section) -> bool {
    !row.is_leaf() || kind_of(row).is_some()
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
