//! Findings as text and as JSON.

use serde_json::{Value, json};

use crate::analysis::conversations;
use crate::checks::{ALL, EXPECTATION, Finding, summary};
use crate::model::Trace;
use crate::report::{Report, Span, Tone};
use crate::secrets::redact::Redactor;
use crate::text::thousands;

/// More findings than this scroll off a screen, so the last lines say what kinds there were.
const SCREENFUL: usize = 6;

pub fn json(findings: &[Finding], trace: &Trace, redactor: &Redactor) -> Value {
    let one = |finding: &Finding| {
        let mut json = json!({
            "check": finding.check,
            "severity": finding.severity,
            "turn": finding.turn(),
            "section": finding.section,
            "message": finding.message,
            "last_turn": finding.turns.last(),
            "threads": conversations(trace, &finding.turns),
            "range": finding.range,
            "file": finding.file,
            "line": finding.line,
            "bot": finding.bot,
            "scenario": finding.scenario,
        });
        redactor.json(&mut json);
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

pub fn report(findings: &[Finding], trace: &Trace) -> Report {
    let mut report = Report::default();
    for finding in findings {
        let check = if finding.is_error() {
            Span::new(Tone::Bad, finding.check)
        } else {
            Span::new(Tone::Warning, format!("{} (note)", finding.check))
        };
        let place = Span::new(Tone::Title, format!("  {}", place(finding, trace)));
        report.spans(vec![check, place]);
        report
            .line(Tone::Text, format!("  {}", finding.message))
            .gap();
    }
    if findings.len() > SCREENFUL {
        report.line(Tone::Text, by_check(findings));
    }
    report.spans(vec![total(findings)]);
    report
}

pub fn total(findings: &[Finding]) -> Span {
    match findings {
        [] => Span::new(Tone::Good, "no findings"),
        _ => Span::new(Tone::Title, summary(findings)),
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
