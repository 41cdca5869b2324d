//! The files that have changed since a call, although none of its text was matched to them.

use std::path::Path;
use std::sync::Arc;

use super::edit::FileEdit;
use crate::kept::Then;
use crate::model::{Match, SourceFile, Turn};
use crate::replay::{Refusal, Why};
use crate::sources::Language;
use crate::sources::{Past, Standing, Witness, time_of};
use crate::workspace::Workspace;

/// Any other file that is neither code nor a template is taken for data.
const DOCUMENTS: [&str; 5] = ["md", "markdown", "mdx", "rst", "txt"];

pub struct Unplaced {
    /// What the file held at the call, or why its edit cannot even be read.
    pub then: Result<Arc<SourceFile>, Refusal>,
    /// False for tests, documentation and what the program itself wrote. Those matter only where
    /// the request holds their text.
    pub may_steer: bool,
}

/// `used` has one match for each file that the turn's text was matched to.
pub fn unplaced(
    past: &mut Past,
    turn: &Turn,
    used: &[&Match],
    workspace: Option<&Workspace>,
) -> Vec<Unplaced> {
    let Some(state) = past.states(turn).into_iter().next() else {
        return Vec::new();
    };
    let call = time_of(turn);
    let log = Path::new(&*turn.place.file).file_name();
    let log = log.unwrap_or_default().to_string_lossy();
    let mut found = Vec::new();
    for (path, then) in &state.files {
        let file = past.folder.file(path);
        let place = past.folder.root.join(path);
        let is_older = || file.modified().is_some_and(|written| written <= call);
        let then = match then {
            _ if used.iter().any(|used| used.file.label == file.label) => continue,
            _ if is_bookkeeping(path, &log) || belongs_to(workspace, &place) => continue,
            Then::Untracked if !may_be_listed(used, &place) || is_older() => continue,
            Then::Untracked | Then::Absent => Err(Why::FileNew.at(&file, None)),
            Then::Held(text) if !is_data(path) || text.on_disk().as_ref() == Some(text) => {
                Ok(text.clone())
            }
            Then::Lost if file.modified().is_none() => Err(Why::FileGone.at(&file, None)),
            Then::Held(_) | Then::Lost => Err(Why::Data.at(&file, None)),
        };
        let is_input = match state.witness {
            Witness::Recording => {
                Language::of(path).is_code() || !state.snapshot.was_written(&place)
            }
            Witness::Base => true,
            Witness::Time if !is_older() => true,
            // The call was made with this change, unless its time is only that of its log.
            Witness::Time if turn.time.is_some() => continue,
            Witness::Time => false,
        };
        let may_steer = is_input && Standing::of(path, "") != Standing::Aside;
        found.push(Unplaced { then, may_steer });
    }
    found
}

/// The line of an edit in a template that may have been used and have given nothing: it had no words,
/// or the turn includes it.
pub fn unseen_edit(file: &SourceFile, edits: &FileEdit, turn: &Turn) -> Option<u32> {
    let is_included = || {
        let matches = turn.sent_leaves().flat_map(|leaf| leaf.matches());
        let mut holes = matches.flat_map(|(found, _)| &found.holes);
        let is_its_name = |word: &str| !word.is_empty() && Path::new(&file.path).ends_with(word);
        holes
            .any(|hole| hole.is_include && hole.expression.split(['"', '\'', ' ']).any(is_its_name))
    };
    let mut edited = edits.templates.values();
    let unseen = edited.find(|edit| edit.old.clauses().next().is_none() || is_included())?;
    Some(unseen.line)
}

/// Git's own files, the log, and the notes beside it.
fn is_bookkeeping(path: &str, log: &str) -> bool {
    let is_of_log = |name: &str| !log.is_empty() && name.starts_with(log);
    path.split('/')
        .any(|name| name.starts_with(".git") || is_of_log(name))
}

fn belongs_to(workspace: Option<&Workspace>, place: &Path) -> bool {
    workspace.is_some_and(|workspace| {
        let path = crate::repository::path_below(workspace.root(), place);
        path.is_some_and(|path| workspace.may_read(&path))
    })
}

fn is_data(path: &str) -> bool {
    let extension = path.rsplit('.').next().unwrap_or_default().to_lowercase();
    Language::of(path) == Language::Prose && !DOCUMENTS.contains(&&*extension)
}

/// Whether the turn has a text of its kind from its folder, whose name no code has. The application
/// may then read all that it finds there.
fn may_be_listed(used: &[&Match], place: &Path) -> bool {
    let unnamed = used.iter().filter(|found| !found.is_named_by_code);
    let mut places = unnamed.filter_map(|found| found.file.place());
    places.any(|other| other.parent() == place.parent() && other.extension() == place.extension())
}
