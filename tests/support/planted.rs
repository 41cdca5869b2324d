//! A seeded stand-in for a model, whose behaviour has causes that the caller planted.

use promptscope::internals::experiment::order_in_round;
use promptscope::internals::experiment::search::{Conclusion, Sampler, Seen, Step, search};
use promptscope::internals::results::{Rate, Verdict};
use promptscope::{Error, Result};

pub const SENTENCES: usize = 200;
const MAX_CALLS: usize = 200;

/// The behaviour has the first rate while any cause is left, or if it has none, and otherwise the second.
#[derive(Clone, Copy)]
pub struct Case {
    pub causes: usize,
    pub rates: (f64, f64),
    pub drift: Drift,
}

/// How the server changes during a run. While it is off, the behaviour has the second rate.
#[derive(Debug, Clone, Copy)]
pub enum Drift {
    Steady,
    /// It goes off for good, at a seeded call.
    Stops,
    /// It goes off at a seeded call, for a seeded while.
    Pauses,
    /// It is on and off by turns, in stretches of a seeded length.
    Flickers,
}

pub struct Tally {
    /// The runs that named exactly the planted causes, or none where there are none.
    pub right: usize,
    /// The runs that named a sentence which is no cause.
    pub wrong: usize,
    pub median_samples: usize,
}

struct Planted {
    causes: Vec<usize>,
    case: Case,
    /// The call at which the drift starts, and its length.
    drift: (usize, usize),
    random: fastrand::Rng,
    samples: usize,
}

impl Planted {
    fn is_off(&self) -> bool {
        let (start, length) = self.drift;
        match self.case.drift {
            Drift::Steady => false,
            Drift::Stops => self.samples >= start,
            Drift::Pauses => (start..start + length).contains(&self.samples),
            Drift::Flickers => self.samples / length % 2 == 1,
        }
    }

    fn shows_behaviour(&mut self, changes: &[usize]) -> bool {
        let is_caused = self.causes.iter().any(|cause| !changes.contains(cause));
        let (high, low) = self.case.rates;
        let is_high = (is_caused || self.causes.is_empty()) && !self.is_off();
        self.samples += 1;
        self.random.f64() < if is_high { high } else { low }
    }
}

impl Sampler for Planted {
    fn sample(&mut self, variants: &[Vec<usize>], count: usize, _: Step) -> Result<Vec<Seen>> {
        if self.samples + count * variants.len() > MAX_CALLS {
            return Err(Error::OutOfCalls { limit: MAX_CALLS });
        }
        let mut seen = vec![Seen::default(); variants.len()];
        for round in 0..count {
            for index in order_in_round(round, variants.len()) {
                let hits = self.shows_behaviour(&variants[index]).into();
                seen[index].rate += Rate { hits, of: 1 };
            }
        }
        Ok(seen)
    }
}

impl Case {
    pub fn tally(self, runs: usize) -> Tally {
        let mut samples = Vec::new();
        let mut tally = Tally {
            right: 0,
            wrong: 0,
            median_samples: 0,
        };
        for seed in 0..runs {
            let (model, conclusion) = self.run(seed as u64);
            let named: Vec<usize> = conclusion.found.iter().map(|found| found.change).collect();
            assert_eq!(conclusion.verdict == Verdict::Found, !named.is_empty());
            tally.right += usize::from(named == model.causes);
            tally.wrong += usize::from(named.iter().any(|one| !model.causes.contains(one)));
            samples.push(model.samples);
        }
        samples.sort_unstable();
        tally.median_samples = samples[runs / 2];
        tally
    }

    fn run(self, seed: u64) -> (Planted, Conclusion) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut causes = random.choose_multiple(0..SENTENCES, self.causes);
        causes.sort_unstable();
        let mut model = Planted {
            causes,
            case: self,
            drift: (random.usize(5..80), random.usize(1..50)),
            random,
            samples: 0,
        };
        let conclusion = search(&[0..0, 0..SENTENCES], &mut model).unwrap();
        (model, conclusion)
    }
}
