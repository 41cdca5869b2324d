//! Splits a text by its own structure: Markdown headings and XML-like tags, outside code fences.
//! The leaves, joined, give back the text exactly.

use std::borrow::Cow;
use std::ops::Range;

use memchr::{memchr, memchr2, memrchr};
use rustc_hash::FxHashMap;

use crate::text::Fence;

/// Structure below this depth stays text.
const DEEPEST: usize = 6;
const LONGEST_NAME: usize = 60;

#[derive(Debug, PartialEq, Eq)]
pub struct Piece<'a> {
    /// Its heading or tag. `None` for the text between named pieces.
    pub name: Option<Cow<'a, str>>,
    pub range: Range<usize>,
    pub children: Vec<Piece<'a>>,
}

pub fn split(text: &str) -> Vec<Piece<'_>> {
    let lines = scan(text);
    Splitter {
        lines: &lines,
        length: text.len(),
    }
    .pieces(0..lines.len(), 0)
}

/// Whether the text has no heading and no tag, and so is one piece.
pub fn is_plain(text: &str) -> bool {
    memchr2(b'#', b'<', text.as_bytes()).is_none()
        || scan(text).iter().all(|line| line.mark.is_none())
}

/// Where each leaf of [`split`] ends.
pub fn leaf_ends(text: &str) -> Vec<usize> {
    fn add(pieces: &[Piece], ends: &mut Vec<usize>) {
        for piece in pieces {
            if piece.children.is_empty() {
                ends.push(piece.range.end);
            } else {
                add(&piece.children, ends);
            }
        }
    }
    let mut ends = Vec::with_capacity(16);
    add(&split(text), &mut ends);
    ends
}

/// A line or, since most are prose, a run of lines that can neither open nor close anything.
struct Line<'a> {
    start: usize,
    blank: bool,
    mark: Option<Mark<'a>>,
}

#[derive(Clone, Copy)]
enum Mark<'a> {
    Heading {
        level: usize,
        title: &'a str,
    },
    /// A tag that opens on this line and closes at the end of line `last`.
    Tag {
        name: &'a str,
        /// What tells it from other tags of that name.
        title: Option<&'a str>,
        last: usize,
    },
}

fn scan(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::with_capacity(32);
    let mut open: FxHashMap<&str, Vec<(usize, &str)>> = FxHashMap::default();
    let mut fence = Fence::default();
    let mut next = 0;
    let mut follows_prose = false;
    let mut signs = Signs::default();
    while next < text.len() {
        let start = next;
        next = memchr(b'\n', &text.as_bytes()[start..]).map_or(text.len(), |at| start + at + 1);
        let whole = &text[start..next];
        let is_prose = is_prose(whole.as_bytes());
        if is_prose {
            next = signs.next_line_with_one(text.as_bytes(), next);
        }
        if std::mem::replace(&mut follows_prose, is_prose) && is_prose {
            continue;
        }
        let (index, line) = (lines.len(), whole.trim());
        lines.push(Line {
            start,
            blank: line.is_empty(),
            mark: None,
        });
        if !is_prose && !line.is_empty() && !fence.holds(line) {
            lines[index].mark = heading(whole);
            if let Some(name) = opening_tag(line) {
                open.entry(name).or_default().push((index, line));
            }
            if let Some((name, (first, opening))) =
                closing_tag(line).and_then(|name| Some((name, open.get_mut(name)?.pop()?)))
            {
                lines[first].mark = Some(Mark::Tag {
                    name,
                    title: title_of(opening),
                    last: index,
                });
            }
        }
    }
    lines
}

/// Where the next `#` or `<` is, and the next backtick or tilde. No mark or fence is without one.
#[derive(Default)]
struct Signs([usize; 2]);

impl Signs {
    /// Where the first such line starts, from the line at `from` on, or else where the text ends.
    fn next_line_with_one(&mut self, text: &[u8], from: usize) -> usize {
        for (next, [one, other]) in self.0.iter_mut().zip([*b"#<", *b"`~"]) {
            if *next < from {
                *next = memchr2(one, other, &text[from..]).map_or(text.len(), |at| from + at);
            }
        }
        match self.0[0].min(self.0[1]) {
            sign if sign == text.len() => sign,
            sign => memrchr(b'\n', &text[from..sign]).map_or(from, |at| from + at + 1),
        }
    }
}

/// Whether the first and the last byte of a line already show that it is no mark and no fence.
fn is_prose(line: &[u8]) -> bool {
    let is_plain =
        |byte: &u8| byte.is_ascii_graphic() && !matches!(byte, b'#' | b'<' | b'>' | b'`' | b'~');
    let line = line.trim_ascii();
    line.first().is_some_and(is_plain) && line.last().is_some_and(is_plain)
}

fn heading(line: &str) -> Option<Mark<'_>> {
    let hashes = line.trim_start_matches(' ');
    let rest = hashes.trim_start_matches('#');
    let level = hashes.len() - rest.len();
    let title = rest.trim();
    let is_heading =
        line.len() - hashes.len() < 4 && (1..=6).contains(&level) && rest.starts_with([' ', '\t']);
    (is_heading && !title.is_empty()).then_some(Mark::Heading { level, title })
}

fn opening_tag(line: &str) -> Option<&str> {
    let inside = line.strip_prefix('<')?.split_once('>')?.0;
    let name = inside.split(char::is_whitespace).next()?;
    (is_tag_name(name) && !inside.ends_with('/')).then_some(name)
}

/// The `name` or `id` of the tag that opens this line, so that `<skill name="refunds">` keeps its
/// section's id when other skills come and go.
fn title_of(line: &str) -> Option<&str> {
    let tag = line.split('>').next()?;
    let value = [" name=", " id="]
        .iter()
        .find_map(|key| Some(tag.split_once(key)?.1))?;
    let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''))?;
    value[1..]
        .split(quote)
        .next()
        .filter(|title| !title.is_empty())
}

fn closing_tag(line: &str) -> Option<&str> {
    let inside = line.strip_suffix('>')?.rsplit_once("</")?.1;
    inside
        .split(char::is_whitespace)
        .next()
        .filter(|name| is_tag_name(name))
}

fn is_tag_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.:".contains(c))
}

struct Splitter<'a, 'text> {
    lines: &'a [Line<'text>],
    length: usize,
}

impl<'text> Splitter<'_, 'text> {
    /// Pieces that cover these lines. Blank lines stay with the piece before them.
    fn pieces(&self, lines: Range<usize>, depth: usize) -> Vec<Piece<'text>> {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut at = lines.start;
        while at < lines.end {
            let (piece, end) = match self.mark(at, lines.end, depth) {
                Some(Mark::Heading { level, title }) => {
                    let end = self.end_of_heading(level, at + 1..lines.end, depth);
                    (
                        Some(self.named(title.into(), at..end, at + 1..end, depth)),
                        end,
                    )
                }
                Some(Mark::Tag { name, title, last }) => {
                    let name = title.map_or(name.into(), |title| format!("{name} {title}").into());
                    (
                        Some(self.named(name, at..last + 1, at + 1..last, depth)),
                        last + 1,
                    )
                }
                None => (None, at + 1),
            };
            let range = self.bytes(at..end);
            match (piece, pieces.last_mut()) {
                (Some(piece), _) => pieces.push(piece),
                (None, Some(last)) if last.name.is_none() || self.lines[at].blank => {
                    last.extend_to(range.end)
                }
                (None, None) if self.lines[at].blank && end < lines.end => {}
                (None, _) => pieces.push(Piece {
                    name: None,
                    range,
                    children: Vec::new(),
                }),
            }
            at = end;
        }
        if let Some(first) = pieces.first_mut() {
            first.extend_from(self.bytes(lines).start);
        }
        pieces
    }

    /// The mark on line `at`, if it opens a piece. A one-line tag does so only at the top level.
    fn mark(&self, at: usize, end: usize, depth: usize) -> Option<Mark<'text>> {
        self.lines[at].mark.filter(|mark| match mark {
            Mark::Tag { last, .. } => depth < DEEPEST && *last < end && (*last > at || depth == 0),
            Mark::Heading { .. } => depth < DEEPEST,
        })
    }

    fn end_of_heading(&self, level: usize, lines: Range<usize>, depth: usize) -> usize {
        let mut at = lines.start;
        while at < lines.end {
            match self.mark(at, lines.end, depth) {
                Some(Mark::Heading { level: other, .. }) if other <= level => break,
                Some(Mark::Tag { last, .. }) => at = last + 1,
                _ => at += 1,
            }
        }
        at
    }

    /// The lines that open and close a piece go to its first and last child.
    fn named(
        &self,
        mut name: Cow<'text, str>,
        lines: Range<usize>,
        inner: Range<usize>,
        depth: usize,
    ) -> Piece<'text> {
        if name.len() > LONGEST_NAME {
            name = name.chars().take(LONGEST_NAME).collect();
        }
        let mut children = self.pieces(inner, depth + 1);
        if children.len() == 1 {
            let only = children.remove(0);
            if let Some(inner) = only.name {
                name = format!("{name}/{inner}").into();
            }
            return Piece::covering(name, self.bytes(lines), only.children);
        }
        Piece::covering(name, self.bytes(lines), children)
    }

    fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        let start_of = |line: usize| self.lines.get(line).map_or(self.length, |line| line.start);
        start_of(lines.start)..start_of(lines.end)
    }
}

impl<'a> Piece<'a> {
    fn covering(name: Cow<'a, str>, range: Range<usize>, children: Vec<Piece<'a>>) -> Piece<'a> {
        let mut piece = Piece {
            name: Some(name),
            range: range.clone(),
            children,
        };
        piece.extend_from(range.start);
        piece.extend_to(range.end);
        piece
    }

    fn extend_from(&mut self, start: usize) {
        self.range.start = start;
        if let Some(first) = self.children.first_mut() {
            first.extend_from(start);
        }
    }

    fn extend_to(&mut self, end: usize) {
        self.range.end = end;
        if let Some(last) = self.children.last_mut() {
            last.extend_to(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn leaves<'a>(text: &'a str, pieces: &[Piece], path: &str) -> Vec<(String, &'a str)> {
        let of_piece = |piece: &Piece| {
            let path = format!("{path}/{}", piece.name.as_deref().unwrap_or("-"));
            if piece.children.is_empty() {
                vec![(path, &text[piece.range.clone()])]
            } else {
                leaves(text, &piece.children, &path)
            }
        };
        pieces.iter().flat_map(of_piece).collect()
    }

    fn names(text: &str) -> Vec<String> {
        leaves(text, &split(text), "")
            .into_iter()
            .map(|(name, _)| name)
            .collect()
    }

    #[test]
    fn headings_and_tags_nest() {
        let text =
            "Hi.\n\n<policy>\n## A\na\n## B\nb\n</policy>\n\n# Role\nr\n## Tone\nt\n# 记忆\nm";
        assert_eq!(
            names(text),
            [
                "/-",
                "/policy/A",
                "/policy/B",
                "/Role/-",
                "/Role/Tone",
                "/记忆"
            ]
        );
    }

    #[test]
    fn a_tag_is_known_by_its_name_or_id() {
        let text = "<skill v=\"1\" name=\"refunds\">\na\n</skill>\n<doc id='7'>\nb\n</doc>\n<doc>name=\"c\"</doc>";
        assert_eq!(names(text), ["/skill refunds", "/doc 7", "/doc"]);
    }

    #[test]
    fn nothing_inside_a_fence_splits() {
        assert_eq!(
            names("# A\n````sh\n# no\n```\n<x>\n</x>\n````\n# B\n~~~\n# no"),
            ["/A", "/B"]
        );
    }

    #[test]
    fn an_unclosed_tag_is_text() {
        assert_eq!(names("<br>\none\n#hashtag\n</other>"), ["/-"]);
    }

    const PIECES: &[&str] = &[
        "# A",
        "## B",
        "### 部署",
        "<a>",
        "</a>",
        "<b x=\"1\">",
        "</b>",
        "```",
        "~~~",
        "text",
        " ",
        "\r",
        "\n",
        "\n",
        "\n",
    ];

    proptest::proptest! {
        #![proptest_config(crate::seeded(3000))]

        #[test]
        fn splitting_is_lossless(text in crate::text_of(PIECES, 0..40)) {
            let leaves = leaves(&text, &split(&text), "");
            assert!(leaves.iter().all(|(_, leaf)| !leaf.is_empty()));
            assert_eq!(leaves.into_iter().map(|(_, leaf)| leaf).collect::<String>(), text);
        }
    }

    #[test]
    fn extreme_structure_is_ordinary_text() {
        assert_eq!(
            names(&("<a>\n".repeat(100_000) + &"</a>\n".repeat(100_000))).len(),
            1
        );
        assert_eq!(names(&"# h\n".repeat(50_000)).len(), 50_000);
    }
}
