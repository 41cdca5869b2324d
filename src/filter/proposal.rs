//! Makes a rule from a turn that went wrong, and adds it to a file of rules.

use std::ops::Range;
use std::path::Path;

use super::{Expectation, Filter, quoted};
use crate::analysis::{calls, said, spoken};
use crate::model::{Section, Turn};
use crate::secrets::{credentials, redact};
use crate::text::{line_start, read_file, write_whole};
use crate::{Error, Result};

/// Bytes of a text that a pattern quotes.
const LONGEST_QUOTE: usize = 80;

/// A rule that fails on the turn that it was made from.
#[derive(Debug, Clone)]
pub struct Proposal {
    /// Empty for every turn.
    pub scope: String,
    pub must: String,
}

impl Proposal {
    /// With `blamed`, a leaf of the input and an offset in it, the rule is that this line is never
    /// sent. Otherwise it is that this question never gets this answer.
    pub fn against(turn: &Turn, blamed: Option<(&Section, usize)>) -> Proposal {
        if let Some((leaf, offset)) = blamed
            && let Some(pattern) = line_pattern(&leaf.text, offset)
        {
            return Proposal {
                scope: String::new(),
                must: format!("-sent:{pattern}"),
            };
        }
        let must = if turn.error.is_some() {
            "-is:failed".to_owned()
        } else if let Some((tool, _)) = calls(turn).next() {
            format!("-calls:{}", quoted(tool))
        } else {
            let pattern = line_pattern(&said(turn), 0);
            pattern.map_or_else(String::new, |pattern| format!("-says:{pattern}"))
        };
        Proposal {
            scope: question_scope(turn),
            must,
        }
    }

    /// The rule that a sentence which causes a behaviour is never sent.
    pub fn against_sentence(sentence: &str) -> Option<Proposal> {
        Some(Proposal {
            scope: String::new(),
            must: format!("-sent:{}", sentence_pattern(sentence)?),
        })
    }

    /// The rule that this turn's question is only ever sent together with the sentence.
    pub fn for_sentence(turn: &Turn, sentence: &str) -> Option<Proposal> {
        Some(Proposal {
            scope: question_scope(turn),
            must: format!("sent:{}", sentence_pattern(sentence)?),
        })
    }

    /// The rule that this turn's question never gets a reply that `behaviour` holds for.
    pub fn against_behaviour(turn: &Turn, behaviour: &Filter) -> Option<Proposal> {
        // Terms must all hold, so the others say where the last one must not.
        let (last, others) = behaviour.terms.split_last()?;
        let mut scope = vec![question_scope(turn)];
        scope.extend(others.iter().map(|term| term.written.clone()));
        Some(Proposal {
            scope: scope.join(" ").trim().to_owned(),
            must: match last.written.strip_prefix('-') {
                Some(term) => term.to_owned(),
                None => format!("-{}", last.written),
            },
        })
    }

    /// A rule on findings or notes cannot be told from a lone turn, and counts as broken.
    pub fn is_broken_by(&self, turn: &Turn) -> Result<bool> {
        let must = Filter::parse(&self.must)?;
        Ok(must.needs_findings() || must.needs_notes() || !must.holds(turn))
    }

    /// Adds the rule to the end of the file, which need not exist. A rule that the turn keeps is refused.
    pub fn save(&self, turn: &Turn, path: &Path) -> Result<()> {
        if !self.is_broken_by(turn)? {
            let message = "this turn keeps that rule, so it would not catch the fault; write what should have held";
            return Err(Error::Usage(message.to_owned()));
        }
        let mut text = String::new();
        let mut target = path.to_owned();
        if path.exists() {
            target = path.canonicalize().map_err(Error::io("read", path))?;
            text = read_file(path)?;
            Expectation::parse(&text, path)?;
        }
        let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let mut lines = Vec::new();
        if !text.is_empty() {
            text.truncate(text.trim_end().len());
            lines.extend([String::new(), String::new()]);
        }
        lines.push("[[expect]]".to_owned());
        let name = format!(
            "not again as in turn {} of conversation {}",
            turn.id, turn.thread
        );
        for (key, value) in [
            ("name", &name),
            ("where", &self.scope),
            ("must", &self.must),
        ] {
            if !value.is_empty() {
                lines.push(format!(
                    "{key} = {}",
                    toml_edit::Value::from(value.as_str())
                ));
            }
        }
        text += &(lines.join(line_break) + line_break);
        Expectation::parse(&text, path)?;
        write_whole(&target, text.as_bytes()).map_err(Error::io("write", path))
    }
}

/// The turns that send the newest thing that the user wrote.
fn question_scope(turn: &Turn) -> String {
    let mut newest_first = turn.prompt.messages.iter().rev();
    let question = newest_first.find_map(|message| spoken(message).last());
    let pattern = question.and_then(|part| line_pattern(&part.text.peek(), 0));
    pattern.map_or_else(String::new, |pattern| format!("sent:{pattern}"))
}

/// For all of a sentence, since a fix may change any word of it.
fn sentence_pattern(sentence: &str) -> Option<String> {
    let pattern = pattern_of(sentence, 0..sentence.len())?;
    Some(pattern.replace('\n', r"\n").replace('\r', r"\r"))
}

/// A pattern, quoted for a term, for the words of the line at `offset`. It holds no credential.
fn line_pattern(text: &str, offset: usize) -> Option<String> {
    let offset = text.floor_char_boundary(offset);
    let offset = text.len() - text[offset..].trim_start_matches(['\r', '\n']).len();
    let start = line_start(text, offset)
        .max(text.ceil_char_boundary(offset.saturating_sub(LONGEST_QUOTE / 2)));
    let line = text[start..].lines().next()?;
    let end = start + line.floor_char_boundary(LONGEST_QUOTE);
    pattern_of(text, start..end)
}

fn pattern_of(text: &str, range: Range<usize>) -> Option<String> {
    let secrets = credentials(text).into_iter().map(|secret| secret.range);
    let clean = redact::without(text, range, secrets);
    // A quote or a credential is matched by any text in its place.
    let literal = |piece: &str| regex::escape(piece).replace(['\'', '"'], ".");
    let pieces: Vec<_> = clean.trim().split(redact::MARK).map(literal).collect();
    let has_words = pieces
        .iter()
        .any(|piece| piece.contains(char::is_alphanumeric));
    has_words.then(|| format!("'{}'", pieces.join(".*")))
}
