//! Turns arrive one by one from a background loader, so the first screen does not wait.

use std::ops::ControlFlow;

use crate::Error;
use crate::import::{self, Event, Input, Mode, Progress};
use crate::model::Trace;
use crate::text::counted;
use crate::ui::App;
use crate::ui::state::{Run, Screen, View};

impl App {
    pub(in crate::ui) fn open_trace(&mut self, inputs: Vec<Input>, turn: Option<usize>) {
        self.remember_position();
        let loading = Some(Progress {
            bytes_read: 0,
            bytes_total: inputs.iter().map(Input::size).sum(),
        });
        self.run = Run {
            inputs: inputs.clone(),
            wanted: turn,
            resume: turn.is_none(),
            loading,
            ..Run::default()
        };
        (self.screen, self.trace_view, self.review) =
            (Screen::Trace, View::default(), Default::default());

        let (post, ticket, models) = (
            self.jobs.post(),
            self.run.lease.ticket(),
            self.setup.models.clone(),
        );
        std::thread::spawn(move || {
            let send = |event: Result<Option<Event>, Error>| {
                let current = ticket.clone();
                post.send(move |app| {
                    if !current.has_expired() {
                        app.on_load(event);
                    }
                })
            };
            let mut settled = false;
            let ended = import::stream(&inputs, &models, Mode::Follow, |event| {
                // Waking the screen for nothing would cost CPU while idle.
                let is_news = !(settled && matches!(event, Event::Idle));
                settled = matches!(event, Event::Idle | Event::CaughtUp(_));
                let heard = !ticket.has_expired() && (!is_news || send(Ok(Some(event))));
                if heard {
                    ControlFlow::Continue(())
                } else {
                    ControlFlow::Break(())
                }
            });
            send(ended.map(|()| None));
        });
    }

    fn on_load(&mut self, event: Result<Option<Event>, Error>) {
        let run = &mut self.run;
        match event {
            Ok(Some(Event::Turn(turn, progress))) => {
                run.sizes.push(turn.tokens());
                run.recorded.turns.push(turn.clone());
                run.trace.turns.push(turn);
                (run.loading, run.stale) = (Some(progress), true);
            }
            Ok(Some(Event::Problem(problem))) => run.recorded.problems.push(problem),
            Ok(Some(Event::CaughtUp(unfinished))) => {
                (run.unfinished, run.loading) = (unfinished, None);
                let absent = run
                    .wanted
                    .take_if(|number| run.trace.numbered(*number).is_err());
                if let Some(number) = absent.filter(|_| run.restarts == 0) {
                    let count = counted(run.trace.turns.len(), "turn");
                    self.warn(format!("there is no turn {number}: the trace has {count}"));
                }
            }
            Ok(Some(Event::Restarted)) => {
                (run.recorded, run.trace) = (Trace::default(), Trace::default());
                (run.sizes, run.marks, run.analysed) = (Vec::new(), Vec::new(), 0);
                (run.wanted, run.current, run.restarts) = (Some(run.current), 0, run.restarts + 1);
                for pinned in run
                    .pinned
                    .iter_mut()
                    .filter(|pinned| pinned.name.starts_with("pinned"))
                {
                    pinned.name = format!("turn {} of the earlier file", pinned.turn.id.number());
                }
                self.trace_view
                    .show(&Trace::default(), Default::default(), None);
                self.review = Default::default();
                self.tell("the file was replaced, and is read again");
            }
            Ok(Some(Event::Idle)) => {}
            Ok(None) => run.loading = None,
            Err(error) => {
                run.loading = None;
                if self.is_starting && run.trace.turns.is_empty() {
                    self.fail(error)
                } else {
                    self.warn(error)
                }
            }
        }
    }

    /// Shows the turn that the newly loaded ones call for.
    pub(super) fn keep_up(&mut self) {
        let run = &mut self.run;
        // The first turn is shown before it is counted.
        if let (Some(size), Some(first)) = (run.sizes.first_mut(), run.trace.turns.first()) {
            *size = first.tokens();
            self.is_starting = false;
        }
        let count = run.trace.turns.len();
        let number = match run.wanted.take_if(|number| (1..=count).contains(number)) {
            _ if run.following => count,
            Some(number) => number,
            None => run.current.max(1),
        };
        if number != run.current {
            self.show_turn(number);
        } else if !self.trace_view.counted && self.trace_view.turn.tally.is_some() {
            self.trace_view.rebuild();
        }
    }
}
