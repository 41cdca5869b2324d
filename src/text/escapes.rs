//! Reading through JSON escapes. Tool results and arguments often hold JSON, and JSON within that.

use std::borrow::Cow;
use std::ops::Range;

/// JSON in a string in JSON in a string is as far as real logs go.
const DEEPEST: usize = 3;

/// A text with one level of escapes decoded.
struct Unescaped {
    text: String,
    /// For the end of each escape: its offset here, and in the source.
    shifts: Vec<(usize, usize)>,
}

impl Unescaped {
    /// `None` if the text has no escape.
    fn of(source: &str) -> Option<Unescaped> {
        let mut text = String::new();
        let mut shifts = Vec::new();
        let mut done = 0;
        for at in memchr::memchr_iter(b'\\', source.as_bytes()) {
            // The second backslash of `\\` starts no escape.
            if at < done {
                continue;
            }
            let Some((decoded, length)) = escape(&source[at..]) else {
                continue;
            };
            text += &source[done..at];
            text.push(decoded);
            done = at + length;
            shifts.push((text.len(), done));
        }
        (done > 0).then(|| Unescaped {
            text: text + &source[done..],
            shifts,
        })
    }

    fn in_source(&self, offset: usize) -> usize {
        let before = &self.shifts[..self.shifts.partition_point(|(here, _)| *here <= offset)];
        before
            .last()
            .map_or(offset, |(here, source)| source + offset - here)
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &str) -> Option<(char, usize)> {
    let decoded = match text.as_bytes().get(1)? {
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' => '\u{8}',
        b'f' => '\u{C}',
        // Python writes `\'` where a result is logged with `str` instead of as JSON.
        same @ (b'"' | b'\'' | b'\\' | b'/') => char::from(*same),
        _ => {
            let unit = |at: usize| {
                u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok()
            };
            let decoded = char::decode_utf16([unit(0)?].into_iter().chain(unit(6)))
                .next()?
                .ok()?;
            return Some((decoded, 6 * decoded.len_utf16()));
        }
    };
    Some((decoded, 2))
}

/// The text with every level of escapes decoded.
pub fn decoded(text: &str) -> Cow<'_, str> {
    let levels = std::iter::successors(Unescaped::of(text), |outer| Unescaped::of(&outer.text));
    levels
        .take(DEEPEST)
        .last()
        .map_or(Cow::Borrowed(text), |inner| Cow::Owned(inner.text))
}

/// What `find` gives for the text as written and at each level of decoding, as ranges of `text`.
/// They are in order. Where two overlap, they become one with the value of the first.
pub fn find_through_escapes<T>(
    text: &str,
    find: &mut impl FnMut(&str) -> Vec<(Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    find_and_merge(text, find, |_, _| false)
}

/// As [`find_through_escapes`], but a later value is taken where it `outranks` the earlier.
pub fn find_and_merge<T>(
    text: &str,
    find: &mut impl FnMut(&str) -> Vec<(Range<usize>, T)>,
    outranks: impl Fn(&T, &T) -> bool,
) -> Vec<(Range<usize>, T)> {
    let mut found = at_depth(text, DEEPEST, find);
    found.sort_by_key(|(range, _)| range.start);
    found.dedup_by(|(later, other), (earlier, kept)| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
            if outranks(other, kept) {
                std::mem::swap(other, kept);
            }
        }
        overlaps
    });
    found
}

fn at_depth<T>(
    text: &str,
    depth: usize,
    find: &mut impl FnMut(&str) -> Vec<(Range<usize>, T)>,
) -> Vec<(Range<usize>, T)> {
    let mut found = find(text);
    if depth > 0
        && let Some(inner) = Unescaped::of(text)
    {
        let deeper = at_depth(&inner.text, depth - 1, find).into_iter();
        found.extend(deeper.map(|(range, value)| {
            (
                inner.in_source(range.start)..inner.in_source(range.end),
                value,
            )
        }));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written<'a>(text: &'a str, wanted: &str) -> Vec<&'a str> {
        let mut find = |text: &str| {
            text.match_indices(wanted)
                .map(|(at, _)| (at..at + wanted.len(), ()))
                .collect()
        };
        find_through_escapes(text, &mut find)
            .into_iter()
            .map(|(range, ())| &text[range])
            .collect()
    }

    #[test]
    fn ranges_point_at_the_text_as_written() {
        assert_eq!(
            written(r#"{"a":"\u90e8\u7f72 \ud83d\ude00!"}"#, "署 😀"),
            [r"\u7f72 \ud83d\ude00"]
        );
        assert_eq!(
            written(r#"say \\\"hi\\\"\\n"#, "\"hi\"\n"),
            [r#"\\\"hi\\\"\\n"#]
        );
        assert_eq!(written(r"C:\\new", r"C:\new"), [r"C:\\new"]);
    }

    #[test]
    fn broken_escapes_are_text() {
        assert_eq!(written(r"\ud83d \u12 \uя \q x\n\", "x\n"), [r"x\n"]);
    }
}
