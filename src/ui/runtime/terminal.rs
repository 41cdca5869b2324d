//! Taking the terminal and giving it back. One routine restores it on quit, error, suspend and panic.

use std::io::{self, BufWriter, Stdout};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::style::Print;
use crossterm::terminal::{
    EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;
use terminal_colorsaurus::{QueryOptions, ThemeMode};

/// Clicks and the wheel only. crossterm's own command also reports every movement, which would
/// wake us for nothing.
const MOUSE_ON: &str = "\x1b[?1000h\x1b[?1006h";
const MOUSE_OFF: &str = "\x1b[?1006l\x1b[?1000l";

static TAKEN: AtomicBool = AtomicBool::new(false);

pub type Terminal = ratatui::Terminal<CrosstermBackend<BufWriter<Stdout>>>;

/// Gives the terminal back when dropped.
pub struct TerminalGuard;

impl TerminalGuard {
    pub fn new() -> TerminalGuard {
        let print_message = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| {
            restore();
            print_message(info);
            // If a worker panicked, the main thread would keep drawing on the restored terminal.
            std::process::exit(2);
        }));
        TerminalGuard
    }
}

impl Drop for TerminalGuard {
    fn drop(&mut self) {
        restore();
    }
}

/// Takes the terminal, with a blank screen.
pub fn take(mouse: bool) -> io::Result<Terminal> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    let blank = crossterm::terminal::Clear(crossterm::terminal::ClearType::All);
    execute!(
        io::stdout(),
        EnterAlternateScreen,
        blank,
        EnableBracketedPaste
    )?;
    capture_mouse(mouse)?;
    Terminal::new(CrosstermBackend::new(BufWriter::with_capacity(
        1 << 16,
        io::stdout(),
    )))
}

pub fn capture_mouse(on: bool) -> io::Result<()> {
    match on {
        _ if !cfg!(windows) => execute!(io::stdout(), Print(if on { MOUSE_ON } else { MOUSE_OFF })),
        // Windows reports the mouse by a mode of the console, and not by escape sequences.
        true => execute!(io::stdout(), EnableMouseCapture),
        // This fails if the mouse was never taken.
        false => execute!(io::stdout(), DisableMouseCapture).or(Ok(())),
    }
}

pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // If the terminal is gone there is nothing to restore.
        let _ = capture_mouse(false);
        let _ = execute!(
            io::stdout(),
            DisableBracketedPaste,
            LeaveAlternateScreen,
            cursor::Show
        );
        let _ = disable_raw_mode();
    }
}

/// Asks the terminal. Must run before keys are read, since the answer comes in with them.
pub fn has_light_background() -> bool {
    let mut options = QueryOptions::default();
    options.timeout = Duration::from_millis(250);
    terminal_colorsaurus::theme_mode(options).is_ok_and(|mode| mode == ThemeMode::Light)
}
