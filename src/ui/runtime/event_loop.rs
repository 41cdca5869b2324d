//! Sleep until something happens, apply all that is waiting, draw once.

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};

use super::clipboard::Clipboard;
use super::clusters::Clusters;
use super::{external_editor, terminal};
use crate::ui::app::App;
use crate::ui::shell::{Effect, Launch, Wakeup};
use crate::{Error, Result};

/// A load sends thousands of updates a second. Unless a key arrives, they are drawn this often.
const FRAME: Duration = Duration::from_millis(30);

/// How long a frame waits for colours or a diff that are nearly ready, so that nothing flickers.
const GRACE: Duration = Duration::from_millis(4);

pub fn run(launch: Launch) -> Result<()> {
    let (sender, wakeups) = mpsc::channel();
    let mut app = App::new(launch, sender.clone());
    // Wait briefly for the first turn, so that an unreadable file fails before the screen opens.
    let deadline = Instant::now() + Duration::from_millis(50);
    while app.awaits_first_turn()
        && let Ok(Wakeup::Update(update)) =
            wakeups.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        app.receive(update);
    }
    app.keep_up_with_trace();
    app.shell.take_failure()?;

    let _guard = terminal::TerminalGuard::new();
    let screen = terminal::take(app.shell.setup.mouse).map_err(Error::Output)?;
    #[cfg(unix)]
    forward_signals(sender.clone()).map_err(Error::Output)?;
    let read_on = read_input(sender);
    let event_loop = EventLoop {
        app,
        screen,
        clusters: Clusters::default(),
        clipboard: Clipboard::default(),
        wakeups,
        read_on,
        reader_waits: false,
    };
    // Never dropped: freeing a large trace is slow, and ratatui prints an error on drop if the
    // terminal is gone.
    let event_loop = Box::leak(Box::new(event_loop));
    let ended = event_loop.interact();
    terminal::restore();
    let closed = event_loop.app.close();
    ended.map_err(Error::Output).and(closed)
}

struct EventLoop {
    app: App,
    screen: terminal::Terminal,
    clusters: Clusters,
    clipboard: Clipboard,
    wakeups: Receiver<Wakeup>,
    read_on: Sender<()>,
    /// Whether the thread that reads input is waiting to be told to go on.
    reader_waits: bool,
}

impl EventLoop {
    fn interact(&mut self) -> io::Result<()> {
        let mut drawn = Instant::now();
        loop {
            self.app.prepare(self.screen.size()?);
            if self.app.shell.has_failed() {
                return Ok(());
            }
            let soon = if self.app.is_about_to_change() {
                self.wakeups.recv_timeout(GRACE).ok()
            } else {
                None
            };
            if soon.is_none() || drawn.elapsed() > FRAME {
                self.screen.draw(|frame| {
                    self.app.paint(frame);
                    self.clusters.wipe_stale(frame.buffer_mut());
                })?;
                drawn = Instant::now();
            }
            let first = soon.or_else(|| self.wakeups.recv().ok());
            if self.receive(first, drawn + FRAME).is_break() || self.act()?.is_break() {
                return Ok(());
            }
        }
    }

    /// Takes in wakeups until input arrives, the queue is empty, or the next frame is due.
    fn receive(&mut self, mut wakeup: Option<Wakeup>, next_frame: Instant) -> ControlFlow<()> {
        loop {
            match wakeup {
                None => return ControlFlow::Continue(()),
                Some(Wakeup::Terminate) => return ControlFlow::Break(()),
                Some(Wakeup::Input(events)) => {
                    self.app.queue_input(events);
                    self.reader_waits = true;
                    return ControlFlow::Continue(());
                }
                Some(Wakeup::Update(update)) => self.app.receive(update),
            }
            let Some(left) = next_frame.checked_duration_since(Instant::now()) else {
                return ControlFlow::Continue(());
            };
            let patience = if self.app.is_loading() {
                left
            } else {
                Duration::ZERO
            };
            wakeup = self.wakeups.recv_timeout(patience).ok();
        }
    }

    fn act(&mut self) -> io::Result<ControlFlow<()>> {
        self.app.take_input();
        while let Some(effect) = self.app.shell.next_effect() {
            let shell = &mut self.app.shell;
            let screen = &mut self.screen;
            let mouse = shell.setup.mouse;
            match effect {
                Effect::Quit => return Ok(ControlFlow::Break(())),
                Effect::Copy(text) => shell.report(self.clipboard.copy(&text)),
                Effect::CaptureMouse => terminal::capture_mouse(mouse)?,
                Effect::Redraw => *screen = terminal::take(mouse)?,
                Effect::Suspend => away(screen, mouse, suspend)??,
                Effect::RunEditor { path, line, then } => {
                    let ended = away(screen, mouse, || external_editor::edit(&path, line))?;
                    then(ended, shell);
                }
            }
            self.app.take_input();
        }
        if !self.app.has_queued_input() && std::mem::take(&mut self.reader_waits) {
            // An error means that the reader has ended, and has sent `Terminate`.
            let _ = self.read_on.send(());
        }
        Ok(ControlFlow::Continue(()))
    }
}

/// Lends the terminal to something else.
fn away<T>(
    screen: &mut terminal::Terminal,
    mouse: bool,
    other: impl FnOnce() -> T,
) -> io::Result<T> {
    terminal::restore();
    let result = other();
    *screen = terminal::take(mouse)?;
    Ok(result)
}

fn suspend() -> io::Result<()> {
    #[cfg(unix)]
    signal_hook::low_level::raise(signal_hook::consts::SIGTSTP)?;
    Ok(())
}

/// After each batch the reader waits to be told to go on, so it never competes with an editor for keys.
fn read_input(sender: Sender<Wakeup>) -> Sender<()> {
    let (read_on, told) = mpsc::channel();
    let batch = || -> io::Result<Vec<Event>> {
        let mut events = vec![event::read()?];
        while event::poll(Duration::from_micros(50))? {
            events.push(event::read()?);
        }
        Ok(events)
    };
    std::thread::spawn(move || {
        loop {
            let wakeup = batch().map_or(Wakeup::Terminate, Wakeup::Input);
            if sender.send(wakeup).is_err() || told.recv().is_err() {
                return;
            }
        }
    });
    read_on
}

#[cfg(unix)]
fn forward_signals(sender: Sender<Wakeup>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT])?;
    std::thread::spawn(move || {
        for _ in signals.forever() {
            if sender.send(Wakeup::Terminate).is_err() {
                return;
            }
        }
    });
    Ok(())
}
