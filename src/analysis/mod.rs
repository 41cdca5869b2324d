//! Answers about a run. Each is a plain function of a trace, so it can run on any thread.

mod ages;
mod behaviour;
mod cache;
mod compare;
mod conduct;
mod costs;
mod delta;
mod difference;
mod files;
mod history;
mod pairing;
mod prompts;
mod search;
mod succession;
mod threads;

pub use ages::Ages;
pub use behaviour::{
    answer_parts, asked, calls, has_tool_error, is_from_person, is_speech, is_tool_error, said,
    spoken,
};
pub use cache::{CacheBreak, Uncached, cached_from};
pub use compare::RunComparison;
pub use conduct::{Conduct, by_conversation, conversations, conversations_named};
pub use costs::{Compaction, CostDetail, Costs};
pub use delta::{Change, Delta, LeafChange, SettingChange};
pub use difference::Difference;
pub use history::{Marks, Milestone, SectionEvent, SectionHistory};
pub use pairing::{Arrival, Moments, Pair, Pairing, Written};
pub use prompts::{InstructionReader, Oddity, Prompt, Prompts, Slot, SlotKind, Value, Whereabouts};
pub use search::{Answer, Excerpt, Found, Hit, Query, search, search_until};
pub use succession::{Course, Echo, Succession};
pub use threads::{Thread, Threads};
