//! Replays edits of the user's own files, without running any of their code.
//!
//! `edit` compares a file as it was at the call with the file today. `filled` cuts the recorded text
//! into fixed texts and values under each of the `styles`, and `carry` puts the values into the edited
//! template. `rewrite` joins these changes, unless the `surroundings` give a reason to doubt them.
//!
//! Every other edit must be known to do nothing. So a change of code or data is refused, also in a
//! file that is `unplaced`, and so is a change of text that `strays` finds in the request. Where a
//! file's earlier text is `forgotten`, it is not even known that nothing changed.

mod carry;
mod cuts;
mod edit;
mod filled;
mod forgotten;
mod marks;
mod rewrite;
mod strays;
mod styles;
mod surroundings;
mod unplaced;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::splice::{Described, Revision};
use super::{Refusal, Today, Why};
use crate::model::rewrite::Same;
use crate::model::{Dating, Match, MatchedText, Section, SourceFile, SourceMap, Turn};
use crate::sources::{Library, Past};
use edit::FileEdit;
use forgotten::Forgotten;
use rewrite::{Rewritten, rewrite};
use strays::Strays;
use unplaced::{Unplaced, unplaced, unseen_edit};

/// What today's files do to one turn.
#[derive(Default)]
pub struct Carried<'a> {
    pub revisions: Vec<Revision<'a>>,
    pub described: Vec<Described<'a>>,
    pub refusals: Vec<Refusal>,
    /// How many of its templates were found whole.
    pub proven: usize,
}

/// Reads each file once, and works out each distinct text once.
pub struct Carrier<'t> {
    today: &'t Today,
    pasts: Vec<Past>,
    /// One for each of those, once a turn needs them.
    forgotten: Option<Vec<Forgotten>>,
    edits: FxHashMap<Same<SourceFile>, Result<Arc<FileEdit>, Refusal>>,
    texts: FxHashMap<Same<MatchedText>, Result<Option<Rewritten>, Refusal>>,
    strays: FxHashMap<Same<SourceFile>, Option<Strays>>,
    strays_in: FxHashMap<(Same<Section>, Same<SourceFile>), Option<u32>>,
}

impl<'t> Carrier<'t> {
    pub fn new(today: &'t Today) -> Carrier<'t> {
        // Sources that cannot be read were reported when the trace was matched to them.
        let pasts = today.sources.as_ref().and_then(|it| Past::of(it).ok());
        Carrier {
            today,
            pasts: pasts.unwrap_or_default(),
            forgotten: None,
            edits: FxHashMap::default(),
            texts: FxHashMap::default(),
            strays: FxHashMap::default(),
            strays_in: FxHashMap::default(),
        }
    }

    pub fn turn<'a>(&mut self, turn: &'a Turn) -> Carried<'a> {
        let mut carried = Carried::default();
        let mut used: Vec<&Match> = Vec::new();
        for leaf in turn.sent_leaves() {
            if let Err(refusal) = self.leaf(leaf, &mut carried) {
                carried.refuse(Some(&**leaf), refusal);
            }
            for text in texts_opened_by(leaf) {
                for found in text.matches.iter().filter(|it| it.file.root.is_some()) {
                    carried.proven += usize::from(found.is_whole);
                    if !used
                        .iter()
                        .any(|known| Arc::ptr_eq(&known.file, &found.file))
                    {
                        used.push(found);
                    }
                    if leaf.is_instruction() && is_remnant(found, text) {
                        carried.refuse(Some(&**leaf), Why::ChangedSince.at(&found.file, None));
                    }
                }
            }
        }
        for found in &used {
            self.refuse_strays(&found.file, turn, &mut carried);
        }
        let workspace = self.today.workspace.as_ref();
        let pasts = self.pasts.iter_mut();
        let others = pasts.flat_map(|past| unplaced(past, turn, &used, workspace));
        for Unplaced { then, may_steer } in others.collect::<Vec<_>>() {
            let seen =
                |file: Arc<SourceFile>| match unseen_edit(&file, &*self.edit_of(&file)?, turn) {
                    Some(line) if may_steer => Err(Why::Unseen.at(&file, line)),
                    _ => Ok(file),
                };
            match then.and_then(seen) {
                Ok(file) => self.refuse_strays(&file, turn, &mut carried),
                Err(refusal) if may_steer => carried.refuse(None, refusal),
                Err(_) => {}
            }
        }
        // A preview shows what its draft does to the files as they are.
        if carried.refusals.is_empty() && self.today.draft.is_none() {
            carried.refusals.extend(self.forgotten_edit(turn));
        }
        carried
    }

    fn forgotten_edit(&mut self, turn: &Turn) -> Option<Refusal> {
        let pasts = self.pasts.iter_mut();
        let is_unknown: Vec<bool> = pasts.map(|past| past.states(turn).is_empty()).collect();
        if !is_unknown.contains(&true) {
            return None;
        }
        if self.forgotten.is_none() {
            let paths = &self.today.sources.as_ref()?.paths;
            let library = Library::of_folders(paths, self.today.workspace.as_ref()).ok()?;
            let folders = self.pasts.iter().map(|past| Forgotten::of(past, &library));
            self.forgotten = Some(folders.collect());
        }
        let folders = self.forgotten.iter().flatten().zip(is_unknown);
        let mut unknown = folders.filter(|(_, is_unknown)| *is_unknown);
        unknown.find_map(|(folder, _)| folder.refusal(turn))
    }

    fn refuse_strays(&mut self, file: &Arc<SourceFile>, turn: &Turn, carried: &mut Carried) {
        let Ok(edits) = self.edit_of(file) else {
            return;
        };
        let known = self.strays.entry(Same::of(file));
        let Some(strays) = known.or_insert_with(|| Strays::of(&edits)) else {
            return;
        };
        for leaf in turn.sent_leaves() {
            let known = self.strays_in.entry((Same::of(leaf), Same::of(file)));
            if let Some(line) = known.or_insert_with(|| strays.in_leaf(leaf)) {
                carried.refuse(Some(&**leaf), Why::Unmatched.at(file, *line));
            }
        }
        if let Some(line) = strays.in_settings(turn) {
            carried.refuse(None, Why::Unmatched.at(file, line));
        }
    }

    fn leaf<'a>(
        &mut self,
        leaf: &'a Arc<Section>,
        carried: &mut Carried<'a>,
    ) -> Result<(), Refusal> {
        match leaf.source_map() {
            None => {}
            Some(SourceMap::Text { whole, start }) => {
                let Some(rewritten) = self.rewritten(whole, false)? else {
                    return Ok(());
                };
                let (cuts, new) = &*rewritten;
                let end = match start + leaf.text.len() {
                    end if end == whole.text.len() => new.text.len(),
                    end => cuts::moved(end, cuts),
                };
                let start = cuts::moved(*start, cuts);
                if new.text[start..end] != *leaf.text {
                    carried
                        .revisions
                        .push(Revision::of_file(leaf, new, start..end));
                }
            }
            Some(SourceMap::Tool(descriptions)) => {
                for description in descriptions {
                    if let Some(rewritten) = self.rewritten(&description.matched, true)? {
                        carried.described.push(Described {
                            leaf,
                            pointer: description.pointer.clone(),
                            text: rewritten.1.text.clone(),
                        });
                    }
                }
            }
        }
        Ok(())
    }

    fn edit_of(&mut self, file: &Arc<SourceFile>) -> Result<Arc<FileEdit>, Refusal> {
        let known = self.edits.entry(Same::of(file)).or_insert_with(|| {
            // A workspace's skills stay as recorded.
            let Some(place) = file.place() else {
                return Ok(Arc::default());
            };
            let mut today = file.on_disk().ok_or_else(|| Why::FileGone.at(file, None))?;
            if let Some((_, text)) = self.today.draft.as_ref().filter(|it| it.0 == place) {
                today.text = text.as_str().into();
            }
            edit::of_file(file, &today).map(Arc::new)
        });
        known.clone()
    }

    /// `None` if the text stays as it is.
    fn rewritten(
        &mut self,
        matched: &Arc<MatchedText>,
        is_description: bool,
    ) -> Result<Option<Rewritten>, Refusal> {
        if let Some(known) = self.texts.get(&Same::of(matched)) {
            return known.clone();
        }
        let outcome = rewrite(matched, is_description, |file| self.edit_of(file));
        self.texts.insert(Same::of(matched), outcome.clone());
        outcome
    }
}

impl Carried<'_> {
    /// All the sections of one text get the same refusal. It is reported once, preferably on the
    /// section that came from the edited file.
    fn refuse(&mut self, leaf: Option<&Section>, mut refusal: Refusal) {
        refusal.section = leaf.map(|leaf| leaf.id.clone());
        let path = refusal.place.as_ref().and_then(|place| place.path());
        let is_own = leaf.is_some_and(|leaf| leaf.source.value.path() == path);
        let is_same = |known: &&mut Refusal| {
            known.why == refusal.why
                && (known.place == refusal.place || known.why == Why::ChangedSince)
        };
        match self.refusals.iter_mut().find(is_same) {
            Some(known) if is_own => known.section = refusal.section,
            Some(_) => {}
            None => self.refusals.push(refusal),
        }
    }
}

/// Whether the match may be all that is left in its file of the text that made the call.
fn is_remnant(found: &Match, text: &MatchedText) -> bool {
    let is_whole_of_it = |other: &Arc<Match>| {
        other.is_whole && other.template == found.template && Arc::ptr_eq(&other.file, &found.file)
    };
    found.dating != Dating::Known && !text.matches.iter().any(is_whole_of_it)
}

/// The matched texts that begin in a leaf.
fn texts_opened_by(leaf: &Section) -> Vec<&Arc<MatchedText>> {
    match leaf.source_map() {
        Some(SourceMap::Text { whole, start: 0 }) => vec![whole],
        Some(SourceMap::Tool(all)) => all.iter().map(|one| &one.matched).collect(),
        Some(SourceMap::Text { .. }) | None => Vec::new(),
    }
}
