//! What is put right when a folder is opened: drafts from before a move, and what a killed save left.

use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::home::Home;
use super::{Direction, Edits, disk};
use crate::text::remove_leftovers;

/// The part of a stored draft that says where it was made. Drafts of the first release lack it.
#[derive(Deserialize)]
struct Origin {
    home: Home,
}

impl Edits {
    /// Does its work the first time only.
    pub(super) fn recover(&self) {
        self.shared.recovered.get_or_init(|| {
            self.adopt_drafts();
            self.remove_leftovers();
        });
    }

    /// The folder as it is now or, if it has been moved away, as it was when it was opened.
    pub(super) fn home(&self) -> Home {
        let now = Home::of(&self.root, self.marker);
        if now.folder == self.opened.folder {
            now
        } else {
            self.opened.clone()
        }
    }

    /// Takes over the drafts that were made in this folder while it had another path.
    fn adopt_drafts(&self) {
        let home = self.home();
        let stores = self.store.parent().map(disk::list).unwrap_or_default();
        for store in stores.iter().filter(|store| **store != self.store) {
            for draft in disk::json_files(&store.join("drafts")) {
                if let Ok(origin) = disk::read_json::<Origin>(&draft)
                    && home.was_moved_from(&origin.home)
                {
                    // A draft that cannot be moved stays where it is, for the next try.
                    let _ = self.adopt(&draft);
                }
            }
        }
    }

    fn adopt(&self, draft: &Path) -> std::io::Result<()> {
        let folder = self.store.join("drafts");
        disk::create_private(&folder).map_err(std::io::Error::other)?;
        let lent = draft.with_extension("");
        for path in [&lent, draft].into_iter().filter(|path| path.exists()) {
            fs::rename(path, folder.join(path.file_name().unwrap_or_default()))?;
        }
        Ok(())
    }

    /// A change is recorded before it is made, so the newest records name the files of killed saves.
    pub(super) fn remove_leftovers(&self) {
        for direction in [Direction::Undo, Direction::Redo] {
            let journal = self.journal(direction);
            remove_leftovers(&journal.folder);
            if let Some(record) = journal.newest_first().next()
                && let Ok(entry) = record.entry()
                && let Ok(file) = disk::resolve(&self.root, Path::new(&entry.path))
                && let Some(folder) = file.parent()
            {
                remove_leftovers(folder);
            }
        }
        remove_leftovers(&self.store.join("drafts"));
    }
}
