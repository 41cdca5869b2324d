//! How often a behaviour occurred, and whether two such counts really differ.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::Sample;

/// A difference that chance gives more often than this is within chance.
const SIGNIFICANCE: f64 = 0.05;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rate {
    pub hits: usize,
    pub of: usize,
}

impl Rate {
    /// Among the samples that are evidence.
    pub fn of_samples(samples: &[Sample]) -> Rate {
        Rate {
            hits: samples.iter().filter(|one| one.hit == Some(true)).count(),
            of: samples.iter().filter(|one| one.flaw.is_none()).count(),
        }
    }

    /// With more samples that show nothing, all taken for hits or all for misses.
    pub fn with_unclear(self, count: usize, as_hits: bool) -> Rate {
        Rate {
            hits: self.hits + if as_hits { count } else { 0 },
            of: self.of + count,
        }
    }

    pub fn misses(self) -> usize {
        self.of - self.hits
    }

    /// The likely true rate, by Laplace's rule of succession, which never gives 0 or 1.
    pub fn estimate(self) -> f64 {
        (self.hits as f64 + 1.0) / (self.of as f64 + 2.0)
    }

    /// How often chance alone would put this so far below `other`, by Fisher's exact test.
    pub fn chance_below(self, other: Rate) -> f64 {
        let hits = self.hits + other.hits;
        let all_ways = log_choose(self.of + other.of, hits);
        let own_hits = hits.saturating_sub(other.of)..=self.hits;
        own_hits
            .map(|own| log_choose(self.of, own) + log_choose(other.of, hits - own))
            .map(|ways| (ways - all_ways).exp())
            .sum()
    }

    pub fn differs_from(self, other: Rate) -> bool {
        self.chance_below(other).min(other.chance_below(self)) <= SIGNIFICANCE / 2.0
    }
}

fn log_choose(all: usize, chosen: usize) -> f64 {
    log_factorial(all) - log_factorial(chosen) - log_factorial(all - chosen)
}

/// By Stirling's series, which from 20 on is right to twelve places.
fn log_factorial(number: usize) -> f64 {
    if number < 20 {
        return ((1..=number as u64).product::<u64>() as f64).ln();
    }
    let n = number as f64;
    let series = 1.0 / (12.0 * n) - 1.0 / (360.0 * n.powi(3)) + 1.0 / (1260.0 * n.powi(5));
    n * n.ln() - n + (std::f64::consts::TAU * n).ln() / 2.0 + series
}

impl AddAssign for Rate {
    fn add_assign(&mut self, more: Rate) {
        self.hits += more.hits;
        self.of += more.of;
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {}", self.hits, self.of)
    }
}
