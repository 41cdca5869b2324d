//! How often the search of `blame` is right, and how many samples it takes.

use crate::planted::{Case, Drift, SENTENCES};

const RUNS: usize = 1000;
/// The number of causes, the rates with and without them, and how the server changes.
const CASES: [(usize, (f64, f64), Drift); 12] = [
    (1, (1.0, 0.0), Drift::Steady),
    (1, (0.8, 0.05), Drift::Steady),
    (1, (0.5, 0.05), Drift::Steady),
    (2, (0.8, 0.05), Drift::Steady),
    (0, (0.8, 0.8), Drift::Steady),
    (0, (0.4, 0.4), Drift::Steady),
    (0, (0.05, 0.05), Drift::Steady),
    (1, (0.9, 0.05), Drift::Stops),
    (1, (0.9, 0.05), Drift::Pauses),
    (1, (0.9, 0.05), Drift::Flickers),
    (0, (0.9, 0.05), Drift::Pauses),
    (0, (0.9, 0.05), Drift::Flickers),
];

pub fn accuracy() {
    println!("{RUNS} seeded runs each, on {SENTENCES} sentences");
    for (causes, rates, drift) in CASES {
        let case = Case {
            causes,
            rates,
            drift,
        };
        let tally = case.tally(RUNS);
        println!(
            "causes: {causes}, rates {rates:?}, {drift:?}: {} right, {} name a wrong sentence, median {} samples",
            tally.right, tally.wrong, tally.median_samples
        );
    }
}
