//! Finds the few changes, among many, that stop a behaviour. It knows nothing of prompts or sockets.
//!
//! The changes stand in a row, and the search looks for the shortest start of that row which stops
//! the behaviour. Its last change is needed. If that one is not enough alone, it is kept and the
//! search goes on before it. So two causes are found where either is enough.
//!
//! One sample can mislead, so the halving never discards a half. It keeps a probability for each
//! change, and always cuts where half of the probability lies on each side.

use std::ops::Range;

use crate::results::{Rate, Verdict};
use crate::{Error, Result};

const BASELINE_STEP: usize = 5;
const BASELINE: Range<usize> = 10..25;
const ENOUGH_HITS: usize = 4;
/// Samples are taken this many at a time.
const STEP: usize = 2;
/// A behaviour counts as stopped once its rate falls to this share of the baseline.
const STOPPED_SHARE: f64 = 0.25;
/// The odds at which a test ends, and the samples at which it ends anyway.
const DECISIVE_ODDS: f64 = 100.0;
const LONGEST_TEST: usize = 24;
const LOCATED: f64 = 0.95;
const LONGEST_HALVING: usize = 100;
const MOST_CAUSES: usize = 4;
const MOST_ATTEMPTS: usize = 2;
/// How many pieces of the row are tried alone, if changing all of it does not help.
const BLOCKS: usize = 4;
/// The sizes at which a confirmation is judged, and how seldom chance may pass it at each.
const CONFIRMATIONS: [usize; 4] = [10, 16, 24, 32];
const CONFIRMED: f64 = 0.01;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Reproducing,
    Narrowing,
    Confirming,
}

pub trait Sampler {
    /// Takes `count` new samples with these ascending changes made. Fails with [`Error::Unsendable`]
    /// if they cannot be made together, and with [`Error::OutOfCalls`] at the limit.
    fn sample(&mut self, changes: &[usize], count: usize, step: Step) -> Result<Rate>;
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub baseline: Rate,
    pub found: Vec<Found>,
}

#[derive(Debug, Clone, Copy)]
pub struct Found {
    pub change: usize,
    pub alone: Rate,
    /// The rate with all the needed changes made, if this one is not enough alone.
    pub together: Option<Rate>,
}

/// Each of the `rows` is searched by itself.
pub fn search(rows: &[Range<usize>], sampler: &mut dyn Sampler) -> Result<Conclusion> {
    let mut search = Search {
        sampler,
        baseline: Rate::default(),
        found: Vec::new(),
    };
    let verdict = match search.run(rows) {
        Ok(_) | Err(Error::OutOfCalls { .. }) if !search.found.is_empty() => Verdict::Found,
        Err(Error::OutOfCalls { .. }) => Verdict::OutOfCalls,
        ended => ended?,
    };
    Ok(Conclusion {
        verdict,
        baseline: search.baseline,
        found: search.found,
    })
}

struct Search<'a> {
    sampler: &'a mut dyn Sampler,
    baseline: Rate,
    found: Vec<Found>,
}

impl Search<'_> {
    /// Runs the search. The verdict that it returns applies only if `found` stays empty.
    fn run(&mut self, rows: &[Range<usize>]) -> Result<Verdict> {
        if !self.recurs()? {
            return Ok(Verdict::NotReproduced);
        }
        for row in rows.iter().filter(|row| !row.is_empty()) {
            if self.search_row(row.clone())? || row.len() == 1 {
                continue;
            }
            // Changing the whole row can cause the behaviour too, as when a reply omits a fact
            // because all the context is gone. So smaller blocks are tried as well.
            let size = row.len().div_ceil(BLOCKS);
            for start in row.clone().step_by(size) {
                if !self.found.is_empty() || self.search_row(start..row.end.min(start + size))? {
                    break;
                }
            }
        }
        Ok(Verdict::None)
    }

    fn recurs(&mut self) -> Result<bool> {
        while self.baseline.of < BASELINE.end {
            self.baseline += self.sampler.sample(&[], BASELINE_STEP, Step::Reproducing)?;
            if self.baseline.of >= BASELINE.start && self.baseline.hits >= ENOUGH_HITS {
                return Ok(true);
            }
            if self.baseline.of > BASELINE.start && self.baseline.hits == 0 {
                break;
            }
        }
        Ok(false)
    }

    /// Whether changing all of the row stops the behaviour. What is confirmed goes to `found`.
    fn search_row(&mut self, row: Range<usize>) -> Result<bool> {
        let Some(stopped) = self.stopped_by(&with(row.clone(), &[]))? else {
            return Ok(false);
        };
        for _ in 0..MOST_ATTEMPTS {
            if let Some(changes) = self.narrow(row.clone(), stopped)?
                && self.confirm(&changes)?
            {
                break;
            }
        }
        Ok(true)
    }

    /// A few changes that seem to stop the behaviour, none of which can be spared.
    fn narrow(&mut self, mut row: Range<usize>, stopped: Rate) -> Result<Option<Vec<usize>>> {
        let mut needed = Vec::new();
        while !row.is_empty() && needed.len() < MOST_CAUSES {
            row.end = self.halve(row.clone(), &needed, stopped)?;
            needed.insert(0, row.end);
            if self.stopped_by(&needed)?.is_some() {
                return self.fewest(needed).map(Some);
            }
            if self.stopped_by(&with(row.clone(), &needed))?.is_none() {
                break;
            }
        }
        Ok(None)
    }

    fn fewest(&mut self, mut needed: Vec<usize>) -> Result<Vec<usize>> {
        // The first is needed, since the others did not stop the behaviour without it.
        for index in (1..needed.len()).rev() {
            let mut others = needed.clone();
            others.remove(index);
            if self.stopped_by(&others)?.is_some() {
                needed = others;
            }
        }
        Ok(needed)
    }

    /// The last change of the shortest start of `row` that, with `needed`, stops the behaviour.
    fn halve(&mut self, row: Range<usize>, needed: &[usize], stopped: Rate) -> Result<usize> {
        let high = self.baseline.estimate();
        let low = stopped.estimate().min(high * STOPPED_SHARE);
        let mut chances = vec![1.0 / row.len() as f64; row.len()];
        for _ in (0..LONGEST_HALVING).step_by(STEP) {
            if chances[likeliest(&chances)] >= LOCATED {
                break;
            }
            let cut = middle(&chances);
            let rate = self.sample(
                &with(row.start..row.start + cut, needed),
                STEP,
                Step::Narrowing,
            )?;
            let (before, after) = chances.split_at_mut(cut);
            for chance in before {
                *chance *= likelihood(rate, low);
            }
            for chance in after {
                *chance *= likelihood(rate, high);
            }
            let total: f64 = chances.iter().sum();
            chances.iter_mut().for_each(|chance| *chance /= total);
        }
        Ok(row.start + likeliest(&chances))
    }

    /// The rate with these changes, if they stop the behaviour. This is Wald's sequential test.
    fn stopped_by(&mut self, changes: &[usize]) -> Result<Option<Rate>> {
        let high = self.baseline.estimate();
        let mut rate = Rate::default();
        loop {
            rate += self.sample(changes, STEP, Step::Narrowing)?;
            let odds = likelihood(rate, high * STOPPED_SHARE) / likelihood(rate, high);
            let is_decided = !(1.0 / DECISIVE_ODDS..DECISIVE_ODDS).contains(&odds);
            if is_decided || rate.of >= LONGEST_TEST {
                return Ok((odds > 1.0).then_some(rate));
            }
        }
    }

    /// Tests the changes on new samples, since those that picked them are biased in their favour.
    fn confirm(&mut self, changes: &[usize]) -> Result<bool> {
        let mut rate = Rate::default();
        for size in CONFIRMATIONS {
            rate += self.sample(changes, size - rate.of, Step::Confirming)?;
            if self.baseline.of < size {
                self.baseline +=
                    self.sampler
                        .sample(&[], size - self.baseline.of, Step::Confirming)?;
            }
            if rate.estimate() >= self.baseline.estimate() {
                break;
            }
            if rate.chance_below(self.baseline) <= CONFIRMED {
                self.report(changes, rate)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn report(&mut self, changes: &[usize], rate: Rate) -> Result<()> {
        let mut found = Vec::new();
        for &change in changes {
            let mut one = Found {
                change,
                alone: rate,
                together: None,
            };
            if changes.len() > 1 {
                one.together = Some(rate);
                one.alone = match self
                    .sampler
                    .sample(&[change], CONFIRMATIONS[0], Step::Confirming)
                {
                    Err(Error::Unsendable(_) | Error::OutOfCalls { .. }) => Rate::default(),
                    sampled => sampled?,
                };
            }
            found.push(one);
        }
        self.found.extend(found);
        Ok(())
    }

    /// Changes that cannot be sent count as not stopping the behaviour.
    fn sample(&mut self, changes: &[usize], count: usize, step: Step) -> Result<Rate> {
        match self.sampler.sample(changes, count, step) {
            Err(Error::Unsendable(_)) => Ok(Rate {
                hits: count,
                of: count,
            }),
            sampled => sampled,
        }
    }
}

/// A start of a row, and the later changes that are made anyway.
fn with(start: Range<usize>, needed: &[usize]) -> Vec<usize> {
    start.chain(needed.iter().copied()).collect()
}

fn likelihood(rate: Rate, chance: f64) -> f64 {
    chance.powi(rate.hits as i32) * (1.0 - chance).powi(rate.misses() as i32)
}

fn likeliest(chances: &[f64]) -> usize {
    let places = 0..chances.len();
    places
        .max_by(|a, b| chances[*a].total_cmp(&chances[*b]))
        .unwrap_or(0)
}

/// The cut that parts the probability most evenly, with something on both sides.
fn middle(chances: &[f64]) -> usize {
    let mut best = (1, f64::INFINITY);
    let mut before = 0.0;
    for cut in 1..chances.len() {
        before += chances[cut - 1];
        let unevenness = (before - 0.5_f64).abs();
        if unevenness < best.1 {
            best = (cut, unevenness);
        }
    }
    best.0
}
