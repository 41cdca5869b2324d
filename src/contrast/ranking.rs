//! Which features are commoner among the selected conversations than chance explains.
//!
//! Each is given Fisher's exact test. The level is shared among the features as Bonferroni would,
//! but by Tarone's rule only among those that could reach it at all: a review of thirty
//! conversations has hundreds of features, most too rare or too common to prove anything.
//!
//! A cause drags along whatever overlaps with it. So a feature is left out if a surer row accounts
//! for it, unless the two are so alike that either could be the cause.

use rustc_hash::FxHashMap;

use super::feature::Feature;
use super::sides::{Member, Sides};
use crate::results::Rate;

/// At most this share of the runs in which nothing matters show a row.
const LEVEL: f64 = 0.025;
/// The level at which a feature must still matter with a surer one held fixed.
const LEVEL_BESIDE_ANOTHER: f64 = 0.01;
/// Two features are alike if this share of the conversations with either have both.
const ALIKE: f64 = 0.8;
const MOST_ROWS: usize = 10;

pub struct Standout<'f, 'a> {
    /// They all have the same conversations. The most telling comes first.
    pub features: Vec<&'f Feature<'a>>,
    pub selected: Rate,
    pub others: Rate,
    pub p: f64,
}

/// The rows, the surest first, and how many different features were tested.
pub fn standouts<'f, 'a>(
    features: &'f [Feature<'a>],
    sides: &Sides,
    is_news: impl Fn(&Feature) -> bool,
) -> (Vec<Standout<'f, 'a>>, usize) {
    let mut groups: FxHashMap<&[Member], Vec<usize>> = FxHashMap::default();
    for (index, feature) in features.iter().enumerate() {
        if (2..sides.conversations.len()).contains(&feature.members.len()) {
            groups.entry(&feature.members).or_default().push(index);
        }
    }
    let least = groups.keys().map(|it| least_chance(it.len(), sides));
    let shares = shares_of_level(least.collect());
    let mut significant = Vec::new();
    for (members, indexes) in &groups {
        let [selected, others] = sides.rates(members);
        let p = chance(selected, others) * shares;
        if p <= LEVEL {
            significant.push((p, indexes));
        }
    }
    // Chances too small for a number to hold are equal, and the difference in rates then decides.
    let lead = |indexes: &[usize]| {
        let [selected, others] = sides.rates(&features[indexes[0]].members);
        selected.estimate() - others.estimate()
    };
    significant.sort_by(|(p, one), (q, other)| {
        let by_lead = || lead(other).total_cmp(&lead(one));
        p.total_cmp(q).then_with(by_lead).then(one.cmp(other))
    });

    let mut rows: Vec<Standout> = Vec::new();
    for (p, indexes) in significant {
        let members = &features[indexes[0]].members;
        if rows.iter().any(|row| row.accounts_for(members, sides)) {
            continue;
        }
        let mut together: Vec<_> = indexes.iter().map(|index| &features[*index]).collect();
        together.retain(|it| is_news(it) && !rows.iter().any(|row| row.has_measure_of(it)));
        together.sort_by_key(|feature| feature.rank());
        if !together.is_empty() {
            let [selected, others] = sides.rates(members);
            rows.push(Standout {
                features: together,
                selected,
                others,
                p,
            });
        }
        if rows.len() == MOST_ROWS {
            break;
        }
    }
    (rows, groups.len())
}

impl Standout<'_, '_> {
    /// Whether the feature with these members says nothing more, neither among the conversations
    /// that have this row nor among those that do not.
    fn accounts_for(&self, members: &[Member], sides: &Sides) -> bool {
        let own = &self.features[0].members;
        let (inside, outside): (Vec<Member>, Vec<Member>) = members
            .iter()
            .partition(|member| own.binary_search(member).is_ok());
        if inside.len() as f64 >= ALIKE * (own.len() + outside.len()) as f64 {
            return false;
        }
        let strata = [
            (inside, self.selected.hits, self.others.hits),
            (outside, self.selected.misses(), self.others.misses()),
        ];
        strata.into_iter().all(|(members, selected, others)| {
            let [one, other] = sides.rates(&members);
            let among = |rate: Rate, of| Rate { of, ..rate };
            chance(among(one, selected), among(other, others)) > LEVEL_BESIDE_ANOTHER
        })
    }

    /// Only the best threshold of a measure is worth a row.
    fn has_measure_of(&self, feature: &Feature) -> bool {
        let mut own = self.features.iter().filter_map(|own| own.measure());
        own.any(|measure| feature.measure().is_some_and(|it| it.agrees_with(measure)))
    }
}

/// How often chance would put the selected so far above the others. It is not worked out where they
/// are not above.
fn chance(selected: Rate, others: Rate) -> f64 {
    if selected.hits * others.of <= others.hits * selected.of {
        return 1.0;
    }
    others.chance_below(selected)
}

/// The smallest chance that a feature of so many conversations could have.
fn least_chance(conversations: usize, sides: &Sides) -> f64 {
    let [selected, others] = sides.split(conversations, conversations.min(sides.selected));
    chance(selected, others)
}

/// The fewest shares such that no more features than that could reach one share of the level.
fn shares_of_level(mut least_chances: Vec<f64>) -> f64 {
    least_chances.sort_by(f64::total_cmp);
    let mut shares = 1;
    while least_chances
        .get(shares)
        .is_some_and(|next| *next <= LEVEL / shares as f64)
    {
        shares += 1;
    }
    shares as f64
}
