//! What a filter is about. Whatever it selects by is no news about the turns that it selects.

use super::Filter;
use super::term::Test;

/// One thing about a call.
#[derive(Debug, Clone, Copy)]
pub enum Topic<'a> {
    /// Text of the prompt, and the id of the section that holds it.
    Text {
        text: &'a str,
        section: &'a str,
    },
    /// That a tool is offered, or what it returned.
    Tool(&'a str),
    ToolError,
    Model,
    Agent,
    /// A setting or metadata, by its path with dots.
    Field(&'a str),
    Finding(&'a str),
    Length,
    Time,
}

impl Filter {
    pub fn is_about(&self, topic: Topic) -> bool {
        self.terms.iter().any(|term| match (&term.test, topic) {
            (Test::Sent(pattern) | Test::System(pattern), Topic::Text { text, .. }) => {
                pattern.is_in(text)
            }
            (Test::Section(id) | Test::Whole(id), Topic::Text { section, .. }) => {
                format!("{section}/").starts_with(&format!("{id}/"))
            }
            (Test::Calls { tool, .. } | Test::Offers(tool), Topic::Tool(name)) => tool.fits(name),
            (Test::Metadata { key, .. }, Topic::Field(path)) => {
                format!(".{path}").ends_with(&format!(".{key}"))
            }
            (Test::Finding(check), Topic::Finding(name)) => check.is_none_or(|it| it == name),
            (Test::Failed, Topic::Finding("failed-call"))
            | (Test::ToolError, Topic::ToolError)
            | (Test::Model(_), Topic::Model)
            | (Test::Agent(_), Topic::Agent)
            | (Test::Tokens(_), Topic::Length)
            | (Test::After(_) | Test::Before(_) | Test::Turns(_), Topic::Time) => true,
            _ => false,
        })
    }
}
