//! Slow work, off the drawing thread. A job ends by sending a change to make to the state.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::Sender;

use crossterm::event::Event;

use super::App;

pub type Update = Box<dyn FnOnce(&mut App) + Send>;
type Job = Box<dyn FnOnce() -> Update + Send>;

pub enum Message {
    Input(Vec<Event>),
    Update(Update),
    /// A signal asked us to end, or the terminal is gone.
    Terminate,
}

/// Each lane runs one job at a time, and a newer job replaces the one that waits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Lane {
    Highlight,
    Analysis,
    Checks,
    Search,
    List,
    Detail,
    Assembly,
    Draft,
    Preview,
    Export,
}

pub struct Jobs {
    sender: Sender<Message>,
    /// The busy lanes, each with its waiting job.
    busy: HashMap<Lane, Option<Job>>,
}

impl Jobs {
    pub fn new(sender: Sender<Message>) -> Jobs {
        Jobs {
            sender,
            busy: HashMap::new(),
        }
    }

    pub fn run<T: Send + 'static>(
        &mut self,
        lane: Lane,
        work: impl FnOnce() -> T + Send + 'static,
        apply: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let job: Job = Box::new(|| {
            let result = work();
            Box::new(|app| apply(app, result))
        });
        match self.busy.get_mut(&lane) {
            Some(waiting) => *waiting = Some(job),
            None => self.start(lane, job),
        }
    }

    fn start(&mut self, lane: Lane, job: Job) {
        self.busy.insert(lane, None);
        let post = self.post();
        std::thread::spawn(move || {
            // Whoever waits for a job that panicked would wait for ever.
            let update = catch_unwind(AssertUnwindSafe(job))
                .unwrap_or_else(|panic| Box::new(|_| resume_unwind(panic)));
            post.send(move |app| {
                if let Some(waiting) = app.jobs.busy.remove(&lane).flatten() {
                    app.jobs.start(lane, waiting);
                }
                update(app);
            })
        });
    }

    pub fn is_busy(&self, lane: Lane) -> bool {
        self.busy.contains_key(&lane)
    }

    pub fn is_idle(&self) -> bool {
        self.busy.is_empty()
    }

    pub fn post(&self) -> Post {
        Post(self.sender.clone())
    }
}

/// Lets a long-lived thread change the state.
#[derive(Clone)]
pub struct Post(Sender<Message>);

impl Post {
    /// False once the interface has ended.
    pub fn send(&self, update: impl FnOnce(&mut App) + Send + 'static) -> bool {
        self.0.send(Message::Update(Box::new(update))).is_ok()
    }
}
