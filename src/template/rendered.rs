//! A filled-in template.

use std::ops::Range;

use super::Syntax;
use crate::model::Trust;

#[derive(Debug, Clone, Default)]
pub struct Rendered {
    pub text: String,
    /// In the order of the text.
    pub spans: Vec<Span>,
    /// In the order of the text.
    pub unresolved: Vec<Unresolved>,
}

impl Rendered {
    /// Where an offset of the template, outside any variable, is in the output.
    pub(super) fn output_offset(&self, offset: usize) -> usize {
        let before = self.spans.partition_point(|span| span.source.end <= offset);
        match self.spans[..before].last() {
            Some(span) => span.range.end + (offset - span.source.end),
            None => offset,
        }
    }
}

/// The bytes that one variable put into the output.
#[derive(Debug, Clone)]
pub struct Span {
    /// In the output.
    pub range: Range<usize>,
    /// In the template.
    pub source: Range<usize>,
    pub name: String,
    pub trust: Option<Trust>,
}

/// A variable, placeholder or piece of logic that stayed as it was written.
#[derive(Debug, Clone)]
pub struct Unresolved {
    /// In the output.
    pub range: Range<usize>,
    /// In the template.
    pub source: Range<usize>,
    /// Such as `{custmer}`.
    pub written: String,
    pub syntax: Syntax,
    /// Such as `{customer}`.
    pub suggestion: Option<String>,
}
