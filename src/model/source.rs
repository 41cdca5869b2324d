//! Where a section's text came from.

use std::fmt;
use std::num::NonZeroU32;
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Name, Role, TurnId};

/// Where a section's text came from. `Display` gives the words that the trace format and the
/// commands' JSON use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub enum Source {
    #[default]
    NotRecorded,
    /// A file, or whatever else a recorder named, such as `ticket 481`.
    Named {
        name: Name,
        line: Option<NonZeroU32>,
    },
    /// What this expression of a matched template gave.
    Value(Name),
    /// Whoever speaks in a message, with the name that the message gives them.
    Speaker { role: Role, name: Option<Name> },
    /// One of several blocks of the system prompt, counted from 1.
    Block { role: Role, number: u32 },
    /// The output of a tool, whose name a log may have lost.
    Tool(Option<Name>),
    /// The output of several tools.
    Tools,
    /// The request's list of tool definitions.
    ToolList,
    /// The request as a whole.
    Request,
    /// Text of the request that no recorded section claims.
    Unattributed,
    /// Text that had arrived in an earlier message.
    Traced(Arc<Traced>),
}

/// The message in which a pasted text first arrived.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Traced {
    pub origin: Source,
    pub turn: TurnId,
    /// Less than half of the section came from there.
    pub is_partial: bool,
}

impl Source {
    pub fn file(path: impl Into<Name>, line: Option<usize>) -> Source {
        Source::Named {
            name: path.into(),
            line: line.and_then(|line| NonZeroU32::new(line.try_into().ok()?)),
        }
    }

    /// The name that was recorded or matched, without its line. It need not be a file that exists.
    pub fn path(&self) -> Option<&str> {
        match self {
            Source::Named { name, .. } => Some(name),
            _ => None,
        }
    }

    /// Counted from 1.
    pub fn line(&self) -> Option<usize> {
        match self {
            Source::Named { line, .. } => line.map(|line| line.get() as usize),
            _ => None,
        }
    }

    /// Whether it is the whole of the file at `path`, and not one line of it.
    pub fn is_file(&self, path: &str) -> bool {
        self.path() == Some(path) && self.line().is_none()
    }
}

/// Reads a source as a recorder wrote it: any name, which may end in `:` and a line.
impl From<&str> for Source {
    fn from(written: &str) -> Source {
        if let Some((name, digits)) = written.rsplit_once(':')
            && let Ok(line) = digits.parse::<NonZeroU32>()
            && line.to_string() == digits
        {
            return Source::Named {
                name: name.into(),
                line: Some(line),
            };
        }
        Source::Named {
            name: written.into(),
            line: None,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Source::NotRecorded => f.write_str("not recorded"),
            Source::Named { name, line: None } => f.write_str(name),
            Source::Named {
                name,
                line: Some(line),
            } => write!(f, "{name}:{line}"),
            Source::Value(expression) => write!(f, "value of {expression}"),
            Source::Speaker { role, name } => {
                f.write_str(match role {
                    Role::System => "system prompt",
                    Role::Developer => "developer message",
                    Role::Assistant => "model",
                    Role::User | Role::Tool => role.as_str(),
                })?;
                match name {
                    Some(name) => write!(f, " ({name})"),
                    None => Ok(()),
                }
            }
            Source::Block { role, number } => write!(f, "{role} block {number}"),
            Source::Tool(None) => f.write_str("tool"),
            Source::Tool(Some(name)) => write!(f, "tool {name}"),
            Source::Tools => f.write_str("tools"),
            Source::ToolList => f.write_str("tool list"),
            Source::Request => f.write_str("request"),
            Source::Unattributed => f.write_str("unattributed"),
            Source::Traced(traced) => {
                let share = if traced.is_partial { "in part " } else { "" };
                write!(f, "{share}{}, turn {}", traced.origin, traced.turn)
            }
        }
    }
}

impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_line_is_told_from_the_path() {
        assert_eq!(Source::from("a:b.md:12"), Source::file("a:b.md", Some(12)));
        assert_eq!(Source::from("at 09:05").line(), None);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_recorded_source_is_shown_as_it_was_written(written in "[a:+0-9 ]{0,14}") {
            prop_assert_eq!(Source::from(&*written).to_string(), written);
        }
    }
}
