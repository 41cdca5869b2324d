//! The interface without a terminal, for screen snapshots and benchmarks.

use std::sync::mpsc::{self, Receiver};

use crossterm::event::{Event, KeyCode};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use crate::Result;
use crate::text::width;
use crate::ui::app::App;
use crate::ui::keys;
use crate::ui::shell::{Launch, Wakeup};

pub struct Headless {
    app: App,
    wakeups: Receiver<Wakeup>,
    size: Size,
}

impl Headless {
    pub fn new(launch: Launch, width: u16, height: u16) -> Headless {
        let (sender, wakeups) = mpsc::channel();
        Headless {
            app: App::new(launch, sender),
            wakeups,
            size: Size::new(width, height),
        }
    }

    pub fn resize(&mut self, width: u16, height: u16) {
        self.size = Size::new(width, height);
    }

    /// Passes on one event, without waiting for the work that it starts.
    pub fn send(&mut self, event: Event) {
        self.app.queue_input([event]);
        self.take_input();
    }

    /// There is no terminal to carry out effects on, so they are dropped.
    fn take_input(&mut self) {
        self.app.take_input();
        while self.app.shell.next_effect().is_some() {}
    }

    /// Presses each of the space-separated keys, as the key reference spells them, and waits for
    /// its work. Any other word is typed.
    pub fn press(&mut self, keys: &str) -> &mut Headless {
        for word in keys.split_whitespace() {
            let typed = || word.chars().map(|c| KeyCode::Char(c).into()).collect();
            for key in keys::parse(word).map_or_else(typed, |key| vec![key]) {
                self.settle().send(Event::Key(key));
            }
        }
        self.settle()
    }

    /// Waits until nothing is loading or being worked out.
    pub fn settle(&mut self) -> &mut Headless {
        self.app.prepare(self.size);
        while self.app.is_working() && !self.app.shell.has_failed() {
            let first = self.wakeups.recv();
            for wakeup in first.into_iter().chain(self.wakeups.try_iter()) {
                if let Wakeup::Update(update) = wakeup {
                    self.app.receive(update);
                }
            }
            self.take_input();
            self.app.prepare(self.size);
        }
        self
    }

    /// Draws one frame.
    pub fn draw(&mut self) -> Buffer {
        self.draw_while_resizing(self.size.width, self.size.height)
    }

    /// Draws one frame in a window that takes this size just after the frame was prepared.
    pub fn draw_while_resizing(&mut self, width: u16, height: u16) -> Buffer {
        self.app.prepare(self.size);
        self.resize(width, height);
        let Ok(mut terminal) = Terminal::new(TestBackend::new(self.size.width, self.size.height));
        let Ok(frame) = terminal.draw(|frame| self.app.paint(frame));
        frame.buffer.clone()
    }

    /// One frame as plain text.
    pub fn screen(&mut self) -> String {
        let buffer = self.draw();
        let line = |cells: &[ratatui::buffer::Cell]| {
            let mut line = String::new();
            let mut column = 0;
            while let Some(cell) = cells.get(column) {
                line += cell.symbol();
                column += width(cell.symbol()).max(1);
            }
            line.trim_end().to_owned() + "\n"
        };
        buffer
            .content
            .chunks(self.size.width.max(1).into())
            .map(line)
            .collect()
    }

    /// Ends as quitting does.
    pub fn close(&mut self) -> Result<()> {
        self.app.close()
    }
}
