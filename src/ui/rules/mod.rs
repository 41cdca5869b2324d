//! The rules beside a trace. `S` writes one that fails on this turn, where there is no workspace, and
//! those that the run breaks are among its findings.

mod testing;

pub use testing::Rules;

use super::overlays::LinePrompt;
use super::screen::Screen;
use super::shell::Shell;
use super::trace::TraceScreen;
use crate::filter::{Expectation, Filter, Proposal};
use crate::model::{Section, Turn};
use crate::results::{Cause, Effect};

const FILE: &str = Expectation::FILE;

pub fn write(screen: &TraceScreen, shell: &mut Shell) {
    let turn = screen.viewer().turn().clone();
    let (proposal, on_behaviour) = match after_blame(screen, &turn) {
        Some(rules) => rules,
        None => (Proposal::against(&turn, blamed(screen)), None),
    };
    let path = Expectation::file_beside(screen.feed.files().next());
    let title = match proposal.scope.as_str() {
        "" => format!("Add to {FILE}: every turn must"),
        scope => format!("Add to {FILE}: every turn with {scope} must"),
    };
    let suggested = proposal.must.clone();
    let save = move |rules: &mut Rules, typed: &str, shell: &mut Shell| {
        let rule = Proposal {
            must: typed.to_owned(),
            ..proposal.clone()
        };
        rule.save(&turn, &path)?;
        // The recorded reply need not be one that shows the behaviour.
        let saved = match &on_behaviour {
            Some(second) if second.is_broken_by(&turn)? => {
                second.save(&turn, &path)?;
                "a rule on the sentence and one on the behaviour"
            }
            _ => "a rule that this turn breaks",
        };
        rules.outdate();
        shell.tell(format!(
            "saved {saved}; test a log with: check LOG --expect {}",
            path.display()
        ));
        Ok(())
    };
    shell.open(LinePrompt::new(title, &suggested, save));
}

/// The rules on the cause that `blame` named and on its behaviour, unless another row is selected.
fn after_blame(screen: &TraceScreen, turn: &Turn) -> Option<(Proposal, Option<Proposal>)> {
    let viewer = screen.viewer();
    let selected = blamed(screen).map(|(leaf, _)| leaf.id.to_string());
    let is_meant = |cause: &&Cause| selected.as_ref().is_none_or(|id| *id == cause.section);
    let mut results = viewer.results().iter().rev();
    let (result, cause) = results.find_map(|it| Some((it, it.causes().iter().find(is_meant)?)))?;
    let on_sentence = match cause.effect {
        Effect::Causes => Proposal::against_sentence(&cause.text),
        Effect::Prevents => Proposal::for_sentence(turn, &cause.text),
    };
    let behaviour = Filter::parse(result.when()?).ok()?;
    Some((on_sentence?, Proposal::against_behaviour(turn, &behaviour)))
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
