//! Findings as the workflow commands that GitHub Actions shows as annotations.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::formats::{place, total};
use crate::checks::{EXPECTATION, Finding};
use crate::cli::output::Output;
use crate::model::{SourceMap, Trace};
use crate::secrets::redact::Redactor;
use crate::text::{inert, slashed, visible};
use crate::{Error, Result};

/// `workspace` is the root of the workspace that was used, if one was.
pub fn print(
    findings: &[Finding],
    trace: &Trace,
    workspace: Option<&Path>,
    redactor: &Redactor,
    out: &mut Output,
) -> Result<()> {
    let repository = repository();
    for finding in findings {
        let mut properties = Vec::new();
        if let Some((path, line)) = location(finding, trace, workspace) {
            let path = slashed(path.strip_prefix(&repository).unwrap_or(&path));
            properties.push(format!("file={}", property(&redactor.text(&path))));
            properties.extend(line.map(|line| format!("line={line}")));
        }
        properties.push(format!("title={}", property(finding.check)));
        let level = if finding.is_error() {
            "error"
        } else {
            "notice"
        };
        let message = format!("{} ({})", finding.message, place(finding, trace));
        let message = data(&redactor.text(&message));
        writeln!(out, "::{level} {}::{message}", properties.join(",")).map_err(Error::Output)?;
    }
    let total = total(findings);
    out.line(total.tone, &total.text);
    Ok(())
}

/// GitHub takes paths from the top of the repository, wherever a step runs.
fn repository() -> PathBuf {
    let here = Path::new(".").canonicalize().unwrap_or_default();
    let top = here.ancestors().find(|folder| folder.join(".git").exists());
    top.unwrap_or(&here).to_owned()
}

/// The line of the rule, or that wrote the text or, if that is not known, the call's line in the log.
fn location(
    finding: &Finding,
    trace: &Trace,
    workspace: Option<&Path>,
) -> Option<(PathBuf, Option<usize>)> {
    if let Some(file) = &finding.file {
        // A file of rules is named as the user gave it, not within a folder of sources.
        let path = if finding.check == EXPECTATION {
            Some(PathBuf::from(file))
        } else {
            matched_path(finding, trace, file).or_else(|| Some(workspace?.join(file)))
        };
        if let Some(path) = path.and_then(|path| path.canonicalize().ok()) {
            return Some((path, finding.line));
        }
    }
    let place = &trace.get(finding.turn()?)?.place;
    let log = Path::new(place.file.as_str()).canonicalize().ok()?;
    Some((log, Some(place.line)))
}

/// A finding names its file within a folder of sources, and the section knows which folder.
fn matched_path(finding: &Finding, trace: &Trace, label: &str) -> Option<PathBuf> {
    let section = trace
        .get(finding.turn()?)?
        .find(finding.section.as_ref()?)?;
    let texts: Vec<_> = match section.source_map()? {
        SourceMap::Text { whole, .. } => vec![whole],
        SourceMap::Tool(descriptions) => descriptions.iter().map(|it| &it.matched).collect(),
    };
    let mut matches = texts.iter().flat_map(|text| &text.matches);
    let file = &matches
        .find(|found| found.file.label.as_str() == label)?
        .file;
    Some(file.root.as_ref()?.join(&file.path))
}

/// A command is one line, and [`visible`] leaves no line break that could start another.
fn data(text: &str) -> String {
    inert(&visible(text)).replace('%', "%25")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
