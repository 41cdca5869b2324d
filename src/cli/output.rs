//! Standard output for commands: tables, JSON and colour.

use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

use clap::ColorChoice;
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use crate::text::{clip, pad, visible, visible_lines, width};
use crate::{Error, Result};

/// A longer cell is cut, unless it is in the last column.
const WIDEST_COLUMN: usize = 60;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const WARNING: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

pub struct Output {
    writer: BufWriter<Stdout>,
    pub is_terminal: bool,
    pub colour: bool,
}

pub struct Cell {
    text: String,
    style: Style,
    right: bool,
}

impl Cell {
    pub fn left(text: impl ToString) -> Cell {
        Cell {
            text: text.to_string(),
            style: PLAIN,
            right: false,
        }
    }

    pub fn right(text: impl ToString) -> Cell {
        Cell {
            right: true,
            ..Cell::left(text)
        }
    }

    pub fn styled(self, style: Style) -> Cell {
        Cell { style, ..self }
    }
}

impl Output {
    pub fn new(choice: ColorChoice) -> Output {
        let is_terminal = io::stdout().is_terminal();
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let colour = choice == ColorChoice::Always
            || (choice == ColorChoice::Auto && is_terminal && !refused);
        Output {
            writer: BufWriter::new(io::stdout()),
            is_terminal,
            colour,
        }
    }

    /// `text` made safe for a terminal, in `style` if colour is on.
    pub fn paint(&self, style: Style, text: &str) -> String {
        let text = visible_lines(text);
        if self.colour {
            format!("{style}{text}{style:#}")
        } else {
            text
        }
    }

    /// One line of a report.
    pub fn line(&mut self, style: Style, text: &str) -> Result<()> {
        let painted = self.paint(style, text);
        writeln!(self, "{painted}").map_err(Error::Output)
    }

    /// A document: byte for byte into a file or pipe, but harmless on a terminal.
    pub fn document(&mut self, text: &str) -> Result<()> {
        let shown = if self.is_terminal {
            &visible_lines(text)
        } else {
            text
        };
        self.write_all(shown.as_bytes()).map_err(Error::Output)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_string_pretty(value)
            .map_err(io::Error::from)
            .map_err(Error::Output)?;
        // JSON escapes the C0 controls, but a terminal also obeys DEL, C1 and bidirectional controls.
        let obeyed = |c: char| matches!(c, '\u{7F}'..='\u{9F}' | '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        for piece in json.split_inclusive(obeyed) {
            match piece.chars().next_back().filter(|last| obeyed(*last)) {
                Some(last) => write!(
                    self,
                    "{}\\u{:04x}",
                    &piece[..piece.len() - last.len_utf8()],
                    last as u32
                )
                .map_err(Error::Output)?,
                None => self.write_all(piece.as_bytes()).map_err(Error::Output)?,
            }
        }
        writeln!(self).map_err(Error::Output)
    }

    /// Aligned columns. A column whose cells are all empty is left out.
    pub fn table(&mut self, headings: &[&str], rows: &[Vec<Cell>]) -> Result<()> {
        let widest = |column: usize| {
            rows.iter()
                .map(|row| width(&visible(&row[column].text)))
                .max()
                .unwrap_or(0)
        };
        let columns: Vec<(usize, usize)> = (0..headings.len())
            .map(|column| (column, widest(column)))
            .filter(|(_, cells)| *cells > 0)
            .map(|(column, cells)| (column, cells.max(headings[column].len()).min(WIDEST_COLUMN)))
            .collect();
        let Some(first) = rows.first() else {
            return Ok(());
        };
        let heading = |(text, cell): (&&str, &Cell)| Cell {
            text: text.to_string(),
            style: BOLD,
            right: cell.right,
        };
        let headings: Vec<Cell> = headings.iter().zip(first).map(heading).collect();
        for row in [&headings].into_iter().chain(rows) {
            let cells = columns.iter().enumerate().map(|(place, &(column, cells))| {
                let cell = &row[column];
                let text = match cell.right {
                    true => format!("{:>cells$}", clip(&cell.text, cells)),
                    false if place + 1 == columns.len() => visible(&cell.text).into_owned(),
                    false => pad(&cell.text, cells),
                };
                self.paint(cell.style, &text)
            });
            let line = cells.collect::<Vec<_>>().join("  ");
            writeln!(self, "{}", line.trim_end()).map_err(Error::Output)?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
