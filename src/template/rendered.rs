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

/// A variable or placeholder that stayed as it was written.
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
