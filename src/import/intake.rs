//! Turns what files give into turns and problems, and refuses a file that gives no turn or was not
//! read whole.

use std::path::Path;

use super::file::Entry;
use super::tree::Builder;
use super::{Event, Progress, refusal};
use crate::model::{Place, Problem};
use crate::text::thousands;
use crate::{Error, Result, limits};

pub struct Intake {
    builder: Builder,
    current: FileSoFar,
}

/// What the file that is being read has given.
#[derive(Default)]
struct FileSoFar {
    has_turn: bool,
    problems: usize,
    first_problem: Option<Problem>,
}

impl Intake {
    pub fn new(builder: Builder) -> Intake {
        Intake {
            builder,
            current: FileSoFar::default(),
        }
    }

    pub fn take(&mut self, entry: Entry, progress: Progress) -> Result<Option<Event>> {
        match entry {
            Entry::Call { file, call } => {
                let line = call.line;
                match self.builder.turn(*call, &file) {
                    Ok(turn) => {
                        self.current.has_turn |= turn.is_some();
                        Ok(turn.map(|turn| Event::Turn(turn, progress)))
                    }
                    Err(message) => self.problem(Problem {
                        place: Place { file, line },
                        message,
                    }),
                }
            }
            Entry::Problem(problem) => self.problem(problem),
            Entry::End(mut ending) => {
                let so_far = std::mem::take(&mut self.current);
                if !so_far.has_turn {
                    let problem = so_far.first_problem.or(ending.unfinished.take());
                    return Err(refusal::no_call(&ending, problem));
                }
                match &ending.shortfall {
                    Some(shortfall) => Err(refusal::not_whole(&ending, shortfall)),
                    None => Ok(None),
                }
            }
        }
    }

    fn problem(&mut self, problem: Problem) -> Result<Option<Event>> {
        self.current.problems += 1;
        if self.current.problems > limits::BAD_LINES {
            let limit = thousands(limits::BAD_LINES as i64);
            let message = format!(
                "over the limit of {limit} lines that cannot be read; filter them out first"
            );
            return Err(Error::invalid(
                Path::new(&*problem.place.file),
                Some(problem.place.line),
                message,
            ));
        }
        self.current
            .first_problem
            .get_or_insert_with(|| problem.clone());
        Ok(Some(Event::Problem(problem)))
    }
}
