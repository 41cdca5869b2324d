//! How often `contrast` puts the cause first, and how often it shows a row where there is none.

use crate::suspects::{CONVERSATIONS, FEATURES, tally};

const RUNS: u64 = 1000;

pub fn accuracy() {
    println!("{RUNS} seeded runs each, of {CONVERSATIONS} conversations with {FEATURES} features");
    println!("with a cause: it is first in {}", tally(RUNS, true));
    println!("with no cause: {} show a row", tally(RUNS, false));
}
