//! What every source of prompts becomes: turns, each a tree of sections.

pub mod calls;
mod delegation;
mod exchange;
mod fact;
mod id;
pub mod joined;
mod json;
mod kind;
mod local_date;
mod model_name;
mod prompt;
mod recorded;
pub mod rewrite;
mod schema;
mod section;
mod sequence;
mod source;
mod source_map;
mod text;
mod time;
mod trace;
mod turn;
mod words;

pub use delegation::{Delegation, StartingCall};
pub use exchange::{Exchange, KeptMatch, KeptValue, RecordedIds, Rerun, SentTo, Served};
pub use fact::{Area, Basis, Fact, Layer, Lifetime, Role, Status, Trust};
pub use id::{Ids, SectionId, ThreadId, TurnId};
pub use json::{Json, holds_text, json_fault, json_tokens, parse_json, pretty_json, strings};
pub use kind::SectionKind;
pub use local_date::DateOrder;
pub use model_name::Kinship;
pub use prompt::{
    CallLink, Effect, Extra, Form, Injected, Media, Message, MessageAt, MessageCost, Part, PartAt,
    Position, Prompt, Retrieval, Tool, Unread,
};
pub use recorded::{
    FORMAT_VERSION, JinjaUse, RecordedSection, TemplateUse, Values, Variable, Written,
};
pub use schema::SchemaPlace;
pub use section::{Details, Pasted, Section, walk};
pub use sequence::Sequence;
pub use source::{Source, Traced};
pub use source_map::{
    Branch, Conditions, Dating, Description, Encoding, Hole, Match, MatchedText, RecoveredUse,
    SourceFile, SourceMap, Step,
};
pub use text::{Name, Store, Text};
pub use time::Time;
pub use trace::{Problem, Trace};
pub use turn::{Ending, Gaps, HistoryCost, Place, Reply, Tally, Turn, Usage};
pub(crate) use words::words;

pub use crate::memo::hash_of;
