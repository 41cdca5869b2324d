//! Search, diff, history, checks, notes and exports.

mod agreement;
mod between_turns;
mod checks;
mod compare;
mod compare_requests;
mod contrast;
mod costs;
mod docs;
mod expect;
mod export;
mod export_html;
mod filters;
mod find;
#[cfg(unix)]
mod guides;
mod limits;
mod logs;
mod notes;
mod own_files;
mod prompts;
mod report;
mod run;
mod sharing;
#[path = "../support/mod.rs"]
mod support;
#[path = "../support/suspects.rs"]
mod suspects;
mod trust;
mod verdicts;
mod workspace;
