//! A line on standard error that says how far a slow load has come.

use std::io::{self, IsTerminal, Write};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use crossterm::terminal::{Clear, ClearType};

use super::output::{USUAL_WIDTH, terminal_width};
use crate::import::Progress;
use crate::text::{clip, counted, percent};

const QUIET_FOR: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(100);

/// Shared by all loads, so that a command that loads twice, such as `compare`, waits only once.
static FIRST_DRAWING: LazyLock<Instant> = LazyLock::new(|| Instant::now() + QUIET_FOR);

/// It shows only on a terminal, and is wiped when it is dropped.
pub struct ProgressLine {
    /// `None` if standard error is no terminal.
    next_drawing: Option<Instant>,
    turns: usize,
    is_shown: bool,
}

impl ProgressLine {
    pub fn start() -> ProgressLine {
        ProgressLine {
            next_drawing: io::stderr().is_terminal().then(|| *FIRST_DRAWING),
            turns: 0,
            is_shown: false,
        }
    }

    pub fn count_turn(&mut self, progress: Progress) {
        self.turns += 1;
        if self.next_drawing.is_none_or(|due| Instant::now() < due) {
            return;
        }
        self.next_drawing = Some(Instant::now() + REDRAW_EVERY);
        self.is_shown = true;
        let mut line = format!("reading: {}", counted(self.turns, "turn"));
        if let Some(total) = progress.bytes_total {
            line += &format!(", {}", percent(progress.bytes_read as i64, total as i64));
        }
        draw(&line);
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if self.is_shown {
            draw("");
        }
    }
}

/// Writes over the line that standard error's terminal is at.
pub fn draw(line: &str) {
    // A line that wrapped could not be drawn over.
    let line = clip(line, terminal_width().unwrap_or(USUAL_WIDTH) - 1);
    // The command goes on whether or not its progress can be shown.
    let _ = write!(io::stderr(), "\r{line}{}", Clear(ClearType::UntilNewLine));
}
