//! Private keys in PEM. Tools put line numbers, file names, quotes or timestamps round each line,
//! so a key is taken to be a marker and the runs of base64 that follow each other closely.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::Credential;
use super::looks::is_jumbled;
use crate::text::pattern;

/// The most that stands between two lines of a key.
const LONGEST_GAP: usize = 512;
/// Headers can follow the first marker, and a short line and a checksum can precede the last.
const MOST_BREAKS_AT_A_MARKER: usize = 6;
/// Allows for double spacing.
const MOST_BREAKS_IN_THE_BODY: usize = 2;

/// Part of every marker.
pub const SIGN: &str = "PRIVATE KEY";

static MARKER: LazyLock<Regex> =
    LazyLock::new(|| pattern("-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"));
static BASE64: LazyLock<Regex> = LazyLock::new(|| pattern("[A-Za-z0-9+/=]{16,}"));

/// Each key, from its first marker to its last. One marker will do, since output is often cut.
pub fn find(text: &str) -> Vec<Credential> {
    let markers: Vec<_> = MARKER.find_iter(text).collect();
    let mut keys: Vec<Range<usize>> = Vec::new();
    for (index, marker) in markers.iter().enumerate() {
        if marker.as_str().starts_with("-----BEGIN") {
            let next = markers
                .get(index + 1)
                .map_or(text.len(), |next| next.start());
            if let Some(end) = end_of_body(text, marker.end()..next) {
                keys.push(marker.start()..end);
            }
            continue;
        }
        let previous = markers[..index].last().map_or(0, |previous| previous.end());
        if let Some(key) = keys.last_mut()
            && key.end > previous
            && is_near(&text[key.end..marker.start()], MOST_BREAKS_AT_A_MARKER)
        {
            key.end = marker.end();
        } else if let Some(start) = start_of_body(text, previous..marker.start()) {
            keys.push(start..marker.end());
        }
    }
    let credential = |range| Credential {
        range,
        kind: "a private key",
        certain: true,
    };
    keys.into_iter().map(credential).collect()
}

/// The full lines of every key in `text`, without what stands round them.
pub fn lines(text: &str) -> Vec<&str> {
    const SHORTEST: usize = 40;
    let keys = find(text).into_iter();
    keys.flat_map(|key| runs(text, key.range))
        .filter(|run| run.len() >= SHORTEST)
        .map(|run| &text[run])
        .collect()
}

/// The runs of base64 in a part of `text`. Long names and paths are not among them.
fn runs(text: &str, within: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let offset = within.start;
    BASE64
        .find_iter(&text[within])
        .filter(|run| run.len() >= 60 || is_jumbled(run.as_str()))
        .filter(|run| run.as_str().contains(char::is_alphabetic))
        .map(move |run| offset + run.start()..offset + run.end())
}

/// Where the body that opens `within` ends.
fn end_of_body(text: &str, within: Range<usize>) -> Option<usize> {
    let mut end = None;
    let mut breaks = MOST_BREAKS_AT_A_MARKER;
    for run in runs(text, within.clone()) {
        if !is_near(&text[end.unwrap_or(within.start)..run.start], breaks) {
            break;
        }
        end = Some(run.end);
        // A short run may be part of a header, such as the salt of an encrypted key.
        if run.len() > 32 {
            breaks = MOST_BREAKS_IN_THE_BODY;
        }
    }
    end
}

/// Where the body that closes `within` starts.
fn start_of_body(text: &str, within: Range<usize>) -> Option<usize> {
    let all: Vec<_> = runs(text, within.clone()).collect();
    let mut start = None;
    let mut breaks = MOST_BREAKS_AT_A_MARKER;
    for run in all.into_iter().rev() {
        if !is_near(&text[run.end..start.unwrap_or(within.end)], breaks) {
            break;
        }
        start = Some(run.start);
        breaks = MOST_BREAKS_IN_THE_BODY;
    }
    start
}

fn is_near(gap: &str, most_breaks: usize) -> bool {
    gap.len() <= LONGEST_GAP && gap.matches('\n').count() <= most_breaks && !gap.contains("-----")
}
