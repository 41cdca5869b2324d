//! One small language that selects turns, describes a behaviour and states a rule.
//! `docs/filters.md` describes it for users.

mod expect;
mod matching;
mod parse;
mod pattern;
mod proposal;
mod scenario;
mod term;
mod topic;
mod waiver;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

pub use expect::Expectation;
pub use parse::quoted;
pub use proposal::Proposal;
pub use scenario::{expected_reply, failures_in, test_scenario};
pub use term::TurnRange;
pub use topic::Topic;
pub use waiver::Waivers;

use crate::cancel::Cancel;
use crate::checks::{EXPECTATION, Finding};
use crate::model::{Trace, Turn, TurnId};
use crate::notes::{PlacedNote, Verdicts};
use crate::parallel::in_stretches;
use crate::{Error, Result};
use matching::Judge;
use term::{Term, Test};

/// Fewer turns than this are judged sooner than a thread is worth starting.
const FEWEST_FOR_A_THREAD: usize = 2000;

/// Terms that must all hold. The default has none, and so holds for every turn.
#[derive(Debug, Clone, Default)]
pub struct Filter {
    terms: Vec<Term>,
}

/// What is known about a run besides its turns. Terms such as `finding:` and `verdict:` read it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Remarks<'a> {
    pub findings: &'a [Finding],
    pub notes: &'a [PlacedNote],
    pub verdicts: &'a Verdicts,
}

impl Filter {
    /// The error points at the term that is wrong.
    pub fn parse(written: &str) -> Result<Filter> {
        Ok(Filter {
            terms: parse::terms(written)?,
        })
    }

    /// Parses a filter that fresh replies are tested with.
    pub fn of_reply(written: &str) -> Result<Filter> {
        let filter = Filter::parse(written)?;
        if !filter.describes_reply() || filter.needs_findings() || filter.needs_notes() {
            return Err(Error::Usage(
                "describe the reply with calls:NAME or says:PATTERN; other terms are about the prompt, and a new reply has no findings or notes".into(),
            ));
        }
        Ok(filter)
    }

    /// Whether typed text starts with a filter's key or a slip of one, and so is not a plain search.
    pub fn is_meant_by(typed: &str) -> bool {
        parse::starts_with_key(typed)
    }

    /// Holds for the turns of any of these conversations.
    pub fn of_threads(ids: &[String]) -> Filter {
        let written: Vec<_> = ids
            .iter()
            .map(|id| format!("conversation:{}", quoted(id)))
            .collect();
        Filter::of_one(Test::AnyThread(ids.to_vec()), written.join(" or "))
    }

    pub fn of_turns(range: TurnRange) -> Filter {
        Filter::of_one(Test::Turns(range), format!("turn:{range}"))
    }

    fn of_one(test: Test, written: String) -> Filter {
        let term = Term {
            test,
            is_negated: false,
            written,
        };
        Filter { terms: vec![term] }
    }

    pub fn and(mut self, other: Filter) -> Filter {
        self.terms.extend(other.terms);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    fn has(&self, is_wanted: impl Fn(&Test) -> bool) -> bool {
        self.terms.iter().any(|term| is_wanted(&term.test))
    }

    pub fn needs_findings(&self) -> bool {
        self.has(|test| matches!(test, Test::Finding(_)))
    }

    pub fn needs_counts(&self) -> bool {
        self.has(|test| matches!(test, Test::Tokens(_)))
    }

    pub fn needs_times(&self) -> bool {
        self.has(|test| matches!(test, Test::After(_) | Test::Before(_)))
    }

    pub fn describes_reply(&self) -> bool {
        self.has(Test::reads_reply)
    }

    pub fn has_negation(&self) -> bool {
        self.terms.iter().any(|term| term.is_negated)
    }

    /// The calls that it asks for with certain arguments, with any. `None` if it asks for no such call.
    pub fn with_any_arguments(&self) -> Option<Filter> {
        let widened = |term: &Term| match &term.test {
            Test::Calls {
                tool,
                arguments: Some(_),
            } if !term.is_negated => Some(Term {
                test: Test::Calls {
                    tool: tool.clone(),
                    arguments: None,
                },
                ..term.clone()
            }),
            _ => None,
        };
        let terms: Vec<Term> = self.terms.iter().filter_map(widened).collect();
        (!terms.is_empty()).then_some(Filter { terms })
    }

    /// Whether it asks for `finding:expectation`.
    pub fn needs_rules(&self) -> bool {
        self.has(|test| matches!(test, Test::Finding(Some(EXPECTATION))))
    }

    pub fn needs_notes(&self) -> bool {
        self.has(Test::reads_notes)
    }

    pub fn needs_verdicts(&self) -> bool {
        self.has(Test::reads_verdicts)
    }

    /// The turns that it can tell anything about. Nobody knows whether a conversation that was not
    /// reviewed would fail, unless the filter asks for just those.
    pub fn usual_scope(&self) -> Filter {
        let asks_if_reviewed = self.has(|it| matches!(it, Test::Verdict(None) | Test::Reviewed));
        if self.needs_verdicts() && !asks_if_reviewed {
            Filter::of_one(Test::Reviewed, "is:reviewed".to_owned())
        } else {
            Filter::default()
        }
    }

    /// Tests a lone turn, such as one with a fresh reply. It has no findings and no notes.
    pub fn holds(&self, turn: &Turn) -> bool {
        self.judges(Remarks::default())
            .iter_mut()
            .all(|judge| judge.holds(turn, None))
    }

    /// The turns that it holds for, in order. Fails if it is cancelled, or asks for a time where the
    /// log's times cannot be read.
    pub fn select(&self, trace: &Trace, remarks: Remarks, cancel: &Cancel) -> Result<Vec<TurnId>> {
        if self.needs_times() {
            refuse_unread_times(trace)?;
        }
        let turns: Vec<&Turn> = trace.turns.iter().map(|turn| &**turn).collect();
        let stretches = in_stretches(&turns, FEWEST_FOR_A_THREAD, |turns| {
            // Threads that share a regular expression wait for each other.
            self.clone().select_among(turns, trace, remarks, cancel)
        });
        Ok(stretches.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn select_among(
        &self,
        turns: &[&Turn],
        trace: &Trace,
        remarks: Remarks,
        cancel: &Cancel,
    ) -> Result<Vec<TurnId>> {
        let mut judges = self.judges(remarks);
        let mut selected = Vec::new();
        for turn in turns {
            cancel.check()?;
            let before = trace.predecessor(turn).map(|before| &**before);
            if judges.iter_mut().all(|judge| judge.holds(turn, before)) {
                selected.push(turn.id);
            }
        }
        Ok(selected)
    }

    /// The quick ones come first, so that the slow ones see fewer turns.
    fn judges<'a>(&'a self, remarks: Remarks<'a>) -> Vec<Judge<'a>> {
        let mut terms: Vec<_> = self.terms.iter().collect();
        terms.sort_by_key(|term| term.test.reads_text());
        terms
            .into_iter()
            .map(|term| Judge::new(term, remarks))
            .collect()
    }
}

fn refuse_unread_times(trace: &Trace) -> Result<()> {
    for turn in &trace.turns {
        let cause = match &turn.time {
            Some(time) if time.is_ambiguous() => {
                format!("nothing shows which number of `{time}` is the day")
            }
            Some(time) if time.is_unread() => {
                format!("`{time}` cannot be read as a date")
            }
            _ => continue,
        };
        let message = format!("{cause}; write dates as 2026-03-01");
        let file = Path::new(&*turn.place.file);
        return Err(Error::invalid(file, Some(turn.place.line), message));
    }
    Ok(())
}

impl FromStr for Filter {
    type Err = Error;

    fn from_str(written: &str) -> Result<Filter> {
        Filter::parse(written)
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let terms: Vec<_> = self.terms.iter().map(|term| &*term.written).collect();
        f.write_str(&terms.join(" "))
    }
}
