//! What every source of prompts becomes: turns, each a tree of sections.

mod delta;
mod fact;
mod json;
mod prompt;
mod recorded;
mod section;
mod text;
mod trace;
mod turn;

pub use delta::{Change, Delta, PrefixBreak, SettingChange};
pub use fact::{Basis, Fact, Layer, Lifetime, Role, Status, Trust};
pub use json::{Json, json_fault, parse_json, pretty_json};
pub use prompt::{CallLink, Form, Injected, Media, Message, MessageCost, Part, Prompt, Tool};
pub use recorded::{FORMAT_VERSION, RecordedSection, TemplateUse, Values, Variable};
pub use section::{Details, Section, Tokens, walk};
pub use text::{Name, Store, Text, hash_of};
pub use trace::{Ages, Problem, Trace};
pub use turn::{Gaps, Place, Reply, Tally, Turn, Usage};
