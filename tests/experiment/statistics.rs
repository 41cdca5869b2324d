//! The search on a seeded model, and the test for chance.

use promptscope::internals::results::Rate;

use crate::planted::{Case, Drift};

const RUNS: usize = 200;
const ONE_IN_TWENTY: usize = RUNS / 20;

#[test]
fn one_cause_among_200_sentences_takes_under_100_samples() {
    let tally = Case {
        causes: 1,
        rates: (0.8, 0.05),
        drift: Drift::Steady,
    }
    .tally(RUNS);
    assert!(tally.right >= RUNS - ONE_IN_TWENTY, "{}", tally.right);
    assert!(tally.median_samples <= 100, "{}", tally.median_samples);
}

#[test]
fn two_causes_are_both_found() {
    let tally = Case {
        causes: 2,
        rates: (0.8, 0.05),
        drift: Drift::Steady,
    }
    .tally(RUNS);
    assert!(tally.right >= RUNS - 2 * ONE_IN_TWENTY, "{}", tally.right);
}

#[test]
fn no_cause_is_made_up() {
    for rate in [0.05, 0.3, 0.5, 0.8] {
        let tally = Case {
            causes: 0,
            rates: (rate, rate),
            drift: Drift::Steady,
        }
        .tally(RUNS);
        assert!(tally.wrong <= 1, "{} at {rate}", tally.wrong);
    }
}

#[test]
fn a_server_that_drifts_gets_no_wrong_sentence_named() {
    for drift in [Drift::Stops, Drift::Pauses, Drift::Flickers] {
        for causes in [0, 1] {
            let rates = (0.9, 0.0);
            let tally = Case {
                causes,
                rates,
                drift,
            }
            .tally(RUNS);
            assert!(tally.wrong <= 1, "{} with {drift:?}", tally.wrong);
        }
    }
}

#[test]
fn chance_is_that_of_fishers_exact_test() {
    let rate = |hits, of| Rate { hits, of };
    assert!((rate(1, 4).chance_below(rate(3, 4)) - 17.0 / 70.0).abs() < 1e-9);
    assert!(rate(9, 10).differs_from(rate(3, 10)));
    assert!(!rate(4, 10).differs_from(rate(7, 10)));
}
