//! `S` where there is no workspace: writes a rule for `check --expect` that fails on this turn.

use std::path::{Path, PathBuf};

use super::overlays::LinePrompt;
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::filter::Proposal;
use crate::model::Section;

/// It lies beside the trace or, for a pipe, in the current folder.
const FILE: &str = "expect.toml";

pub fn write(screen: &TraceScreen, shell: &mut Shell) {
    let turn = screen.viewer().turn().clone();
    let proposal = Proposal::against(&turn, blamed(screen));
    let folder = screen.files().next().and_then(Path::parent);
    let path = folder.map_or_else(|| PathBuf::from(FILE), |folder| folder.join(FILE));
    let title = match proposal.scope.as_str() {
        "" => format!("Add to {FILE}: every turn must"),
        scope => format!("Add to {FILE}: every turn with {scope} must"),
    };
    let suggested = proposal.must.clone();
    let save = move |_: &mut TraceScreen, typed: &str, shell: &mut Shell| {
        let rule = Proposal {
            must: typed.to_owned(),
            ..proposal.clone()
        };
        rule.save(&turn, &path)?;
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
    // What the user or a tool wrote is not the application's to change, unless a check says so.
    if offset.is_none() && !leaf.role.instructs() && viewer.turn().reply.is_some() {
        return None;
    }
    Some((leaf, offset.unwrap_or(0)))
}
