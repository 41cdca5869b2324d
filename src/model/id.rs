//! The ids of turns, sections and conversations.

use std::borrow::Borrow;
use std::fmt;
use std::num::NonZeroU32;
use std::ops::Deref;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Name;

/// A turn's place in its trace. It is shown and stored as a number counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TurnId(NonZeroU32);

impl TurnId {
    pub const FIRST: TurnId = TurnId(NonZeroU32::MIN);

    /// The turn at this index of [`Trace::turns`](super::Trace::turns).
    pub fn at(index: usize) -> TurnId {
        // Memory runs out long before four billion turns are loaded.
        TurnId(NonZeroU32::MIN.saturating_add(u32::try_from(index).unwrap_or(u32::MAX)))
    }

    /// The turn with a number that a person gave. There is no turn 0.
    pub fn numbered(number: usize) -> Option<TurnId> {
        NonZeroU32::new(u32::try_from(number).ok()?).map(TurnId)
    }

    pub fn index(self) -> usize {
        self.number() - 1
    }

    pub fn number(self) -> usize {
        self.0.get() as usize
    }

    pub fn next(self) -> TurnId {
        TurnId(self.0.saturating_add(1))
    }

    pub fn previous(self) -> Option<TurnId> {
        TurnId::numbered(self.index())
    }
}

impl Default for TurnId {
    fn default() -> TurnId {
        TurnId::FIRST
    }
}

impl fmt::Display for TurnId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl PartialEq<usize> for TurnId {
    fn eq(&self, number: &usize) -> bool {
        self.number() == *number
    }
}

/// Names a section within its turn, such as `messages/3/user`. A section keeps its id from one turn
/// of a conversation to the next.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SectionId(Name);

impl SectionId {
    pub const REPLY: &str = "reply";
    pub const FRAMING: &str = "framing";
    pub const REMAINDER: &str = "remainder";
    pub const UNRECORDED: &str = "unrecorded";

    pub fn is_in_reply(&self) -> bool {
        self.as_str().split('/').next() == Some(SectionId::REPLY)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<T: Into<Name>> From<T> for SectionId {
    fn from(id: T) -> SectionId {
        SectionId(id.into())
    }
}

impl Deref for SectionId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for SectionId {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for SectionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Names a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ThreadId {
    /// The id that the log gives it.
    Recorded(Name),
    /// The nth conversation that was found by its shared history. It is shown as `#n`.
    Inferred(u32),
}

impl ThreadId {
    pub fn is_recorded(&self) -> bool {
        matches!(self, ThreadId::Recorded(_))
    }

    pub fn is_inferred(&self) -> bool {
        !self.is_recorded()
    }
}

impl Default for ThreadId {
    fn default() -> ThreadId {
        ThreadId::Inferred(1)
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ThreadId::Recorded(name) => f.write_str(name),
            ThreadId::Inferred(number) => write!(f, "#{number}"),
        }
    }
}

impl Serialize for ThreadId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Hands out ids that are unique in their scope: `a`, `a#2`, `a#3`.
#[derive(Default)]
pub struct Ids(FxHashMap<SectionId, usize>);

impl Ids {
    pub fn unique(&mut self, wanted: &str) -> SectionId {
        let mut id = SectionId::from(wanted);
        while let Some(uses) = self.0.get_mut(wanted) {
            *uses += 1;
            id = format!("{wanted}#{uses}").into();
            if !self.0.contains_key(&id) {
                break;
            }
        }
        self.0.insert(id.clone(), 1);
        id
    }

    /// An id under `parent`. What has no name is called `text`.
    pub fn under(&mut self, parent: &str, name: &str) -> SectionId {
        self.unique(&[parent, if name.is_empty() { "text" } else { name }].join("/"))
    }

    pub fn is_taken(&self, id: &str) -> bool {
        self.0.contains_key(id)
    }

    pub fn give_back(&mut self, id: &str) {
        self.0.remove(id);
    }
}

impl FromIterator<SectionId> for Ids {
    fn from_iter<I: IntoIterator<Item = SectionId>>(taken: I) -> Ids {
        Ids(taken.into_iter().map(|id| (id, 1)).collect())
    }
}
