//! Lengths and times as features: being at least, or at most, a value that some conversation has.

use std::sync::Arc;

use super::feature::{Feature, Kind};
use super::sides::{Member, Sides};
use crate::model::Turn;
use crate::text::thousands;

/// How many thresholds are tried on each measure, evenly spread over the conversations.
const THRESHOLDS: usize = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    LongOpening,
    ShortOpening,
    /// These two have no opposite. A selected conversation is cut short, which would pass for one.
    LongestCall,
    Calls,
    Late,
    Early,
}

impl Measure {
    /// Conversations that have the feature have a large value. `None` if it is not known.
    fn of(self, turns: &[&Arc<Turn>]) -> Option<i64> {
        let start = || Some(turns[0].time.as_ref()?.instant()?.as_microsecond());
        match self {
            Measure::LongOpening => Some(turns[0].tokens()),
            Measure::ShortOpening => Some(-turns[0].tokens()),
            Measure::LongestCall => turns.iter().map(|turn| turn.tokens()).max(),
            Measure::Calls => Some(turns.len() as i64),
            Measure::Late => start(),
            Measure::Early => start().map(|start| -start),
        }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Measure::Late | Measure::Early)
    }

    /// Whether both say the same of a conversation, as all that say it is long do.
    pub fn agrees_with(self, other: Measure) -> bool {
        let says_long = |it| {
            matches!(
                it,
                Measure::LongOpening | Measure::LongestCall | Measure::Calls
            )
        };
        self == other || (says_long(self) && says_long(other))
    }

    pub fn phrase(self, threshold: i64) -> String {
        let number = thousands(threshold.abs());
        let time = |microseconds| {
            let time = jiff::Timestamp::from_microsecond(microseconds).unwrap_or_default();
            format!("{time:.0}")
        };
        match self {
            Measure::LongOpening => format!("the first call has {number} tokens or more"),
            Measure::ShortOpening => format!("the first call has {number} tokens or fewer"),
            Measure::LongestCall => format!("a call has {number} tokens or more"),
            Measure::Calls => format!("it takes {number} calls or more"),
            Measure::Late => format!("it began at {} or later", time(threshold)),
            Measure::Early => format!("it began at {} or earlier", time(-threshold)),
        }
    }
}

pub fn thresholds(sides: &Sides) -> Vec<Feature<'static>> {
    use Measure::*;
    let mut features = Vec::new();
    for measure in [LongOpening, ShortOpening, LongestCall, Calls, Late, Early] {
        let values = sides.conversations.iter().map(|turns| measure.of(turns));
        let values: Vec<Option<i64>> = values.collect();
        let mut thresholds: Vec<i64> = values.iter().flatten().copied().collect();
        thresholds.sort_unstable();
        let step = thresholds.len().div_ceil(THRESHOLDS).max(1);
        let mut thresholds: Vec<_> = thresholds.into_iter().step_by(step).collect();
        thresholds.dedup();
        for threshold in thresholds.into_iter().skip(1) {
            let reaching = (0..).zip(&values).filter(|(_, it)| **it >= Some(threshold));
            let members: Vec<Member> = reaching.map(|(member, _)| member).collect();
            features.push(Feature::new(Kind::Measure(measure, threshold), members));
        }
    }
    features
}
