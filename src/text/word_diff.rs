//! The difference between two texts, word by word.

use std::time::Instant;

use serde::Serialize;
use unicode_segmentation::UnicodeSegmentation;

use super::diff::{DiffTag, Edit, PATIENCE, edits_until};

const LONG_TEXT: usize = 80;

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct DiffPiece {
    pub edit: Edit,
    pub text: String,
}

/// The runs that turn `old` into `new`. Without the added runs they spell `old`, and without the
/// removed ones `new`. Scripts that have no spaces are compared character by character.
pub fn word_diff(old: &str, new: &str) -> Vec<DiffPiece> {
    let deadline = Instant::now() + PATIENCE;
    let mut runs = Runs::default();
    // Lines first, so that only the lines that differ are cut into words.
    for (tag, old, new) in compare(
        old,
        new,
        |text| text.split_inclusive('\n').collect(),
        deadline,
    ) {
        let is_worth_cutting = tag == DiffTag::Replace && Instant::now() < deadline;
        let words = is_worth_cutting.then(|| {
            compare(
                &old,
                &new,
                |text| text.split_word_bounds().collect(),
                deadline,
            )
        });
        match words.filter(|words| are_related(words, old.len().min(new.len()))) {
            Some(words) => words
                .iter()
                .for_each(|(tag, old, new)| runs.add(*tag, old, new)),
            None => runs.add(tag, &old, &new),
        }
    }
    runs.end_change();
    runs.done
}

/// Long texts that share only a stray "the" read better whole than interleaved.
fn are_related(words: &[(DiffTag, String, String)], shorter: usize) -> bool {
    let shared = words
        .iter()
        .filter(|(tag, ..)| *tag == DiffTag::Equal)
        .map(|(_, text, _)| text.trim().len());
    shorter < LONG_TEXT || 4 * shared.sum::<usize>() >= shorter
}

fn compare(
    old: &str,
    new: &str,
    cut: fn(&str) -> Vec<&str>,
    deadline: Instant,
) -> Vec<(DiffTag, String, String)> {
    let (old, new) = (cut(old), cut(new));
    edits_until(&old, &new, deadline)
        .iter()
        .map(|edit| {
            (
                edit.tag(),
                old[edit.old_range()].concat(),
                new[edit.new_range()].concat(),
            )
        })
        .collect()
}

#[derive(Default)]
struct Runs {
    done: Vec<DiffPiece>,
    removed: String,
    added: String,
    /// A space or hyphen after a replacement. If another change follows, the two read better as one phrase.
    space: String,
}

impl Runs {
    fn add(&mut self, tag: DiffTag, old: &str, new: &str) {
        if tag != DiffTag::Equal {
            let space = std::mem::take(&mut self.space);
            self.removed.extend([&space, old]);
            self.added.extend([&space, new]);
        } else if matches!(old, " " | "-") && !self.removed.is_empty() && !self.added.is_empty() {
            self.space += old;
        } else {
            self.end_change();
            self.push(Edit::Equal, old);
        }
    }

    fn end_change(&mut self) {
        let removed = std::mem::take(&mut self.removed);
        let added = std::mem::take(&mut self.added);
        let space = std::mem::take(&mut self.space);
        self.push(Edit::Removed, &removed);
        self.push(Edit::Added, &added);
        self.push(Edit::Equal, &space);
    }

    fn push(&mut self, edit: Edit, text: &str) {
        match self.done.last_mut() {
            _ if text.is_empty() => {}
            Some(last) if last.edit == edit => last.text += text,
            _ => self.done.push(DiffPiece {
                edit,
                text: text.to_owned(),
            }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(old: &str, new: &str) -> String {
        let mark = |run: DiffPiece| match run.edit {
            Edit::Equal => run.text,
            Edit::Removed => format!("[-{}-]", run.text),
            Edit::Added => format!("{{+{}+}}", run.text),
        };
        word_diff(old, new).into_iter().map(mark).collect()
    }

    #[test]
    fn only_the_changed_words_are_marked() {
        assert_eq!(
            marked("a\nAlways ask first.", "a\nNever wait first."),
            "a\n[-Always ask-]{+Never wait+} first."
        );
        assert_eq!(
            marked("部署之前必须获得批准。", "部署之前无需获得批准。"),
            "部署之前[-必须-]{+无需+}获得批准。"
        );
    }

    #[test]
    fn names_and_unrelated_texts_are_not_interleaved() {
        assert_eq!(
            marked("gpt-4o-mini", "claude-sonnet-4"),
            "[-gpt-4o-mini-]{+claude-sonnet-4+}"
        );
        let old = "Move fast, and see each of the tickets through to its very end without waiting for anybody";
        let new = "Ask a person before the deploy goes out, then post what changed to everyone who is on call";
        assert_eq!(marked(old, new), format!("[-{old}-]{{+{new}+}}"));
    }

    const PIECES: &[&str] = &["a", "bc", " ", " ", "\n", "\r\n", "部", "署", "👩‍👩‍👧", "."];

    fn assert_spells(old: &str, new: &str) {
        let runs = word_diff(old, new);
        let without = |edit| -> String {
            runs.iter()
                .filter(|run| run.edit != edit)
                .map(|run| &*run.text)
                .collect()
        };
        assert!(without(Edit::Added) == old && without(Edit::Removed) == new);
    }

    #[test]
    fn long_unrelated_texts_are_spelt_too() {
        let text = |step: usize| -> String {
            (0..300_000)
                .map(|at: usize| PIECES[(at * at / step) % PIECES.len()])
                .collect()
        };
        assert_spells(&text(7), &text(13));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn the_runs_spell_both_texts(old in crate::text_of(PIECES, 0..30), new in crate::text_of(PIECES, 0..30)) {
            assert_spells(&old, &new);
        }
    }
}
