//! Instructions that keep their words but are sent in another way: with other white space, in another
//! role, in other blocks or in another place.

use rustc_hash::FxHashMap;

use crate::analysis::Difference;
use crate::analysis::difference::changed_sentences;
use crate::model::{MessageAt, Trace, Turn, hash_of};

/// A layout is the application's own, so a run's first turns show it.
const MOST_TURNS: usize = 200;

/// How one turn sends its instructions.
struct Layout {
    /// The role of each block and, for one among the history, its place there.
    blocks: Vec<String>,
    texts: Vec<String>,
}

pub fn differences(old: &Trace, new: &Trace) -> Vec<Difference> {
    let mut earlier = FxHashMap::default();
    for turn in old.turns.iter().take(MOST_TURNS) {
        let layout = Layout::of(turn);
        earlier.entry(layout.key(turn)).or_insert(layout);
    }
    for turn in new.turns.iter().take(MOST_TURNS) {
        let after = Layout::of(turn);
        let Some(before) = earlier.remove(&after.key(turn)) else {
            continue;
        };
        let found = before.differences(&after);
        // What one turn shows, the others would only repeat.
        if !found.is_empty() {
            return found.into_iter().map(|it| it.in_turn(turn.id)).collect();
        }
    }
    Vec::new()
}

impl Layout {
    fn of(turn: &Turn) -> Layout {
        let prompt = &turn.prompt;
        let system = (0..).map(MessageAt::System).zip(&prompt.system);
        let history = (0..).map(MessageAt::History).zip(&prompt.messages);
        let messages = system.chain(history);
        let instructing = messages.filter(|(_, it)| it.role.instructs() && !it.lists_tools());
        let blocks = instructing.flat_map(|(at, message)| {
            let name = match at {
                MessageAt::History(index) => format!("{} as message {}", message.role, index + 1),
                _ => message.role.to_string(),
            };
            let texts = message.blocks().map(|block| {
                block
                    .iter()
                    .map(|part| part.text.peek())
                    .collect::<String>()
            });
            texts.map(move |text| (name.clone(), text))
        });
        let (blocks, texts) = blocks.unzip();
        Layout { blocks, texts }
    }

    /// Equal for turns at the same point of a conversation with the same words. Figures are left out,
    /// since clocks are made of them.
    fn key(&self, turn: &Turn) -> u64 {
        let words = self
            .texts
            .concat()
            .replace(|c: char| c.is_whitespace() || c.is_numeric(), "");
        let spoken = turn
            .prompt
            .messages
            .iter()
            .filter(|it| !it.role.instructs());
        hash_of((words, spoken.count()))
    }

    fn differences(&self, new: &Layout) -> Vec<Difference> {
        if self.blocks != new.blocks {
            let [before, after] = [self, new].map(|layout| layout.blocks.join(", "));
            return vec![Difference::new("system", Some(&before), Some(&after)).at_path("layout")];
        }
        let mut found = Vec::new();
        for (old, new) in self.texts.iter().zip(&new.texts) {
            for [before, after] in changed_sentences(old, new) {
                let [before, after] = [&old[before], &new[after]];
                if before.replace(char::is_whitespace, "") == after.replace(char::is_whitespace, "")
                {
                    found.push(Difference::in_text("system", before, after).at_path("spacing"));
                }
            }
        }
        found
    }
}
