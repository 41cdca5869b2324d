//! Why an edit cannot be replayed.

use std::fmt;

use crate::model::{SectionId, Source, SourceFile};

/// An edit whose effect only the application itself could tell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// The row that it concerns, if it is known to concern one.
    pub section: Option<SectionId>,
    /// Where the edit is, if it is in a file of the sources.
    pub place: Option<Source>,
    pub why: Why,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Why {
    // The file.
    FileGone,
    FileNew,
    Forgotten,
    Data,
    Code,
    OtherLanguage,
    Encoding,
    LineEndings,
    NotInWorkspace,
    /// A sentence on something other than a template that the workspace has changed.
    Outdated(String),
    // The template.
    Reworked,
    BrokenTag,
    Logic,
    JinjaFails(String),
    NewValue(String),
    UntypedValue(String),
    Positional,
    Braces,
    UnknownEngine(String),
    // What the turn recorded.
    UnclearValue,
    UnclearBranch,
    WhiteSpace,
    OtherBytes,
    NoText,
    PartlySent,
    ChangedSince,
    MayBeSent,
    Tied,
    Unmatched,
    Unseen,
    Escaped,
    Prefixed,
    Sorted,
    Overlap,
    Emptied,
}

impl Why {
    pub fn at(self, file: &SourceFile, line: impl Into<Option<u32>>) -> Refusal {
        let line = line.into().map(|line| line as usize);
        Refusal {
            section: None,
            place: Some(Source::file(file.label.clone(), line)),
            why: self,
        }
    }

    pub fn of(self, section: Option<&SectionId>) -> Refusal {
        Refusal {
            section: section.cloned(),
            place: None,
            why: self,
        }
    }
}

impl Refusal {
    /// The place and the cause, without the section.
    pub fn reason(&self) -> String {
        match &self.place {
            Some(place) => format!("{place}: {}", self.why),
            None => self.why.to_string(),
        }
    }
}

impl fmt::Display for Refusal {
    /// Begins with the edit's place or, where it has none, with the section.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let (Some(section), None) = (&self.section, &self.place) {
            write!(f, "{section}: ")?;
        }
        f.write_str(&self.reason())
    }
}

impl fmt::Display for Why {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Why::FileGone => "the file was removed or renamed, or cannot be read",
            Why::FileNew => "the file is new, and the application may read it",
            Why::Forgotten => "the file was written after the call, and neither git nor a recording has its earlier text; record again",
            Why::Data => "the file changed, and the application may read values from it",
            Why::Code => "code, a key, a list or a setting changed, and replay runs no code",
            Why::OtherLanguage => "literals in this language are matched, but not replayed",
            Why::Encoding => "the file's encoding or byte order mark changed, which the application may send",
            Why::LineEndings => "line endings changed between LF and CRLF, which the application may or may not convert",
            Why::NotInWorkspace => "this workspace does not have its key or its bot, or cannot read its file",
            Why::Outdated(sentence) => sentence,
            Why::Reworked => "the code cuts this text or folds its white space before it is sent, and replay runs no code",
            Why::BrokenTag => "a tag is not closed, or closes nothing",
            Why::Logic => "the template's logic changed, and replay runs no code",
            Why::JinjaFails(error) => return write!(f, "today's Jinja template fails: {error}"),
            Why::NewValue(name) => {
                return write!(f, "`{name}` is new here, and the turn recorded no value for it");
            }
            Why::UntypedValue(name) => {
                return write!(f, "today's Jinja template reads `{name}`, which the turn did not record with its type");
            }
            Why::Positional => "holes that are filled by position were moved, added or removed",
            Why::Braces => "a brace, percent sign or dollar sign changed, which the code may read as a hole or an escape",
            Why::UnknownEngine(hole) => {
                return write!(f, "nothing shows what fills `{hole}`, and a plain `replace` may miss one that is repeated or spelled otherwise");
            }
            Why::UnclearValue => "the recorded text does not show where the value next to this edit begins or ends",
            Why::UnclearBranch => "the recorded text does not show how often this branch, loop or macro was used",
            Why::WhiteSpace => "white space changed that the application may or may not trim",
            Why::OtherBytes => "the text from before the edit does not give the recorded bytes",
            Why::NoText => "the template's text was not recorded, and today's does not reproduce the recorded text",
            Why::PartlySent => "only some sentences of this text were sent",
            Why::ChangedSince => "the file was written after the call, and no known text of it fits whole; record again, or name the log's revision with --base",
            Why::MayBeSent => "the recorded text next to this addition has no source, and may be an uncommitted form of it; record again, or name the log's revision with --base",
            Why::Tied => "the same text is in another place too, and the run does not show which was used",
            Why::Unmatched => "this text is also in a part of the request that was not matched to it",
            Why::Unseen => "this template may have been used and given no text, so the request does not show where it goes",
            Why::Escaped => "this text passes through code or another template, which may escape or indent what was added",
            Why::Prefixed => "this text was sent after an indent or a mark, which a new line may or may not get too",
            Why::Sorted => "the items of this list were sent in sorted order, which the edit changes",
            Why::Overlap => "this edit and another one change the same text",
            Why::Emptied => "nothing is left of the message, and the application may or may not send it",
        })
    }
}
