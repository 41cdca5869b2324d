//! The conversations, and under the current one its turns.

use super::Feed;
use super::turn_list::{gist, topic};
use crate::model::{Turn, TurnId};
use crate::text::{counted, marked_count, pad};
use crate::transcript::{preview, since_the_model_spoke};

use crate::ui::side_list::{SideList, SideRow};
use crate::ui::theme::Tone;
use crate::ui::timeline::{Badge, Timeline};
use crate::ui::widgets::shorten_name;

const SIGNS: usize = 3;
/// A change is highlighted only if it is more than this many tokens.
const FEWEST_LARGE: i64 = 2000;
const LONGEST_ID: usize = 16;

enum ConversationOrTurn {
    /// By its rank among the conversations, where subagents follow their parents.
    Conversation(usize),
    Turn(TurnId),
}

pub(super) struct TurnSideList<'a> {
    pub feed: &'a Feed,
    pub timeline: &'a Timeline,
    pub current: &'a Turn,
}

impl TurnSideList<'_> {
    /// The turn that a row leads to.
    pub fn turn_at(&self, index: usize) -> TurnId {
        match self.listed(index) {
            ConversationOrTurn::Conversation(rank) => {
                let threads = self.feed.threads();
                threads.list[threads.at_rank(rank).0].turns[0]
            }
            ConversationOrTurn::Turn(id) => id,
        }
    }

    /// A run of one conversation lists only its turns.
    fn conversations_listed(&self) -> usize {
        match self.feed.threads().list.len() {
            1 => 0,
            count => count,
        }
    }

    /// The index of the row of the current conversation's first turn.
    fn first_turn_row(&self) -> usize {
        let threads = self.feed.threads();
        let rank = threads
            .place(&self.current.thread)
            .map(|it| threads.rank(it));
        rank.map_or(0, |rank| (rank + 1).min(self.conversations_listed()))
    }

    fn listed(&self, index: usize) -> ConversationOrTurn {
        let turns = self.timeline.conversation();
        let Some(place) = index.checked_sub(self.first_turn_row()) else {
            return ConversationOrTurn::Conversation(index);
        };
        match turns.get(place) {
            Some(id) => ConversationOrTurn::Turn(*id),
            None => ConversationOrTurn::Conversation(index - turns.len()),
        }
    }

    fn conversation_row(&self, rank: usize) -> SideRow {
        let (place, depth) = self.feed.threads().at_rank(rank);
        let thread = &self.feed.threads().list[place];
        let arrow = if thread.id == self.current.thread {
            '▾'
        } else {
            '▸'
        };
        let mut words = vec![(
            format!(
                "{}{arrow} {} ",
                thread.indent(depth),
                shorten_name(&thread.id.to_string(), LONGEST_ID)
            ),
            Tone::Title,
        )];
        words.extend(
            thread
                .parent
                .map(|(_, turn)| (format!("from {turn} "), Tone::Dim)),
        );
        for (count, badge) in [
            (thread.errors, Badge::Failure),
            (thread.tool_errors, Badge::ToolError),
        ] {
            if count > 0 {
                let (sign, tone) = badge.look();
                words.push((format!("{sign} "), tone));
            }
        }
        words.push((topic(self.feed.trace(), thread), Tone::Dim));
        SideRow {
            words,
            figure: (counted(thread.turns.len(), "turn"), Tone::Dim),
        }
    }

    /// Its figure is how much the prompt grew, which shows at a glance what filled the context.
    fn turn_row(&self, id: TurnId) -> SideRow {
        let trace = self.feed.trace();
        let turn = &trace.turns[id.index()];
        let digits = self.feed.turn_count().to_string().len() + 1;
        let mut words = vec![(format!("{id:>digits$} "), Tone::Dim)];
        let badges = self.timeline.badges(id);
        let looks = badges.iter().take(SIGNS).map(|badge| badge.look());
        words.extend(looks.map(|(sign, tone)| (sign.to_owned(), tone)));
        words.push((pad("", SIGNS.saturating_sub(badges.len())), Tone::Text));
        let before = trace.predecessor(turn);
        let growth = turn.tokens() - before.map_or(0, |before| before.tokens());
        let is_large =
            before.is_some_and(|before| growth.abs() > (before.tokens() / 4).max(FEWEST_LARGE));
        let cause = if is_large && growth > 0 {
            before.and_then(|before| largest_result(before, turn))
        } else {
            None
        };
        if !self.feed.threads().started_in(id).is_empty() {
            words.push(("↳ ".to_owned(), Tone::Title));
        }
        words.push(cause.map_or_else(|| gist(turn), |cause| (cause, Tone::Warning)));
        let sign = if growth < 0 { "-" } else { "" };
        let figure = format!("{sign}{}", marked_count(growth.abs(), turn.is_estimated()));
        SideRow {
            words,
            figure: (figure, if is_large { Tone::Warning } else { Tone::Dim }),
        }
    }
}

/// If the largest new section is a tool's result, describes the call that it answers.
fn largest_result(before: &Turn, turn: &Turn) -> Option<String> {
    let result = since_the_model_spoke(turn).max_by_key(|leaf| leaf.tokens())?;
    let call = result.answered_call()?;
    let words = format!("{} {}", call.tool_name()?, preview(&call));
    let calls = before.reply_leaves().filter(|leaf| leaf.is_tool_call());
    Some(match calls.count() {
        0 | 1 => format!("← {words}"),
        count => format!("← {count} results; largest: {words}"),
    })
}

impl SideList for TurnSideList<'_> {
    fn title(&self) -> &'static str {
        if self.conversations_listed() == 0 {
            "Turns, and the tokens that each adds"
        } else {
            "Conversations, and the tokens that each turn adds"
        }
    }

    fn count(&self) -> usize {
        self.conversations_listed() + self.timeline.conversation().len()
    }

    fn selected(&self) -> usize {
        let place = self.timeline.conversation().binary_search(&self.current.id);
        self.first_turn_row() + place.unwrap_or(0)
    }

    fn row(&self, index: usize) -> SideRow {
        match self.listed(index) {
            ConversationOrTurn::Conversation(rank) => self.conversation_row(rank),
            ConversationOrTurn::Turn(id) => self.turn_row(id),
        }
    }

    fn is_heading(&self, index: usize) -> bool {
        index + 1 == self.first_turn_row()
    }
}
