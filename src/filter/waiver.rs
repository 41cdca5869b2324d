//! Findings that a team has read and accepted, in the file of rules.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::Spanned;

use super::Expectation;
use crate::checks::{Check, Finding};
use crate::text::{line_of, parse_toml, read_file};
use crate::{Error, Result};

#[derive(Default)]
pub struct Waivers(Vec<Waiver>);

struct Waiver {
    check: &'static str,
    /// Words of the finding's message or place. They outlast a new recording, which a turn's number
    /// does not, and a reviewer can read them.
    about: String,
}

#[derive(Deserialize)]
struct File {
    #[serde(default)]
    waive: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    check: String,
    about: String,
    reason: String,
}

impl Waivers {
    /// Those in the file beside a trace, if there is one.
    pub fn beside(trace: Option<&PathBuf>) -> Result<Waivers> {
        Waivers::default().and(&Expectation::file_beside(trace.map(PathBuf::as_path)))
    }

    /// Those at the top of a workspace, if there are any.
    pub fn of_workspace(root: &Path) -> Result<Waivers> {
        Waivers::default().and(&root.join(Expectation::FILE))
    }

    /// These, and those in a file that need not exist.
    pub fn and(mut self, path: &Path) -> Result<Waivers> {
        if !path.is_file() {
            return Ok(self);
        }
        let text = read_file(path)?;
        for entry in parse_toml::<File>(&text, path)?.waive {
            let line = line_of(text.as_bytes(), entry.span().start);
            let invalid = |message: String| Error::invalid(path, Some(line), message);
            let entry = entry.into_inner();
            let check = Check::named(&entry.check).map_err(|error| invalid(error.to_string()))?;
            if entry.about.trim().is_empty() || entry.reason.trim().is_empty() {
                let advice =
                    "give `about` some words of the finding, and `reason` why it is accepted";
                return Err(invalid(format!("a waiver has an empty field; {advice}")));
            }
            self.0.push(Waiver {
                check: check.name,
                about: entry.about.trim().to_owned(),
            });
        }
        Ok(self)
    }

    pub fn cover(&self, finding: &Finding) -> bool {
        let own = self.0.iter().filter(|waiver| waiver.check == finding.check);
        let place = LazyCell::new(|| finding.place());
        own.map(|waiver| &waiver.about)
            .any(|about| finding.message.contains(about) || place.contains(about))
    }

    pub fn without_waived(&self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| !self.cover(finding));
        findings
    }
}
