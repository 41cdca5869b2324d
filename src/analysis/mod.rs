//! Answers about a run. Each is a plain function of a trace, so it can run on any thread.

mod cache;
pub mod checks;
mod costs;
mod credentials;
mod escapes;
mod history;
mod message;
mod prose;
pub mod redact;
mod search;
mod trust;
mod word_diff;

pub use cache::CacheBreak;
pub use costs::{Costs, SectionCost};
pub use history::{Event, History, Marks, Step};
pub use search::{Answer, Excerpt, Found, Hit, Query, search};
pub use trust::trace_trust;
pub use word_diff::{Edit, Run, word_diff};
