//! The parts of a text that are code, and so are quoted and not meant.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::prose::lines;

/// Follows Markdown's fences from line to line.
#[derive(Default)]
pub struct Fence<'a> {
    opener: Option<&'a str>,
}

impl<'a> Fence<'a> {
    /// Takes the next line, and says whether it is a fence or inside one.
    pub fn holds(&mut self, line: &'a str) -> bool {
        let line = line.trim();
        match (self.opener, fence_of(line)) {
            (Some(opener), Some(run)) if run.starts_with(opener) && run == line => {
                self.opener = None
            }
            (Some(_), _) => {}
            (None, Some(run)) => self.opener = Some(run),
            (None, None) => return false,
        }
        true
    }
}

/// The run of backticks or tildes that makes this line a fence.
fn fence_of(line: &str) -> Option<&str> {
    let marker = line.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = line.trim_start_matches(marker);
    let run = &line[..line.len() - info.len()];
    (run.len() >= 3 && !(marker == '`' && info.contains('`'))).then_some(run)
}

#[derive(Default)]
pub struct CodeSpans {
    /// Each list is in order.
    marked_down: Vec<Range<usize>>,
    tagged: Vec<Range<usize>>,
}

impl CodeSpans {
    /// Markdown's code, and what stands in `<code>` or `<pre>`.
    pub fn of(text: &str) -> CodeSpans {
        static TAGGED: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?s)<(?:code|pre)>.*?</(?:code|pre)>"));
        CodeSpans {
            tagged: TAGGED.find_iter(text).map(|found| found.range()).collect(),
            ..CodeSpans::in_markdown(text)
        }
    }

    /// Fenced and inline code.
    pub fn in_markdown(text: &str) -> CodeSpans {
        if memchr::memchr2(b'`', b'~', text.as_bytes()).is_none() {
            return CodeSpans::default();
        }
        let mut spans: Vec<Range<usize>> = Vec::new();
        let mut fence = Fence::default();
        for (start, line) in lines(text) {
            if !fence.holds(line) {
                let ticks: Vec<usize> = line.match_indices('`').map(|(at, _)| start + at).collect();
                let runs: Vec<&[usize]> = ticks.chunk_by(|a, b| a + 1 == *b).collect();
                let pairs = runs.chunks_exact(2);
                spans.extend(pairs.map(|pair| pair[0][0]..pair[1][0] + pair[1].len()));
            } else if let Some(block) = spans.last_mut().filter(|last| last.end == start) {
                block.end += line.len();
            } else {
                spans.push(start..start + line.len());
            }
        }
        CodeSpans {
            marked_down: spans,
            tagged: Vec::new(),
        }
    }

    /// Whether one span holds all of `range`.
    pub fn holds(&self, range: &Range<usize>) -> bool {
        [&self.marked_down, &self.tagged].iter().any(|spans| {
            let span = spans.get(spans.partition_point(|span| span.end < range.end));
            span.is_some_and(|span| span.start <= range.start)
        })
    }
}
