//! Edits that are not saved yet. They are kept outside the workspace, so git never sees them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use serde::{Deserialize, Serialize};

use super::{Target, Writer, disk};
use crate::model::{Text, hash_of};
use crate::workspace::Workspace;
use crate::workspace::files::read_plain;
use crate::{Error, Result};

/// One edit, from when it begins. Its texts have `\n` line endings and no final newline.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    pub target: Target,
    /// What the editor holds now.
    pub text: String,
    /// What the editor started with: the target's own text, or else what shows through.
    pub start: String,
    /// The target's own text when the edit began. `None` if its file did not exist.
    pub base: Option<String>,
    /// Tells apart two edits of one target, as from two running copies of the program.
    id: u64,
    /// The id and text of the kept draft that this one goes on from.
    #[serde(skip)]
    resumed: Option<(u64, String)>,
}

impl Draft {
    pub fn is_changed(&self) -> bool {
        self.text != self.start
    }

    /// Accepts that the file now holds `theirs`, so that the next save replaces it. Undo gets it back.
    pub fn overrule(&mut self, theirs: Option<String>) {
        self.start = theirs.clone().unwrap_or_default();
        self.base = theirs;
    }
}

impl Workspace {
    /// Begins an edit from the text that wins now. See [`Writer::resume`] to continue a kept one.
    pub fn begin(&self, target: &Target) -> Result<Draft> {
        let base = target.read(&self.root)?;
        let start = base
            .clone()
            .or_else(|| Some(self.beneath(target)?.text.to_string()))
            .unwrap_or_default();
        Ok(Draft {
            target: target.clone(),
            text: start.clone(),
            start,
            base,
            id: new_id(),
            resumed: None,
        })
    }

    /// This workspace with a draft laid over its files, for a preview.
    pub fn with_draft(&self, draft: &Draft) -> Result<Workspace> {
        if draft.is_changed() {
            self.with_text(&draft.target, &draft.text)
        } else {
            Ok(self.clone())
        }
    }

    /// The target's own text in this copy of the workspace, if it differs from the draft's base: a
    /// change from outside. The inner `None` means that the file has gone.
    pub fn conflict(&self, draft: &Draft) -> Option<Option<String>> {
        let file = self.files.texts.get(&draft.target.path()).map(Text::as_str);
        let own = file
            .map(|file| draft.target.extract(file))
            .transpose()
            .ok()?;
        (own != draft.base).then_some(own)
    }
}

impl Writer {
    fn draft_file(&self, id: u64) -> PathBuf {
        self.store.join(format!("drafts/{id:016x}.json"))
    }

    /// Where another program edits the draft. It has the target's name, which tells an editor its syntax.
    fn lent_file(&self, draft: &Draft) -> PathBuf {
        let name = match &draft.target {
            Target::Persona { field, .. } => format!("{}.md", field.as_str()),
            target => target
                .path()
                .rsplit('/')
                .next()
                .unwrap_or_default()
                .to_owned(),
        };
        self.draft_file(draft.id).with_extension("").join(name)
    }

    /// Stores a draft so that it survives a crash. One without changes is forgotten instead.
    pub fn keep(&self, draft: &Draft) -> Result<()> {
        if !draft.is_changed() {
            return self.discard(draft);
        }
        self.record_draft(draft)?;
        self.remove_lent(draft.id)
    }

    /// Gives a file for another program to edit. Whatever is saved there is the draft's text, also if
    /// that happens after this program has ended.
    pub fn lend(&self, draft: &Draft) -> Result<PathBuf> {
        let file = self.lent_file(draft);
        self.record_draft(draft)?;
        disk::write(&file, format!("{}\n", draft.text).as_bytes()).map(|()| file)
    }

    /// A draft that was lent, with the text that its file has now.
    pub fn take_back(&self, mut draft: Draft) -> Result<Draft> {
        if let Some(text) = read_plain(&self.lent_file(&draft))? {
            draft.text = text.strip_suffix('\n').unwrap_or(&text).to_owned();
        }
        Ok(draft)
    }

    pub fn discard(&self, draft: &Draft) -> Result<()> {
        self.forget_resumed(draft)?;
        self.forget_draft(draft.id)
    }

    /// The kept drafts of this workspace, newest first.
    pub fn drafts(&self) -> Vec<Draft> {
        let mut paths = disk::records(&self.store.join("drafts"));
        paths.sort_by_cached_key(|path| {
            std::cmp::Reverse(path.metadata().and_then(|file| file.modified()).ok())
        });
        paths
            .iter()
            .filter_map(|path| self.read_draft(path).ok())
            .filter(Draft::is_changed)
            .collect()
    }

    /// The newest kept draft of a target, or else a fresh one. It gets an id of its own, since
    /// another copy of the program may still be at work on the kept one.
    pub fn resume(&self, workspace: &Workspace, target: &Target) -> Result<Draft> {
        let kept = self
            .drafts()
            .into_iter()
            .find(|draft| draft.target == *target);
        let resumed = kept.map(|kept| Draft {
            id: new_id(),
            resumed: Some((kept.id, kept.text.clone())),
            ..kept
        });
        resumed.map_or_else(|| workspace.begin(target), Ok)
    }

    fn read_draft(&self, path: &Path) -> Result<Draft> {
        self.take_back(disk::read_record(path)?)
    }

    fn record_draft(&self, draft: &Draft) -> Result<()> {
        disk::create_private(&self.store)?;
        disk::write_record(&self.draft_file(draft.id), draft)?;
        self.forget_resumed(draft)
    }

    /// The draft that was resumed goes, unless somebody has typed more into it.
    fn forget_resumed(&self, draft: &Draft) -> Result<()> {
        let Some((id, text)) = &draft.resumed else {
            return Ok(());
        };
        match self.read_draft(&self.draft_file(*id)) {
            Ok(old) if old.text != *text => Ok(()),
            // Another program may still have the file open. It counts as unchanged until that saves again.
            Ok(old) if self.lent_file(&old).exists() => disk::write_record(
                &self.draft_file(*id),
                &Draft {
                    start: text.clone(),
                    ..old
                },
            ),
            Ok(_) => self.forget_draft(*id),
            Err(_) => Ok(()),
        }
    }

    fn forget_draft(&self, id: u64) -> Result<()> {
        disk::remove(&self.draft_file(id))?;
        self.remove_lent(id)
    }

    fn remove_lent(&self, id: u64) -> Result<()> {
        let folder = self.draft_file(id).with_extension("");
        if folder.exists() {
            std::fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))
        } else {
            Ok(())
        }
    }
}

fn new_id() -> u64 {
    static MADE: AtomicU64 = AtomicU64::new(0);
    hash_of((
        std::process::id(),
        jiff::Timestamp::now(),
        MADE.fetch_add(1, Ordering::Relaxed),
    ))
}
