//! Runs the checks on turns as they come.

use std::sync::Arc;

use super::{CheckReport, CheckStep, Checks, Finding, Observer, Subject, by_importance, odd_value};
use crate::model::{Trace, Turn};

pub struct Checker {
    running: Vec<(&'static str, Box<dyn Observer>, CheckReport)>,
}

impl Checker {
    pub fn new(checks: &Checks) -> Checker {
        let running = checks
            .chosen()
            .map(|check| (check.name, (check.observer)(), CheckReport::new(check.name)));
        Checker {
            running: running.collect(),
        }
    }

    /// Every turn of the subject's trace must come here, in order.
    pub fn observe(&mut self, subject: Subject, turn: &Arc<Turn>) {
        let mut step = CheckStep::new(subject, turn);
        for (name, observer, report) in &mut self.running {
            report.carry_over(&step);
            observer.observe(&step, report);
            if report.has_latest(turn.id) {
                step.fired.push(*name);
            }
        }
    }

    /// The findings so far, the most important first.
    pub fn findings(&self, trace: &Trace) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (name, observer, report) in &self.running {
            let mut concluded = CheckReport::new(name);
            observer.conclude(trace, &mut concluded);
            findings.extend(report.findings().cloned());
            findings.extend(concluded.findings().cloned());
        }
        odd_value::drop_repeats(&mut findings);
        by_importance(&mut findings);
        findings
    }
}
