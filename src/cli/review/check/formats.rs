//! Findings as text and as JSON.

use std::io::Write;

use serde_json::{Value, json};

use crate::checks::{ALL, EXPECTATION, Finding, summary};
use crate::cli::output::{BAD, BOLD, GOOD, Output, PLAIN, WARNING};
use crate::model::Trace;
use crate::secrets::redact;
use crate::text::{thousands, visible};
use crate::{Error, Result};

/// More findings than this scroll off a screen, so the last lines say what kinds there were.
const SCREENFUL: usize = 6;

pub fn json(findings: &[Finding], trace: &Trace) -> Value {
    let one = |finding: &Finding| {
        let mut json = json!({
            "check": finding.check,
            "severity": finding.severity,
            "turn": finding.turn(),
            "section": finding.section,
            "message": finding.message,
            "last_turn": finding.turns.last(),
            "threads": finding.threads(trace),
            "range": finding.range,
            "file": finding.file,
            "line": finding.line,
            "bot": finding.bot,
            "scenario": finding.scenario,
        });
        redact::json(&mut json);
        json
    };
    findings.iter().map(one).collect()
}

/// Its turns, file and section, then its conversations.
pub fn place(finding: &Finding, trace: &Trace) -> String {
    match finding.conversations(trace) {
        Some(conversations) => format!("{}, in {conversations}", finding.place()),
        None => finding.place(),
    }
}

pub fn text(findings: &[Finding], trace: &Trace, out: &mut Output) -> Result<()> {
    for finding in findings {
        let check = if finding.is_error() {
            out.paint(BAD, finding.check)
        } else {
            out.paint(WARNING, &format!("{} (note)", finding.check))
        };
        let place = out.paint(BOLD, &visible(&place(finding, trace)));
        writeln!(out, "{check}  {place}").map_err(Error::Output)?;
        out.line(PLAIN, &format!("  {}\n", visible(&finding.message)))?;
    }
    if findings.len() > SCREENFUL {
        out.line(PLAIN, &by_check(findings))?;
    }
    total(findings, out)
}

pub fn total(findings: &[Finding], out: &mut Output) -> Result<()> {
    if findings.is_empty() {
        out.line(GOOD, "no findings")
    } else {
        out.line(BOLD, &summary(findings))
    }
}

/// Such as "2 secret, 14 broken-value".
fn by_check(findings: &[Finding]) -> String {
    let mut counts = Vec::new();
    let checks = ALL.iter().map(|check| check.name);
    for name in std::iter::once(EXPECTATION).chain(checks) {
        let own = findings.iter().filter(|it| it.check == name);
        match own.count() {
            0 => {}
            count => counts.push(format!("{} {name}", thousands(count as i64))),
        }
    }
    counts.join(", ")
}
