//! Rules that a log must keep, for `check --expect`.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::{Filter, Remarks};
use crate::cancel::Cancel;
use crate::checks::{EXPECTATION, Finding, Severity};
use crate::model::{Trace, TurnId, hash_of};
use crate::secrets::redact;
use crate::text::{counted, line_of, parse_toml, read_file};
use crate::{Error, Result};

#[derive(Debug)]
pub struct Expectation {
    name: String,
    /// The turns that it is about.
    scope: Filter,
    must: Filter,
    file: String,
    line: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    expect: Vec<Entry>,
    /// [`super::Waivers`] reads these.
    #[serde(default)]
    waive: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    name: Option<String>,
    #[serde(rename = "where")]
    scope: Option<Spanned<String>>,
    must: Spanned<String>,
}

impl Expectation {
    pub const FILE: &str = "expect.toml";

    /// Where a trace's own rules are: beside its file or, for a pipe, in the current folder.
    pub fn file_beside(trace: Option<&Path>) -> PathBuf {
        let folder = trace.and_then(Path::parent).unwrap_or(Path::new(""));
        folder.join(Expectation::FILE)
    }

    /// A file with no rule and no waiver is an error, since it would pass whatever the log held.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Expectation>> {
        let mut all = Vec::new();
        for path in paths {
            let text = read_file(path)?;
            let rules = Expectation::parse(&text, path)?;
            if rules.is_empty() && parse_toml::<File>(&text, path)?.waive.is_empty() {
                let message = "there is no rule; start one with [[expect]], and give it a `must`";
                return Err(Error::invalid(path, None, message));
            }
            all.extend(rules);
        }
        Ok(all)
    }

    pub(super) fn parse(text: &str, path: &Path) -> Result<Vec<Expectation>> {
        let line = |written: &Spanned<String>| line_of(text.as_bytes(), written.span().start);
        let filter = |written: &Spanned<String>| {
            Filter::parse(written.get_ref())
                .map_err(|error| Error::invalid(path, Some(line(written)), error.to_string()))
        };
        let file: File = parse_toml(text, path)?;
        let mut rules = Vec::new();
        for entry in file.expect {
            let must = filter(&entry.must)?;
            let line = line(&entry.must);
            if must.is_empty() {
                return Err(Error::invalid(
                    path,
                    Some(line),
                    "`must` is empty; give it a filter",
                ));
            }
            rules.push(Expectation {
                name: entry.name.unwrap_or_else(|| must.to_string()),
                scope: entry
                    .scope
                    .as_ref()
                    .map(filter)
                    .transpose()?
                    .unwrap_or_default(),
                must,
                file: path.display().to_string(),
                line,
            });
        }
        Ok(rules)
    }

    pub fn needs_notes(&self) -> bool {
        self.scope.needs_notes() || self.must.needs_notes()
    }

    /// The turns that it is about.
    pub fn covered(&self, trace: &Trace, remarks: Remarks) -> Result<Vec<TurnId>> {
        self.scope.select(trace, remarks, &Cancel::default())
    }

    /// `None` if the trace keeps the rule. A rule that is about no turn is broken: what it guards may
    /// have been renamed.
    pub fn finding(&self, trace: &Trace, remarks: Remarks) -> Result<Option<Finding>> {
        let mut covered = self.covered(trace, remarks)?;
        let is_stale = |id: &TurnId| trace.get(*id).is_some_and(|turn| turn.is_stale());
        let is_untested = if self.scope.describes_reply() {
            trace.turns.iter().any(|turn| turn.is_stale())
        } else {
            self.must.describes_reply() && covered.iter().any(is_stale)
        };
        covered.retain(|id| !is_untested || !is_stale(id));
        let kept = self
            .must
            .select(&trace.only(&covered), remarks, &Cancel::default())?;
        let mut broken = covered.clone();
        broken.retain(|turn| kept.binary_search(turn).is_err());
        let name = &self.name;
        let is_note = is_untested && broken.is_empty();
        let message = if is_note {
            format!(
                "\"{name}\" is about replies, and was not tested on the stale ones; rerun with --live"
            )
        } else if covered.is_empty() {
            format!(
                "\"{name}\" tests nothing, since no turn matches `{}`; correct its `where`, or record a run that has such a turn",
                self.scope
            )
        } else if broken.is_empty() {
            return Ok(None);
        } else {
            format!(
                "\"{name}\" is broken: `{}` does not hold in {} of {}; fix the prompt or, if this is meant, the rule",
                self.must,
                broken.len(),
                counted(covered.len(), "turn")
            )
        };
        Ok(Some(Finding {
            check: EXPECTATION,
            identity: hash_of((
                EXPECTATION,
                name,
                self.scope.to_string(),
                self.must.to_string(),
            )),
            severity: if is_note {
                Severity::Note
            } else {
                Severity::Error
            },
            turns: broken,
            file: Some(self.file.clone()),
            line: Some(self.line),
            message: redact::text(&message).into_owned(),
            ..Finding::default()
        }))
    }
}
