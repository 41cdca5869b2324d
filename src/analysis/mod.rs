//! Answers about a run. Each is a plain function of a trace, so it can run on any thread.

mod ages;
mod behaviour;
mod cache;
mod compare;
mod conduct;
mod costs;
mod delta;
mod history;
mod prompts;
mod search;
mod threads;
mod word_diff;

pub use ages::Ages;
pub use behaviour::{asked, calls, has_tool_error, is_tool_error, said};
pub use cache::{CacheBreak, Uncached};
pub use compare::{Difference, Measure, RunComparison, Shift};
pub use conduct::{Conduct, conversations, conversations_named};
pub use costs::{Costs, SectionCost};
pub use delta::{Change, Delta, PrefixBreak, SettingChange};
pub use history::{Event, History, Marks, Step};
pub use prompts::{
    MOST_PROMPTS, Oddity, Prompt, Prompts, Shape, Slot, SlotKind, Value, Whereabouts,
};
pub use search::{Answer, Excerpt, Found, Hit, Query, search, search_until};
pub use threads::{Thread, Threads};
pub use word_diff::{Edit, Run, word_diff};
