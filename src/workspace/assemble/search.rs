//! Comparing a task with triggers and memories, in any script.
//!
//! A trigger matches as whole words, also with the endings -s, -ed and -ing. Memories are ranked with
//! BM25 on word stems or, in Chinese, Japanese, Korean and Thai, on pairs of characters.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::text::{self, Script, one_line};

const SATURATION: f64 = 1.2;
const LENGTH_WEIGHT: f64 = 0.75;
/// Russian inflects at the end of a word, so its start stands for it.
const CYRILLIC_STEM: usize = 5;
/// Words that are ignored. BM25 discounts common words, but a few memories are too few for that.
const FILLERS: &str = "a an and are as at be but by do for from has have i if in is it its me my no not of on or our \
    please so that the their this to us was we what when with you your в во и к на не но о по с со у что это для из";

/// Korean has spaces, but its particles attach to the word, so it is searched as if it had none.
fn is_unspaced(c: char) -> bool {
    text::is_unspaced(c) || Script::of(c) == Script::Hangul
}

fn is_spaced_letter(c: char) -> bool {
    c.is_alphanumeric() && !is_unspaced(c)
}

/// Stems of words, and pairs of characters where there are no spaces.
pub fn terms(text: &str) -> Vec<String> {
    let letters: Vec<char> = text.to_lowercase().chars().collect();
    let mut terms = Vec::new();
    for run in letters.chunk_by(|a, b| {
        (is_unspaced(*a), a.is_alphanumeric()) == (is_unspaced(*b), b.is_alphanumeric())
    }) {
        if is_unspaced(run[0]) {
            terms.extend(run.windows(run.len().min(2)).map(String::from_iter));
        } else if run[0].is_alphanumeric() {
            let word = String::from_iter(run);
            if !FILLERS.split(' ').any(|filler| filler == word) {
                terms.push(stem(&word));
            }
        }
    }
    terms
}

fn stem(word: &str) -> String {
    if word.starts_with(|c| matches!(c, 'а'..='я' | 'ё')) {
        return word.chars().take(CYRILLIC_STEM).collect();
    }
    ["ing", "ed", "es", "s", "e"]
        .iter()
        .filter_map(|ending| word.strip_suffix(ending))
        .find(|stem| stem.len() >= 3)
        .unwrap_or(word)
        .to_owned()
}

/// The BM25 score of each document, given as its terms. Zero means that it shares no term with the query.
pub fn scores(query: &str, documents: &[&[String]]) -> Vec<f64> {
    let query: FxHashSet<String> = terms(query).into_iter().collect();
    let lengths: Vec<f64> = documents.iter().map(|terms| terms.len() as f64).collect();
    let count = documents.len() as f64;
    let average = (lengths.iter().sum::<f64>() / count).max(1.0);
    let mut documents: Vec<Vec<&String>> = documents
        .iter()
        .map(|terms| terms.iter().filter(|it| query.contains(*it)).collect())
        .collect();
    documents.iter_mut().for_each(|terms| terms.sort());
    let mut holders: FxHashMap<&str, f64> = FxHashMap::default();
    for run in documents
        .iter()
        .flat_map(|terms| terms.chunk_by(|a, b| a == b))
    {
        *holders.entry(run[0]).or_default() += 1.0;
    }
    let score = |(terms, length): (&Vec<&String>, &f64)| {
        let damping = SATURATION * (1.0 - LENGTH_WEIGHT + LENGTH_WEIGHT * length / average);
        terms.chunk_by(|a, b| a == b).fold(0.0, |sum, run| {
            let held = holders[run[0].as_str()];
            let uses = run.len() as f64;
            sum + (1.0 + (count - held + 0.5) / (held + 0.5)).ln() * uses * (SATURATION + 1.0)
                / (uses + damping)
        })
    };
    documents.iter().zip(&lengths).map(score).collect()
}

/// In lower case, with one space between its words.
pub fn plain(text: &str) -> String {
    one_line(text).to_lowercase()
}

/// Whether the [`plain`] `text` has the trigger as whole words. A final `*` stands for any ending.
pub fn has_trigger(text: &str, trigger: &str) -> bool {
    let start = plain(trigger.trim_end_matches('*'));
    text.match_indices(&start).any(|(at, _)| {
        let ending = text[at + start.len()..]
            .split(|c| !is_spaced_letter(c))
            .next()
            .unwrap_or_default();
        let begins =
            !start.starts_with(is_spaced_letter) || !text[..at].ends_with(is_spaced_letter);
        let ends = !start.ends_with(is_spaced_letter)
            || ["", "s", "es", "d", "ed", "ing"].contains(&ending);
        begins && (ends || trigger.ends_with('*'))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn triggers_match_words_not_letters() {
        for (text, trigger) in [
            ("Deploying now", "deploy"),
            ("请部署v2", "部署"),
            ("请deploy吧", "deploy"),
            ("Отчёты", "отчёт*"),
            ("a\nPR", "a pr"),
        ] {
            assert!(has_trigger(&plain(text), trigger), "{trigger} in {text}");
        }
        for (text, trigger) in [
            ("a preview", "review"),
            ("production", "pr"),
            ("", "deploy"),
        ] {
            assert!(!has_trigger(&plain(text), trigger), "{trigger} in {text}");
        }
    }

    #[test]
    fn ranking_works_without_spaces_and_across_inflections() {
        for (query, near, far) in [
            ("部署到生产环境", "生产环境周五冻结", "午餐十二点"),
            (
                "deploying the services",
                "A service deploys at noon",
                "The lunch is at noon",
            ),
            (
                "проверь выручку",
                "Выручка считается без налога",
                "Обед в полдень",
            ),
        ] {
            let found = scores(query, &[&terms(near), &terms(far)]);
            assert!(found[0] > 0.0 && found[1] == 0.0, "{query}: {found:?}");
        }
    }
}
