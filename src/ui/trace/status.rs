//! What the trace's screen tells the rest of the interface about itself.

use std::sync::Arc;

use super::side_list::TurnSideList;
use super::{TraceScreen, View};
use crate::checks::Finding;

use crate::model::{Trace, TurnId};
use crate::text::{counted, percent};
use crate::ui::keys::KeyScope;
use crate::ui::screen::Screen;
use crate::ui::shell::{Jobs, Shell};
use crate::ui::side_list::SideList;
use crate::ui::theme::Tone;
use crate::ui::viewer::Viewer;
use crate::ui::widgets::{HeaderPart, Toned};

/// Keys wait for a trace of up to this size to load.
const SMALL_TRACE_BYTES: u64 = 4_000_000;

impl TraceScreen {
    fn turn_side_list(&self) -> TurnSideList<'_> {
        TurnSideList {
            feed: &self.feed,
            timeline: &self.timeline,
            current: self.viewer.turn(),
        }
    }
}

impl Screen for TraceScreen {
    fn scope(&self) -> KeyScope {
        KeyScope::Trace
    }

    fn viewer(&self) -> &Viewer {
        &self.viewer
    }

    fn viewer_mut(&mut self) -> &mut Viewer {
        &mut self.viewer
    }

    fn side_list(&self) -> Box<dyn SideList + '_> {
        Box::new(self.turn_side_list())
    }

    fn choose_in_side_list(&mut self, index: usize, _: &mut Shell) {
        self.go_to(self.turn_side_list().turn_at(index));
    }

    fn trace(&self) -> Trace {
        self.feed.trace().clone()
    }

    fn findings(&self) -> &Arc<Vec<Finding>> {
        &self.findings
    }

    fn is_checking(&self) -> bool {
        self.feed.is_checking() || (self.feed.is_settled() && self.rules.findings().is_none())
    }

    fn findings_here(&self) -> Vec<Finding> {
        let id = self.viewer.turn().id;
        self.findings
            .iter()
            .filter(|finding| finding.turns.binary_search(&id).is_ok())
            .cloned()
            .collect()
    }

    fn problems(&self) -> Vec<String> {
        let skipped = self.feed.skipped().map(ToString::to_string);
        let in_rules = self.rules.problem().map(str::to_owned);
        skipped.chain(self.feed.setback()).chain(in_rules).collect()
    }

    fn fault(&self) -> Option<Toned> {
        if let Some(error) = &self.viewer.turn().error
            && self.view == View::Sections
        {
            return Some((format!("This call failed: {error}"), Tone::Error));
        }
        let mut skipped = self.feed.skipped();
        let Some(first) = skipped.next() else {
            let in_rules = || self.rules.problem().map(str::to_owned);
            return Some((self.feed.setback().or_else(in_rules)?, Tone::Warning));
        };
        let mut text = format!("Skipped line {}: {}", first.place.line, first.message);
        let more = skipped.count();
        if more > 0 {
            text += &format!(" (and {}; i lists them)", counted(more, "more line"));
        }
        Some((text, Tone::Warning))
    }

    fn header(&self) -> Vec<HeaderPart> {
        let turn = self.viewer.turn();
        let position = if self.view == View::Overview {
            "overview".into()
        } else if self.feed.is_open() {
            format!(
                "turn {}/{}",
                self.current().map_or(0, TurnId::number),
                self.feed.turn_count()
            )
        } else {
            "promptscope".into()
        };
        let mut parts = vec![
            HeaderPart::name(5, Tone::Title, &self.feed.name()),
            HeaderPart::new(9, Tone::Accent, position),
        ];
        if let Some(progress) = self.feed.loading() {
            let text = match progress.bytes_total {
                Some(total) => format!(
                    "loading {}",
                    percent(progress.bytes_read as i64, total as i64)
                ),
                None => "reading".into(),
            };
            parts.push(HeaderPart::new(8, Tone::Warning, text));
        }
        if self.view == View::Overview {
            return parts;
        }
        parts.push(HeaderPart::name(
            3,
            Tone::Text,
            turn.bot.as_deref().unwrap_or_default(),
        ));
        if turn.is_stale() {
            parts.push(HeaderPart::new(9, Tone::Warning, "stale reply"));
        }
        if turn.rebuilt {
            parts.push(HeaderPart::new(6, Tone::Dim, "rebuilt from log"));
        }
        parts
    }

    fn modes(&self) -> Vec<String> {
        let mut modes = Vec::new();
        if let Some(pinned) = &self.baselines.pinned {
            modes.push(format!("against {pinned}"));
        }
        if self.cursor.stays_in_thread {
            modes.push(format!("staying in {}", self.viewer.turn().thread));
        }
        if self.cursor.follows {
            modes.push("following".into());
        }
        modes
    }

    fn why_empty(&self) -> &'static str {
        if self.feed.awaits_first_turn() {
            "Waiting for the first call…"
        } else if self.current().is_none() {
            "No turn to show; o opens a trace."
        } else {
            "Nothing was sent."
        }
    }

    fn is_almost_ready(&self, _: &Jobs) -> bool {
        let total = self
            .feed
            .loading()
            .and_then(|progress| progress.bytes_total);
        total.is_some_and(|bytes| bytes < SMALL_TRACE_BYTES)
    }
}
