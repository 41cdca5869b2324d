//! Why an edit cannot be replayed.

use std::fmt;

use crate::model::{Dating, Source, SourceFile};

/// An edit whose effect only the application itself could tell.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Refusal {
    /// Where the edit is.
    pub place: Source,
    pub why: Why,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Why {
    FileGone,
    Code,
    OtherLanguage,
    BrokenTag,
    Logic,
    NewValue(String),
    Positional,
    Braces,
    UnknownEngine(String),
    UnclearValue,
    UnclearBranch,
    UnclearList,
    WhiteSpace,
    LineEndings,
    OtherBytes,
    PartlySent(Dating),
    Uncommitted,
    Tied,
    Unmatched,
    Escaped,
    Prefixed,
    Overlap,
    Emptied,
}

impl Why {
    pub fn at(self, file: &SourceFile, line: u32) -> Refusal {
        Refusal {
            place: Source::file(file.label.clone(), Some(line as usize)),
            why: self,
        }
    }
}

/// What to do where a text matches only in part. `None` if no other text of its file can be at fault.
pub fn advice(dating: Dating) -> Option<&'static str> {
    match dating {
        Dating::Certain | Dating::Named => None,
        Dating::Assumed {
            is_after_call: true,
        }
        | Dating::Later {
            is_uncommitted: false,
        } => Some("if it has been edited since, name the log's revision with --base"),
        Dating::Assumed {
            is_after_call: false,
        }
        | Dating::Later {
            is_uncommitted: true,
        } => Some(
            "if the call was made with uncommitted changes, that text is lost: commit before you record, or edit with `e`",
        ),
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: ", self.place)?;
        f.write_str(match &self.why {
            Why::NewValue(expression) => {
                return write!(f, "`{expression}` is new here, and the turn recorded no value for it");
            }
            Why::UnknownEngine(hole) => {
                return write!(f, "nothing shows what fills `{hole}`, and a plain `replace` may miss one that is repeated or spelled otherwise");
            }
            Why::FileGone => "the file was removed or renamed, or cannot be read",
            Why::Code => "code, a key or a setting changed, and replay runs no code",
            Why::OtherLanguage => "literals in this language are matched, but not replayed",
            Why::BrokenTag => "a tag is not closed, or closes nothing",
            Why::Logic => "the template's logic changed, and replay runs no code",
            Why::Positional => "holes that are filled by position were moved, added or removed",
            Why::Braces => "a brace, percent sign or dollar sign changed, which the code may read as a hole or an escape",
            Why::UnclearValue => "the recorded text does not show where the value next to this edit begins or ends",
            Why::UnclearBranch => "the recorded text does not show how often this branch, loop or macro was used",
            Why::UnclearList => "a list gained or lost an item, and the recorded text does not show all its items in order with one separator",
            Why::WhiteSpace => "white space changed that the application may or may not trim",
            Why::LineEndings => "the text was sent with CRLF, and some lines of its file now end in LF",
            Why::OtherBytes => "the text from before the edit does not give the recorded bytes",
            Why::PartlySent(dating) => {
                f.write_str("only some sentences of this text were sent")?;
                return advice(*dating).map_or(Ok(()), |advice| write!(f, "; {advice}"));
            }
            Why::Uncommitted => "the recorded text next to this edit has no source, and may be an uncommitted form of it; commit before you record and replay with --base, or edit with `e`",
            Why::Tied => "the same text is in another place too, and the run does not show which was used",
            Why::Unmatched => "this text is also in a part of the turn that was not matched to it",
            Why::Escaped => "this text passes through another template, which may escape or indent what was added",
            Why::Prefixed => "this text was sent after an indent or a mark, which a new line may or may not get too",
            Why::Overlap => "this edit and another one change the same text",
            Why::Emptied => "nothing is left of the message, and the application may or may not send it",
        })
    }
}
