//! Sleep until something happens, apply all that is waiting, draw once.

use std::io;
use std::ops::ControlFlow;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use crossterm::event::{self, Event};

use super::clipboard::Clipboard;
use super::{external_editor, terminal};
use crate::ui::jobs::Message;
use crate::ui::state::Effect;
use crate::ui::{App, Launch, draw};
use crate::{Error, Result};

/// A load sends thousands of updates a second. Unless a key arrives, they are drawn this often.
const FRAME: Duration = Duration::from_millis(30);

/// How long a frame waits for colours or a diff that are nearly ready, so that nothing flickers.
const GRACE: Duration = Duration::from_millis(4);

pub fn run(launch: Launch) -> Result<()> {
    let (sender, messages) = mpsc::channel();
    let mut app = App::new(launch, sender.clone());
    // A file that is no trace is an error on the command line, not a screen that flashes by.
    let deadline = Instant::now() + Duration::from_millis(50);
    while app.awaits_first_turn()
        && let Ok(Message::Update(update)) =
            messages.recv_timeout(deadline.saturating_duration_since(Instant::now()))
    {
        update(&mut app);
    }
    if let Some(error) = app.fatal.take() {
        return Err(error);
    }

    let _guard = terminal::Guard::new();
    let screen = terminal::take(app.setup.mouse).map_err(Error::Output)?;
    #[cfg(unix)]
    forward_signals(sender.clone()).map_err(Error::Output)?;
    let read_on = read_input(sender);
    let session = Session {
        app,
        screen,
        clipboard: Clipboard::default(),
        messages,
        read_on,
        reader_waits: false,
    };
    // Never dropped: freeing a large trace is slow, and the screen would complain if the terminal is gone.
    let session = Box::leak(Box::new(session));
    let ended = session.interact();
    terminal::restore();
    let closed = session.app.close();
    ended.map_err(Error::Output).and(closed)
}

struct Session {
    app: App,
    screen: terminal::Terminal,
    clipboard: Clipboard,
    messages: Receiver<Message>,
    read_on: Sender<()>,
    /// Whether the thread that reads input is waiting to be told to go on.
    reader_waits: bool,
}

impl Session {
    fn interact(&mut self) -> io::Result<()> {
        let mut drawn = Instant::now();
        loop {
            self.app.prepare(self.screen.size()?);
            let soon = self
                .app
                .is_about_to_change()
                .then(|| self.messages.recv_timeout(GRACE).ok())
                .flatten();
            if soon.is_none() || drawn.elapsed() > FRAME {
                self.screen.draw(|frame| draw::screen(&self.app, frame))?;
                drawn = Instant::now();
            }
            let first = soon.or_else(|| self.messages.recv().ok());
            if self.receive(first, drawn + FRAME).is_break() || self.act()?.is_break() {
                return Ok(());
            }
        }
    }

    /// Takes in messages until input arrives, the queue is empty, or the next frame is due.
    fn receive(&mut self, mut message: Option<Message>, next_frame: Instant) -> ControlFlow<()> {
        loop {
            match message {
                None => return ControlFlow::Continue(()),
                Some(Message::Terminate) => return ControlFlow::Break(()),
                Some(Message::Input(events)) => {
                    self.app.typed_ahead.extend(events);
                    self.reader_waits = true;
                    return ControlFlow::Continue(());
                }
                Some(Message::Update(update)) => update(&mut self.app),
            }
            let left = next_frame.checked_duration_since(Instant::now());
            message = left.and_then(|left| {
                self.messages
                    .recv_timeout(if self.app.is_loading() {
                        left
                    } else {
                        Duration::ZERO
                    })
                    .ok()
            });
        }
    }

    fn act(&mut self) -> io::Result<ControlFlow<()>> {
        self.app.take_input();
        while let Some(effect) = self.app.effects.pop() {
            let (app, screen) = (&mut self.app, &mut self.screen);
            match effect {
                Effect::Quit => return Ok(ControlFlow::Break(())),
                Effect::Copy(text) => app.report(self.clipboard.copy(&text)),
                Effect::CaptureMouse => terminal::capture_mouse(app.setup.mouse)?,
                Effect::Redraw => *screen = terminal::take(app.setup.mouse)?,
                Effect::Suspend => away(screen, app.setup.mouse, suspend)??,
                Effect::RunEditor { path, line, then } => then(
                    app,
                    away(screen, app.setup.mouse, || {
                        external_editor::edit(&path, line)
                    })?,
                ),
            }
            app.take_input();
        }
        if self.app.typed_ahead.is_empty() && std::mem::take(&mut self.reader_waits) {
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
fn read_input(sender: Sender<Message>) -> Sender<()> {
    let (read_on, told) = mpsc::channel();
    let batch = || -> io::Result<Vec<Event>> {
        let mut events = vec![event::read()?];
        while event::poll(Duration::from_micros(50))? {
            events.push(event::read()?);
        }
        Ok(events)
    };
    std::thread::spawn(move || {
        while sender
            .send(batch().map_or(Message::Terminate, Message::Input))
            .is_ok()
            && told.recv().is_ok()
        {}
    });
    read_on
}

#[cfg(unix)]
fn forward_signals(sender: Sender<Message>) -> io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    let mut signals = signal_hook::iterator::Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT])?;
    std::thread::spawn(move || {
        signals
            .forever()
            .try_for_each(|_| sender.send(Message::Terminate))
            .is_ok()
    });
    Ok(())
}
