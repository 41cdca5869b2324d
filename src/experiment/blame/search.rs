//! Finds the few changes, among many, that stop a behaviour. It knows nothing of prompts or sockets.
//!
//! The changes stand in a row, and the search looks for the shortest start of that row which stops
//! the behaviour. Its last change is needed. If that one is not enough alone, it is kept and the
//! search goes on before it. So two causes are found where either is enough.
//!
//! One sample can mislead, so the halving never discards a half. It keeps a probability for each
//! change, and always cuts where half of the probability lies on each side.
//!
//! None of that is proof, since the server may have shifted meanwhile. A cause is named only after
//! new samples, taken in turns with and without it, differ by more than chance. A sample that shows
//! nothing always counts against the claim.

use std::ops::{AddAssign, Range};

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
const CONFIRMED: f64 = 0.004;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Reproducing,
    Narrowing,
    Confirming,
}

/// What the samples of one variant showed.
#[derive(Debug, Clone, Copy, Default)]
pub struct Seen {
    /// Among those that are evidence.
    pub rate: Rate,
    /// Those that are none, such as refusals.
    pub unclear: usize,
    /// Misses in which the task was not done at all.
    pub abandoned: usize,
}

pub trait Sampler {
    /// Takes `count` new samples of each variant, in turns. A variant is a list of ascending changes.
    /// Fails with [`Error::Unsendable`] if some cannot be made together, and with
    /// [`Error::OutOfCalls`] at the limit.
    fn sample(&mut self, variants: &[Vec<usize>], count: usize, step: Step) -> Result<Vec<Seen>>;
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    pub verdict: Verdict,
    /// The newest samples of the unchanged turn.
    pub baseline: Rate,
    /// The behaviour recurred at first, and then no longer did.
    pub has_drifted: bool,
    pub found: Vec<Found>,
}

#[derive(Debug, Clone)]
pub struct Found {
    pub change: usize,
    /// All the changes that it was confirmed with, itself included.
    pub among: Vec<usize>,
    /// The unchanged turn, sampled in turns with these.
    pub control: Rate,
    pub alone: Rate,
    /// The rate with all the needed changes made, if this one is not enough alone.
    pub together: Option<Rate>,
    /// It stops the behaviour only by stopping the task.
    pub stops_task: bool,
}

/// Each of the `rows` is searched by itself.
pub fn search(rows: &[Range<usize>], sampler: &mut dyn Sampler) -> Result<Conclusion> {
    let mut search = Search {
        sampler,
        baseline: Seen::default(),
        has_drifted: false,
        found: Vec::new(),
    };
    let verdict = match search.run(rows) {
        Ok(_) | Err(Error::OutOfCalls { .. }) if !search.found.is_empty() => Verdict::Found,
        Err(Error::OutOfCalls { .. }) => Verdict::OutOfCalls,
        ended => ended?,
    };
    search.found.sort_by_key(|found| found.stops_task);
    let control = search.found.first().map(|found| found.control);
    Ok(Conclusion {
        verdict,
        baseline: control.unwrap_or(search.baseline.rate),
        has_drifted: search.has_drifted,
        found: search.found,
    })
}

impl Seen {
    /// As if every unclear sample had shown the behaviour.
    fn at_most(self) -> Rate {
        self.rate.with_unclear(self.unclear, true)
    }

    /// As if none had.
    fn at_least(self) -> Rate {
        self.rate.with_unclear(self.unclear, false)
    }

    fn is_surely_below(self, other: Seen) -> bool {
        self.at_most().chance_below(other.at_least()) <= CONFIRMED
    }
}

impl AddAssign for Seen {
    fn add_assign(&mut self, more: Seen) {
        self.rate += more.rate;
        self.unclear += more.unclear;
        self.abandoned += more.abandoned;
    }
}

struct Search<'a> {
    sampler: &'a mut dyn Sampler,
    baseline: Seen,
    has_drifted: bool,
    found: Vec<Found>,
}

impl Search<'_> {
    /// Runs the search. The verdict that it returns applies only if `found` stays empty.
    fn run(&mut self, rows: &[Range<usize>]) -> Result<Verdict> {
        if !self.recurs()? {
            return Ok(Verdict::NotReproduced);
        }
        for row in rows.iter().filter(|row| !row.is_empty()) {
            let has_cause = self.search_row(row.clone())?;
            if !has_cause && row.len() > 1 {
                self.search_blocks(row.clone())?;
            }
            if self.has_drifted {
                return Ok(Verdict::NotReproduced);
            }
        }
        Ok(Verdict::None)
    }

    fn recurs(&mut self) -> Result<bool> {
        loop {
            let Rate { hits, of } = self.baseline.at_least();
            if of >= BASELINE.start && hits >= ENOUGH_HITS {
                return Ok(true);
            }
            if of >= BASELINE.end || (of > BASELINE.start && hits == 0) {
                return Ok(false);
            }
            let seen = (self.sampler).sample(&[Vec::new()], BASELINE_STEP, Step::Reproducing)?;
            self.baseline += seen[0];
        }
    }

    /// Changing a whole row can cause the behaviour too, as when a reply omits a fact because all the
    /// context is gone. So smaller blocks are tried as well.
    fn search_blocks(&mut self, row: Range<usize>) -> Result<()> {
        let size = row.len().div_ceil(BLOCKS);
        for start in row.clone().step_by(size) {
            if !self.found.is_empty() || self.search_row(start..row.end.min(start + size))? {
                break;
            }
        }
        Ok(())
    }

    /// Whether changing all of the row stops the behaviour. What is confirmed goes to `found`.
    fn search_row(&mut self, row: Range<usize>) -> Result<bool> {
        let Some(stopped) = self.stopped_by(&with(row.clone(), &[]))? else {
            return Ok(false);
        };
        for _ in 0..MOST_ATTEMPTS {
            let Some(changes) = self.narrow(row.clone(), stopped)? else {
                continue;
            };
            let found = self.confirm(&changes)?;
            if self.has_drifted {
                break;
            }
            let Some(last) = found.last() else { continue };
            // A change that only stops the task is no fix, so the rest of the row may hold one.
            let rest = last.change + 1..row.end;
            let goes_on = last.stops_task && !rest.is_empty();
            self.found.extend(found);
            if goes_on && self.found.len() < MOST_CAUSES {
                self.search_row(rest)?;
            }
            break;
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
            let others = without(&needed, needed[index]);
            if self.stopped_by(&others)?.is_some() {
                needed = others;
            }
        }
        Ok(needed)
    }

    /// The last change of the shortest start of `row` that, with `needed`, stops the behaviour.
    fn halve(&mut self, row: Range<usize>, needed: &[usize], stopped: Rate) -> Result<usize> {
        let high = self.baseline.at_most().estimate();
        let low = stopped.estimate().min(high * STOPPED_SHARE);
        let mut chances = vec![1.0 / row.len() as f64; row.len()];
        for _ in (0..LONGEST_HALVING).step_by(STEP) {
            if chances[likeliest(&chances)] >= LOCATED {
                break;
            }
            let cut = middle(&chances);
            let rate = self.probe(with(row.start..row.start + cut, needed))?;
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
        let high = self.baseline.at_most().estimate();
        let mut rate = Rate::default();
        loop {
            rate += self.probe(changes.to_vec())?;
            let odds = likelihood(rate, high * STOPPED_SHARE) / likelihood(rate, high);
            let is_decided = !(1.0 / DECISIVE_ODDS..DECISIVE_ODDS).contains(&odds);
            if is_decided || rate.of >= LONGEST_TEST {
                return Ok((odds > 1.0).then_some(rate));
            }
        }
    }

    /// A few samples. Changes that cannot be sent count as not stopping the behaviour.
    fn probe(&mut self, changes: Vec<usize>) -> Result<Rate> {
        match self.sampler.sample(&[changes], STEP, Step::Narrowing) {
            Err(Error::Unsendable(_)) => Ok(Rate::default().with_unclear(STEP, true)),
            sampled => Ok(sampled?[0].at_most()),
        }
    }

    /// The causes, if the behaviour stops with all these changes, and is there with any one undone
    /// and with all undone. The samples that picked the changes are biased, so these are new.
    fn confirm(&mut self, changes: &[usize]) -> Result<Vec<Found>> {
        let mut rivals = vec![Vec::new()];
        rivals.extend(changes.iter().map(|one| without(changes, *one)));
        let mut variants = [rivals.clone(), vec![changes.to_vec()]].concat();
        variants.extend(changes.iter().map(|one| vec![*one]));
        variants.sort();
        variants.dedup();
        let place = |variant: &[usize]| variants.partition_point(|other| &other[..] < variant);
        let mut seen = vec![Seen::default(); variants.len()];
        let mut taken = 0;
        for size in CONFIRMATIONS {
            let new = match (self.sampler).sample(&variants, size - taken, Step::Confirming) {
                Err(Error::Unsendable(_)) => break,
                sampled => sampled?,
            };
            taken = size;
            seen.iter_mut().zip(new).for_each(|(all, new)| *all += new);
            let of = |variant: &[usize]| seen[place(variant)];
            let changed = of(changes);
            if (rivals.iter()).all(|rival| changed.is_surely_below(of(rival))) {
                let found = |&change: &usize| Found {
                    change,
                    among: changes.to_vec(),
                    control: of(&[]).rate,
                    alone: of(&[change]).rate,
                    together: (changes.len() > 1).then_some(changed.rate),
                    stops_task: changed.abandoned * 2 > changed.rate.misses(),
                };
                return Ok(changes.iter().map(found).collect());
            }
            let is_hopeless = |rival: &Vec<_>| changed.at_most().hits >= of(rival).rate.hits;
            if rivals.iter().any(is_hopeless) {
                break;
            }
        }
        let control = seen[place(&[])];
        if control.at_least().chance_below(self.baseline.at_least()) <= CONFIRMED
            || (taken > 0 && control.rate.hits == 0)
        {
            self.has_drifted = true;
            self.baseline = control;
        }
        Ok(Vec::new())
    }
}

/// A start of a row, and the later changes that are made anyway.
fn with(start: Range<usize>, needed: &[usize]) -> Vec<usize> {
    start.chain(needed.iter().copied()).collect()
}

fn without(changes: &[usize], undone: usize) -> Vec<usize> {
    let others = changes.iter().filter(|change| **change != undone);
    others.copied().collect()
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
