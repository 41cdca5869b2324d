//! Which bytes of a leaf came from which line of the user's files.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::{Name, Section, Source, TemplateUse, Text, Values, Written};
use crate::limits::TEMPLATE_BYTES;
use crate::text::read_text;

/// A longer value was written somewhere else, so the line of its hole would mislead.
const LONGEST_INLINE_VALUE: usize = 60;

#[derive(Debug, Clone)]
pub enum SourceMap {
    /// The leaf is the piece of `whole` that begins at `start`.
    Text {
        whole: Arc<MatchedText>,
        start: usize,
    },
    /// The leaf defines a tool, or is the output schema.
    Tool(Vec<Description>),
}

/// The description of a tool, or of one of its parameters.
#[derive(Debug, Clone)]
pub struct Description {
    /// From the tool's schema to the parameter, as in `/properties/city`. `None` for the tool's own.
    pub pointer: Option<String>,
    /// Where the leaf's JSON spells it, between its quotes.
    pub spelled: Option<Range<usize>>,
    pub matched: Arc<MatchedText>,
}

/// A text, and the templates that were found in it. One may lie in a hole of another.
#[derive(Debug, Default)]
pub struct MatchedText {
    pub text: Text,
    pub matches: Vec<Arc<Match>>,
    /// Each of these lists fits the same bytes equally well, so none of it is a source.
    pub ties: Vec<Vec<Arc<Match>>>,
}

/// One use of a template: a whole file, a value of YAML or JSON, or a string literal.
#[derive(Debug, Clone)]
pub struct Match {
    pub file: Arc<SourceFile>,
    /// Which of the file's templates it is, counted from 0.
    pub template: usize,
    /// Such as `system.j2` or `prompts.REFUNDS`.
    pub name: Name,
    pub range: Range<usize>,
    /// The fixed texts in the order that they were written. A loop's body is here once for each
    /// round.
    pub steps: Vec<Step>,
    /// In the order of the text.
    pub holes: Vec<Hole>,
    pub conditions: Arc<Conditions>,
    /// False if only some sentences of the template were found.
    pub is_whole: bool,
    pub dating: Dating,
    /// Its file is code, or some code has the file's name.
    pub is_named_by_code: bool,
    /// Set for a template of a workspace, which is edited and replayed as if the trace had recorded it.
    pub in_workspace: Option<Arc<RecoveredUse>>,
}

/// What a template's branches and loops, and the code around it, say about its text.
#[derive(Debug, Default)]
pub struct Conditions {
    /// For each fixed text, the conditions and loops around it, as they are written.
    pub reasons: Vec<Option<Name>>,
    /// Those that a sent text can show to have been left out.
    pub branches: Vec<Branch>,
}

/// Text that a template sends only under a condition.
#[derive(Debug)]
pub struct Branch {
    /// Which of the template's fixed texts it has.
    pub texts: Range<usize>,
    /// The conditions and loops around it, the outermost first, each with the fixed texts it holds.
    pub arms: Vec<(Name, Range<usize>)>,
    /// With its holes as they are written.
    pub text: Text,
    pub steps: Vec<Step>,
    /// The place of each in the text, its expression and its line.
    pub holes: Vec<(Range<usize>, Name, u32)>,
}

#[derive(Debug)]
pub struct RecoveredUse {
    pub template: TemplateUse,
    /// The other values that its variables could have had.
    pub other_readings: Vec<Values>,
}

/// How far the text that was matched is known to be what its file held when the call was made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dating {
    /// The recording kept it, the user named its revision, or the times of the file's saves show it.
    Known,
    /// It is from a commit or the undo history, but the file may have had other changes.
    Guessed,
    /// It is today's text, and the file was written after the call.
    Newer,
}

/// A file as it was when it was matched.
#[derive(Debug, Clone, PartialEq)]
pub struct SourceFile {
    /// Its path as a [`Source`] gives it.
    pub label: Name,
    /// The folder of sources that holds it. `None` for a workspace's skill and a library's file.
    pub root: Option<Arc<Path>>,
    /// Below the root, with `/` between its parts.
    pub path: String,
    /// With `\n` for every line ending.
    pub text: Text,
    pub encoding: Encoding,
}

/// What a file's bytes have that its text does not show.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Encoding {
    pub byte_order_mark: &'static [u8],
    pub has_crlf: bool,
    /// Some line ends in `\n` alone.
    pub has_lf: bool,
}

impl Encoding {
    /// `text` is what the `bytes` decode to.
    pub fn of(bytes: &[u8], text: &str) -> Encoding {
        let marks: [&[u8]; 3] = [b"\xEF\xBB\xBF", b"\xFF\xFE", b"\xFE\xFF"];
        let mark = marks.into_iter().find(|mark| bytes.starts_with(mark));
        let crlf = text.matches("\r\n").count();
        Encoding {
            byte_order_mark: mark.unwrap_or_default(),
            has_crlf: crlf > 0,
            has_lf: text.matches('\n').count() > crlf,
        }
    }
}

impl SourceFile {
    /// The same file with other bytes. `None` if they are not text.
    pub fn with_bytes(&self, bytes: &[u8]) -> Option<SourceFile> {
        let text = read_text(bytes, Path::new(&self.path)).ok()?;
        Some(SourceFile {
            encoding: Encoding::of(bytes, &text),
            text: text.replace("\r\n", "\n").into(),
            ..self.clone()
        })
    }

    /// Its absolute path.
    pub fn place(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(&self.path))
    }

    /// The same file as it is on disk. `None` if it has gone, or is no longer a text file.
    pub fn on_disk(&self) -> Option<SourceFile> {
        let place = self.place()?;
        let found = place.symlink_metadata().ok()?;
        if !found.is_file() || found.len() > TEMPLATE_BYTES as u64 {
            return None;
        }
        self.with_bytes(&std::fs::read(place).ok()?)
    }

    /// When it was last written.
    pub fn modified(&self) -> Option<SystemTime> {
        self.place()?.metadata().ok()?.modified().ok()
    }
}

/// One stretch of a template's fixed text, where it was sent.
#[derive(Debug, Clone)]
pub struct Step {
    /// Which of the template's fixed texts it is.
    pub fixed: usize,
    /// Without white space at either end, so it is empty for a blank text.
    pub range: Range<usize>,
    /// For each line of the file: how many bytes other than white space come before it in this
    /// step, and its number.
    pub lines: Arc<[(u32, u32)]>,
}

/// What a template's expression gave on this turn.
#[derive(Debug, Clone, Default)]
pub struct Hole {
    /// Empty if it rendered to nothing.
    pub range: Range<usize>,
    /// Without its braces, as in `limits[customer.country]`.
    pub expression: Name,
    pub value: Text,
    /// The line that holds the expression.
    pub source: Source,
    /// It brings in another template, and not a value.
    pub is_include: bool,
    /// The code joins the value to the text as it is.
    pub is_joined: bool,
    /// The conditions and loops around the expression.
    pub reason: Option<Name>,
}

impl Hole {
    /// Whether the value is short enough to read as part of its template's line.
    pub fn is_inline(&self) -> bool {
        self.range.len() <= LONGEST_INLINE_VALUE && !self.value.contains('\n')
    }
}

impl Match {
    /// The bytes that are the template's own.
    pub fn fixed(&self) -> impl DoubleEndedIterator<Item = &Range<usize>> {
        let ranges = self.steps.iter().map(|step| &step.range);
        ranges.filter(|range| !range.is_empty())
    }

    /// From its first fixed byte to its last.
    pub fn extent(&self) -> Range<usize> {
        let start = self.fixed().next().map_or(0, |first| first.start);
        start..self.fixed().next_back().map_or(start, |last| last.end)
    }

    /// The step that has its first fixed byte at or after `offset`.
    fn step_from(&self, offset: usize) -> Option<&Step> {
        let passed = self.steps.partition_point(|step| step.range.end <= offset);
        self.steps[passed..]
            .iter()
            .find(|step| !step.range.is_empty())
    }

    fn is_fixed(&self, offset: usize) -> bool {
        self.step_from(offset)
            .is_some_and(|step| step.range.contains(&offset))
    }

    /// The holes that are no includes, and begin `within` these bytes.
    fn values(&self, within: &Range<usize>) -> impl Iterator<Item = &Hole> {
        let [first, end] = [within.start, within.end]
            .map(|offset| self.holes.partition_point(|hole| hole.range.start < offset));
        self.holes[first..end]
            .iter()
            .filter(|hole| !hole.is_include)
    }

    /// The line of its first fixed byte at or after `offset` of the matched `text`.
    pub fn source_from(&self, text: &str, offset: usize) -> Source {
        let last = || self.steps.iter().rfind(|step| !step.range.is_empty());
        let line = self.step_from(offset).or_else(last).and_then(|step| {
            let end = offset.clamp(step.range.start, step.range.end);
            let before = text.as_bytes()[step.range.start..end].iter();
            let count = before.filter(|byte| !byte.is_ascii_whitespace()).count();
            let mut lines = step.lines.iter();
            lines.rfind(|(start, _)| *start as usize <= count)
        });
        Source::file(self.file.label.clone(), line.map(|line| line.1 as usize))
    }
}

impl MatchedText {
    /// Whether the byte is fixed text of a template, be it one of several that tie.
    pub fn is_fixed(&self, offset: usize) -> bool {
        let mut all = self.matches.iter().chain(self.ties.iter().flatten());
        all.any(|found| found.is_fixed(offset))
    }

    fn source_at(&self, offset: usize) -> Option<Source> {
        let text = self.text.peek();
        let owner = |offset: usize| {
            let found = self.matches.iter().find(|one| one.is_fixed(offset))?;
            Some(found.source_from(&text, offset))
        };
        // Code often puts a dash or a number sign before the text that it was given.
        let rest = text.get(offset..)?;
        let word = offset + rest.find(char::is_alphanumeric).unwrap_or(0);
        if let Some(source) = owner(offset).or_else(|| owner(word)) {
            return Some(source);
        }
        if self.is_fixed(word) {
            return None;
        }
        let hole = self.hole_at(offset)?;
        hole.is_inline().then(|| hole.source.clone())
    }

    /// The holes that are no includes. One that all templates of a tie have is certain too, though
    /// its source is not. Only those that begin `within` these bytes are given.
    fn values(&self, within: Range<usize>) -> Vec<Hole> {
        let matched = self.matches.iter().flat_map(|found| found.values(&within));
        let mut holes: Vec<Hole> = matched.cloned().collect();
        for (first, others) in self.ties.iter().filter_map(|tie| tie.split_first()) {
            let is_agreed = |hole: &&Hole| {
                let is_same =
                    |it: &Hole| it.range == hole.range && it.expression == hole.expression;
                others.iter().all(|rival| rival.holes.iter().any(is_same))
            };
            holes.extend(first.values(&within).filter(is_agreed).map(|hole| Hole {
                source: Source::NotRecorded,
                reason: None,
                ..hole.clone()
            }));
        }
        holes
    }

    /// The innermost.
    pub fn hole_at(&self, offset: usize) -> Option<&Hole> {
        let holes = self.matches.iter().flat_map(|found| &found.holes);
        holes
            .filter(|hole| (hole.range.start..=hole.range.end).contains(&offset))
            .min_by_key(|hole| hole.range.len())
    }
}

impl Description {
    fn source_at(&self, json: &str, offset: usize) -> Option<Source> {
        let spelled = self.spelled.as_ref().filter(|it| it.contains(&offset))?;
        let before = format!("\"{}\"", json.get(spelled.start..offset)?);
        let before: String = serde_json::from_str(&before).unwrap_or_default();
        self.matched.source_at(before.len())
    }

    /// Where the leaf's JSON spells an offset into the description.
    fn spelled_at(&self, offset: usize) -> usize {
        let Some(spelled) = &self.spelled else {
            return 0;
        };
        let quoted = serde_json::Value::from(&self.matched.text[..offset]).to_string();
        spelled.start + quoted.len() - 2
    }
}

impl Section {
    pub fn source_map(&self) -> Option<&SourceMap> {
        self.details.as_ref()?.source_map.as_ref()
    }

    /// Whether a byte of this leaf is known to be a template's own text, and no value.
    pub fn is_fixed(&self, offset: usize) -> bool {
        matches!(self.source_map(), Some(SourceMap::Text { whole, start }) if whole.is_fixed(start + offset))
    }

    /// The file and line that wrote the byte at `offset` of this leaf's text. Where that is not
    /// known, it is the section's source, without a line that would be another text's.
    pub fn source_at(&self, offset: usize) -> Source {
        let found = match self.source_map() {
            None => return self.recorded_source_at(offset),
            Some(SourceMap::Text { whole, start }) => whole.source_at(start + offset),
            Some(SourceMap::Tool(descriptions)) => descriptions
                .iter()
                .find_map(|description| description.source_at(&self.text, offset)),
        };
        found.unwrap_or_else(|| match &self.source.value {
            Source::Named { name, .. } => Source::file(name.clone(), None),
            other => other.clone(),
        })
    }

    /// Where these bytes of the leaf came from. A value did not come from the template that it fills.
    pub fn source_of(&self, range: Range<usize>) -> Source {
        if let Some(SourceMap::Text { whole, start }) = self.source_map()
            && self.is_sent()
            && self.source.value.path().is_some()
            && let Some(hole) = whole.hole_at(start + range.start)
            && start + range.end <= hole.range.end
            && !range.clone().any(|at| whole.is_fixed(start + at))
        {
            return Source::Value(hole.expression.clone());
        }
        self.source_at(range.start)
    }

    /// The recorded parts of a Jinja template's text, with their ranges in this leaf. Empty if they
    /// do not add up to it, as after redaction.
    pub fn written(&self) -> Vec<(Range<usize>, &Written)> {
        let Some(jinja) = self.template().and_then(|template| template.jinja.as_ref()) else {
            return Vec::new();
        };
        let whole = self.whole_text();
        let mut start = whole.len() - whole.trim_start().len();
        let mut parts = Vec::new();
        for part in &jinja.parts {
            let end = start.saturating_add(part.bytes);
            // The end of a section that was cut is not in its text.
            if self.text.get(start..end).is_some() {
                parts.push((start..end, part));
            }
            start = end;
        }
        if start != whole.trim_end().len() {
            parts.clear();
        }
        parts
    }

    fn recorded_source_at(&self, offset: usize) -> Source {
        let parts = self.written();
        let Some((range, part)) = parts.iter().find(|(range, _)| range.contains(&offset)) else {
            return self.source.value.clone();
        };
        let mut line = part.line;
        if part.expression.is_none() {
            let before = &self.text.as_bytes()[range.start..offset];
            line = line.saturating_add(memchr::memchr_iter(b'\n', before).count());
        }
        Source::file(part.file.clone(), Some(line))
    }

    /// The holes that begin in this leaf, in order, with their ranges in its text. Includes are
    /// left out.
    pub fn holes(&self) -> Vec<Hole> {
        let mut holes = Vec::new();
        match self.source_map() {
            None => {
                for (range, part) in self.written() {
                    holes.extend(part.expression.clone().map(|expression| Hole {
                        value: self.text.slice(range.clone()),
                        range,
                        expression,
                        source: Source::file(part.file.clone(), Some(part.line)),
                        ..Hole::default()
                    }));
                }
            }
            Some(SourceMap::Text { whole, start }) => {
                let end = start + self.text.len();
                let is_last = end == whole.text.len();
                for mut hole in whole.values(*start..if is_last { usize::MAX } else { end }) {
                    hole.range = hole.range.start - start..hole.range.end.min(end) - start;
                    holes.push(hole);
                }
            }
            Some(SourceMap::Tool(descriptions)) => {
                for description in descriptions {
                    for mut hole in description.matched.values(0..usize::MAX) {
                        hole.range = description.spelled_at(hole.range.start)
                            ..description.spelled_at(hole.range.end);
                        holes.push(hole);
                    }
                }
            }
        }
        holes.sort_by_key(|hole| hole.range.start);
        holes
    }

    /// Each template that wrote some of this leaf, with its first line there, in order.
    pub fn matches(&self) -> Vec<(&Arc<Match>, Source)> {
        let texts: Vec<(&MatchedText, Range<usize>)> = match self.source_map() {
            None => Vec::new(),
            Some(SourceMap::Text { whole, start }) => {
                vec![(whole, *start..start + self.text.len())]
            }
            Some(SourceMap::Tool(descriptions)) => descriptions
                .iter()
                .map(|description| (&*description.matched, 0..usize::MAX))
                .collect(),
        };
        let mut matches = Vec::new();
        for (whole, own) in texts {
            for found in &whole.matches {
                if found
                    .step_from(own.start)
                    .is_some_and(|step| step.range.start < own.end)
                {
                    matches.push((found, found.source_from(&whole.text.peek(), own.start)));
                }
            }
        }
        matches
    }
}
