//! The rules beside a trace. `S` writes one that fails on this turn, where there is no workspace, and
//! those that the run breaks are among its findings.

mod testing;

pub use testing::Rules;

use super::overlays::LinePrompt;
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::filter::{Expectation, Proposal};
use crate::model::Section;

const FILE: &str = Expectation::FILE;

pub fn write(screen: &TraceScreen, shell: &mut Shell) {
    let turn = screen.viewer().turn().clone();
    let proposal = Proposal::against(&turn, blamed(screen));
    let path = Expectation::file_beside(screen.files().next());
    let title = match proposal.scope.as_str() {
        "" => format!("Add to {FILE}: every turn must"),
        scope => format!("Add to {FILE}: every turn with {scope} must"),
    };
    let suggested = proposal.must.clone();
    let save = move |screen: &mut TraceScreen, typed: &str, shell: &mut Shell| {
        let rule = Proposal {
            must: typed.to_owned(),
            ..proposal.clone()
        };
        rule.save(&turn, &path)?;
        screen.rules_mut().outdate();
        shell.tell(format!(
            "saved a rule that this turn breaks; test a log with: check LOG --expect {}",
            path.display()
        ));
        Ok(())
    };
    shell.open(LinePrompt::new(title, &suggested, save));
}

/// The selected leaf of the input, and where its finding is if it has one.
fn blamed(screen: &TraceScreen) -> Option<(&Section, usize)> {
    let viewer = screen.viewer();
    let selected = viewer.selected()?;
    let leaf = viewer
        .turn()
        .sent_leaves()
        .find(|leaf| leaf.id == selected.id)?;
    let mut findings = screen.findings_here().into_iter();
    let finding = findings.find(|finding| finding.section.as_ref() == Some(&leaf.id));
    let offset = finding
        .and_then(|finding| finding.range)
        .map(|range| range.start);
    // The application cannot change what a user or a tool wrote, so blame that only if a check did.
    if offset.is_none() && !leaf.role.instructs() && viewer.turn().reply.is_some() {
        return None;
    }
    Some((leaf, offset.unwrap_or(0)))
}
