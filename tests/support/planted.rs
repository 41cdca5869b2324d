//! A seeded stand-in for a model, whose behaviour has causes that the caller planted.

use promptscope::internals::experiment::search::{Conclusion, Sampler, Step, search};
use promptscope::internals::results::{Rate, Verdict};
use promptscope::{Error, Result};

pub const SENTENCES: usize = 200;
const MAX_CALLS: usize = 200;

/// The behaviour has the first rate while any cause is left, and the second otherwise.
#[derive(Clone, Copy)]
pub struct Case {
    pub causes: usize,
    pub rates: (f64, f64),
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
    rates: (f64, f64),
    random: fastrand::Rng,
    samples: usize,
}

impl Sampler for Planted {
    fn sample(&mut self, changes: &[usize], count: usize, _: Step) -> Result<Rate> {
        if self.samples + count > MAX_CALLS {
            return Err(Error::OutOfCalls { limit: MAX_CALLS });
        }
        self.samples += count;
        let is_caused = self.causes.iter().any(|cause| !changes.contains(cause));
        let chance = if is_caused {
            self.rates.0
        } else {
            self.rates.1
        };
        let hits = (0..count).filter(|_| self.random.f64() < chance).count();
        Ok(Rate { hits, of: count })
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
            rates: self.rates,
            random,
            samples: 0,
        };
        let conclusion = search(&[0..0, 0..SENTENCES], &mut model).unwrap();
        (model, conclusion)
    }
}
