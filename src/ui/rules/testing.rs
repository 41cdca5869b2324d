//! Tests the rules whenever their file has changed, or the checks have new findings.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::Result;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::Expectation;
use crate::ui::filtering::OpenRun;
use crate::ui::shell::{Lane, Shell};

type Findings = Arc<Vec<Finding>>;

#[derive(Default)]
pub struct Rules {
    /// The findings of the checks when the rules were last tested.
    tested_with: Option<Findings>,
    /// When the file that was tested had been written.
    written: Option<SystemTime>,
    findings: Option<Findings>,
    problem: Option<String>,
}

impl Rules {
    /// The broken rules, then the findings of the checks. `None` while they are still to come.
    pub fn findings(&self) -> Option<&Findings> {
        self.findings.as_ref()
    }

    /// Why the file of rules cannot be read. That is no finding, since it says nothing about the run.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    pub fn outdate(&mut self) {
        self.tested_with = None;
    }

    pub fn is_behind(&self, file: &Path, of_checks: &Findings) -> bool {
        let known = self.tested_with.as_ref();
        known.is_none_or(|known| !Arc::ptr_eq(known, of_checks)) || written(file) != self.written
    }

    pub fn test(&mut self, file: PathBuf, of_checks: Findings, shell: &mut Shell) {
        self.tested_with = Some(of_checks.clone());
        self.written = written(&file);
        if !shell.setup.checks.tests_rules() || !file.is_file() {
            shell.jobs.cancel(Lane::Rules);
            return self.receive(Ok(Vec::new()), of_checks);
        }
        OpenRun::fetch(shell, move |mut run, shell| {
            run.findings = of_checks.clone();
            let work = move |_: &Cancel| broken(&file, &run);
            let receive = move |rules: &mut Rules, found: Result<Vec<Finding>>, _: &mut Shell| {
                rules.receive(found, of_checks);
            };
            shell.jobs.queue(Lane::Rules, work, receive);
        });
    }

    fn receive(&mut self, broken: Result<Vec<Finding>>, of_checks: Findings) {
        self.problem = broken
            .as_ref()
            .err()
            .map(|error| format!("No rule was tested: {error}"));
        let mut all = broken.unwrap_or_default();
        if all.is_empty() {
            self.findings = Some(of_checks);
        } else {
            all.extend_from_slice(&of_checks);
            self.findings = Some(Arc::new(all));
        }
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

fn broken(file: &Path, run: &OpenRun) -> Result<Vec<Finding>> {
    let rules = Expectation::read_all(&[file.to_owned()])?;
    let findings = rules
        .iter()
        .filter_map(|rule| rule.finding(&run.trace, run.remarks()));
    Ok(findings.collect())
}
