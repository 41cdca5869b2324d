//! Files that were written after a call, in a folder of which neither git nor a recording tells.
//!
//! A text that was reworded in part still matches in part, and is refused for that. One that was
//! wholly rewritten leaves only two traces: sent text with no source, and a file's text that was not sent.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::sync::Arc;
use std::time::SystemTime;

use crate::model::{Basis, Section, Source, SourceFile, Turn};
use crate::replay::{Refusal, Why};
use crate::sources::{Dated, Library, Listed, Past, Standing, may_hold_prompts, texts_of, time_of};
use crate::template::is_prose;

/// The files of one folder, the newest first.
pub struct Forgotten {
    files: Vec<Suspect>,
    /// What our own saves replaced.
    saves: Vec<Dated>,
}

struct Suspect {
    file: SourceFile,
    written: SystemTime,
    may_hold_prompts: bool,
    texts: OnceCell<Vec<Listed>>,
}

impl Forgotten {
    pub fn of(past: &Past, library: &Library) -> Forgotten {
        let own = library.files().iter().filter(|file| {
            file.standing == Standing::Written && file.name.root.as_ref() == Some(&past.folder.root)
        });
        let suspects = own.filter_map(|file| {
            Some(Suspect {
                written: file.name.modified()?,
                may_hold_prompts: may_hold_prompts(file, library),
                file: file.name.clone(),
                texts: OnceCell::new(),
            })
        });
        let mut files: Vec<Suspect> = suspects.collect();
        files.sort_by_key(|it| Reverse(it.written));
        Forgotten {
            files,
            saves: past.replaced(),
        }
    }

    /// Names the newest file that may have been rewritten since the turn.
    pub fn refusal(&self, turn: &Turn) -> Option<Refusal> {
        let call = time_of(turn);
        let saves = || self.saves.iter().filter(|(_, time)| *time > Some(call));
        // If all files are newer they were copied here, and the saves since are the edits to replay.
        if self.files.last()?.written > call && saves().next().is_some() {
            return None;
        }
        let has_lost_text = turn.sent_leaves().any(|leaf| has_no_source(leaf));
        let newer = self.files.iter().take_while(|it| it.written > call);
        let mut unknown = newer.filter(|it| saves().all(|(text, _)| text.label != it.file.label));
        unknown.find_map(|suspect| {
            if !suspect.may_hold_prompts && !has_lost_text {
                return None;
            }
            let line = suspect.unsent(turn).map(Listed::line);
            let is_in_doubt = line.is_some() || (suspect.may_hold_prompts && has_lost_text);
            is_in_doubt.then(|| Why::Forgotten.at(&suspect.file, line))
        })
    }
}

impl Suspect {
    /// Its first text that the turn does not have.
    fn unsent(&self, turn: &Turn) -> Option<&Listed> {
        let texts = self.texts.get_or_init(|| {
            let today = self.file.on_disk().map(Arc::new);
            today.as_ref().map(texts_of).unwrap_or_default()
        });
        let matches = turn.sent_leaves().flat_map(|leaf| leaf.matches());
        let own = matches.filter(|(found, _)| found.file.label == self.file.label);
        let own: Vec<_> = own.collect();
        let mut wording = texts.iter().filter(|text| !text.template.code.is_remark);
        wording.find(|text| !own.iter().any(|(found, _)| text.has_written(found)))
    }
}

/// Whether it is instructions or a description that no file holds, and no value of a template.
fn has_no_source(leaf: &Section) -> bool {
    leaf.role.instructs()
        && leaf.source.basis == Basis::Inferred
        && !matches!(leaf.source.value, Source::Value(_))
        && leaf.template().is_none()
        && is_prose(&leaf.text.peek())
}
