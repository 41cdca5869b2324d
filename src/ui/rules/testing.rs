//! Tests the rules whenever their file has changed, or the checks have new findings.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use crate::Result;
use crate::cancel::Cancel;
use crate::checks::Finding;
use crate::filter::{Expectation, Waivers};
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
        if !file.is_file() {
            shell.jobs.cancel(Lane::Rules);
            return self.receive(Ok(of_checks.clone()), of_checks);
        }
        let tests_rules = shell.setup.checks.tests_rules();
        OpenRun::fetch(shell, move |mut run, shell| {
            run.findings = of_checks.clone();
            let work = move |_: &Cancel| under_rules(&file, &run, tests_rules);
            let receive = move |rules: &mut Rules, found: Result<Findings>, _: &mut Shell| {
                rules.receive(found, of_checks);
            };
            shell.jobs.queue(Lane::Rules, work, receive);
        });
    }

    fn receive(&mut self, found: Result<Findings>, of_checks: Findings) {
        self.problem = found
            .as_ref()
            .err()
            .map(|error| format!("No rule was tested: {error}"));
        self.findings = Some(found.unwrap_or(of_checks));
    }
}

fn written(file: &Path) -> Option<SystemTime> {
    file.metadata().ok()?.modified().ok()
}

/// The broken rules, then the findings that the file does not waive.
fn under_rules(file: &Path, run: &OpenRun, tests_rules: bool) -> Result<Findings> {
    let mut all = Vec::new();
    if tests_rules {
        for rule in Expectation::read_all(&[file.to_owned()])? {
            all.extend(rule.finding(&run.trace, run.remarks())?);
        }
    }
    all.extend(
        Waivers::default()
            .and(file)?
            .without_waived(run.findings.to_vec()),
    );
    Ok(Arc::new(all))
}
