//! Values that are secret because of the heading of their column, in CSV, TSV or a drawn table.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::patterns::PATTERNS;
use super::{Credential, labelled};
use crate::text::pattern;
use crate::text::prose::lines;

const SEPARATORS: [char; 5] = ['|', '│', '\t', ',', ';'];

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(&heading()));

/// The pattern of a label at the end of a cell.
pub fn heading() -> String {
    let labels = &PATTERNS.labelled.labels;
    format!(r#"(?x:{labels})["*` ]*(?:[|│\t,;\r\n])"#)
}

pub fn find(text: &str) -> Vec<Credential> {
    let mut found = Vec::new();
    let mut rows = lines(text).filter(|(_, line)| !is_rule(line)).peekable();
    let mut above = "";
    while let Some((_, line)) = rows.next() {
        if let Some(header) = Header::of(line, above) {
            while let Some((start, row)) = rows.next_if(|(_, row)| header.covers(row)) {
                found.extend(header.credentials_in(row, start));
            }
        }
        above = line;
    }
    found
}

/// A line such as `|---|---|`.
fn is_rule(line: &str) -> bool {
    line.contains(['-', '─']) && !line.contains(char::is_alphanumeric)
}

struct Header<'a> {
    separator: char,
    names: Vec<&'a str>,
}

impl<'a> Header<'a> {
    fn of(line: &'a str, above: &str) -> Option<Header<'a>> {
        // The table may be a string in JSON.
        let line = line.rsplit("\":").next()?;
        let separator = SEPARATORS.into_iter().find(|it| line.contains(*it))?;
        if !HEADING.is_match(line) {
            return None;
        }
        let header = Header {
            separator,
            names: cells(line, separator).map(|cell| &line[cell]).collect(),
        };
        let is_prose = line.contains(", ") || line.contains("; ");
        let is_table = header.names.iter().filter(|it| !it.is_empty()).count() >= 2;
        // Under a header of its own, the line is a row that describes a field.
        let is_row = cells(above, separator).count() == header.names.len();
        (is_table && !is_prose && !is_row).then_some(header)
    }

    fn covers(&self, row: &str) -> bool {
        cells(row, self.separator).count() >= self.names.len()
    }

    /// Each cell is judged as `name=value` is. `start` is where the row is in the text.
    fn credentials_in(&self, row: &str, start: usize) -> impl Iterator<Item = Credential> {
        let named = self.names.iter().zip(cells(row, self.separator));
        named.filter_map(move |(name, cell)| {
            let lead = format!("{}=", super::looks::tail(name, 64).to_lowercase());
            let setting = format!("{lead}{}", &row[cell.clone()]);
            let found = labelled::assigned(&setting).pop()?;
            let is_whole_cell = found.range.start == lead.len()
                && !setting[found.range.end..].contains(char::is_alphanumeric);
            let at = start + cell.start;
            is_whole_cell.then_some(Credential {
                range: at..at + found.range.len(),
                ..found
            })
        })
    }
}

/// The cells of a line, without the padding and quotes round them.
fn cells(line: &str, separator: char) -> impl Iterator<Item = Range<usize>> {
    let is_padding = |c: char| c.is_whitespace() || "\"`*".contains(c);
    let mut is_quoted = false;
    let ends_cell = move |c: char| {
        is_quoted ^= c == '"';
        c == separator && !is_quoted
    };
    // An odd quote opens or closes the string that the table is in.
    let inner = match line.matches('"').count() % 2 {
        1 => line.trim_start_matches([' ', '"']),
        _ => line,
    };
    let mut start = line.len() - inner.len();
    inner.split(ends_cell).map(move |cell| {
        let first = start + cell.len() - cell.trim_start_matches(is_padding).len();
        start += cell.len() + separator.len_utf8();
        first..first + cell.trim_matches(is_padding).len()
    })
}
