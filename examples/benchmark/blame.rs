//! How often the search of `blame` is right, and how many samples it takes.

use crate::bench::{Bench, Result};
use crate::planted::{Case, SENTENCES};

const RUNS: usize = 1000;
const CASES: [Case; 7] = [
    Case {
        causes: 1,
        rates: (0.8, 0.05),
    },
    Case {
        causes: 1,
        rates: (1.0, 0.0),
    },
    Case {
        causes: 1,
        rates: (0.5, 0.05),
    },
    Case {
        causes: 2,
        rates: (0.8, 0.05),
    },
    Case {
        causes: 0,
        rates: (0.8, 0.8),
    },
    Case {
        causes: 0,
        rates: (0.4, 0.4),
    },
    Case {
        causes: 0,
        rates: (0.05, 0.05),
    },
];

pub fn accuracy(_: &Bench) -> Result<()> {
    println!("{RUNS} seeded runs each, on {SENTENCES} sentences");
    for case in CASES {
        let tally = case.tally(RUNS);
        println!(
            "causes: {}, rates {:?}: {} right, {} name a wrong sentence, median {} samples",
            case.causes, case.rates, tally.right, tally.wrong, tally.median_samples
        );
    }
    Ok(())
}
