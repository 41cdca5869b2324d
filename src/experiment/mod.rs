//! Sends recorded turns to a model again, to see what it does.
//!
//! 1. `request` makes a body that is safe to send, and `destination` says where it and its key go.
//! 2. `sender` gets replies, from its store or else through `call`, within the user's limits.
//! 3. [`Ask`] compares the replies before and after a change, and [`Blame`] searches for the text
//!    that causes a behaviour. Both give a [`Quote`] before they send anything.

mod ask;
mod blame;
mod call;
mod change;
mod destination;
mod evidence;
mod left_out;
mod proposal;
mod quote;
mod replace;
mod request;
mod sender;

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::config::{Folders, Server};
use crate::model::PartAt;
use crate::provider::Edit;
use crate::tokens::Models;
pub use ask::{Ask, Question};
pub use blame::{Blame, Candidates, search};
pub use change::{Change, Changed};
pub use destination::Destination;
pub use proposal::proposed_filter;
pub use quote::Quote;
pub use request::Request;
pub use sender::{Progress, Watcher, order_in_round};

pub const USUAL_MAX_CALLS: usize = 200;
pub const USUAL_CONCURRENCY: usize = 4;
pub const USUAL_SAMPLES: usize = 10;
/// Stands for text that is all taken out, where an API wants some.
const GONE: &str = "…";

/// Sets one description of a definition. Some APIs refuse an empty one.
fn described(definition: PartAt, pointer: Option<String>, text: &str) -> Edit {
    let text = Some(text.trim()).filter(|text| !text.is_empty());
    Edit::Describe {
        tool: definition,
        pointer,
        text: text.unwrap_or(GONE).into(),
    }
}

/// What the user chose. Nothing in it comes from a trace.
#[derive(Clone)]
pub struct Setup {
    pub folders: Folders,
    pub models: Arc<Models>,
    /// The settings' addresses, by provider.
    pub servers: BTreeMap<String, Server>,
    /// The address for every provider, from the command line.
    pub server: Option<Server>,
    /// The model to call in place of the recorded one, from the command line.
    pub model: Option<String>,
    /// Reads an environment variable.
    pub variable: fn(&str) -> Option<String>,
    pub max_calls: usize,
    pub concurrency: usize,
    /// Stored replies are replaced, not used.
    pub is_fresh: bool,
}

impl Setup {
    pub fn new(
        folders: Folders,
        models: Arc<Models>,
        servers: BTreeMap<String, Server>,
        variable: fn(&str) -> Option<String>,
    ) -> Setup {
        Setup {
            folders,
            models,
            servers,
            server: None,
            model: None,
            variable,
            max_calls: USUAL_MAX_CALLS,
            concurrency: USUAL_CONCURRENCY,
            is_fresh: false,
        }
    }
}
