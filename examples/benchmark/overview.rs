//! The commands that sum up a whole run, and filters, on 100,000 calls.

use std::time::Instant;

use promptscope::internals::cancel::Cancel;
use promptscope::internals::filter::{Filter, Remarks};
use promptscope::internals::import::{self, Input};
use promptscope::tokens::Models;

use crate::bench::{Bench, Result, report, seconds};
use crate::shapes::short_chats;

const CALLS: usize = 100_000;
/// None of the patterns matches, which is the slowest case.
const FILTERS: &[&str] = &[
    "thread:conv-441",
    "tokens>900 -is:failed",
    "is:tool-error",
    "calls:refund",
    "says:zebra",
    "system:zebra",
    r"sent:ZEBRA-\d+",
    r"sent:zebra\s+crossing",
];

/// Each command should take at most twice the time of `turns`, and each filter at most 100 ms.
pub fn whole_run(bench: &Bench) -> Result<()> {
    let log = short_chats(bench, CALLS)?;
    let turns = seconds(&mut bench.promptscope("turns", &log))?;
    report("turns", turns, &format!("{CALLS} calls"));
    for name in ["threads", "prompts", "check"] {
        let time = seconds(&mut bench.promptscope(name, &log))?;
        report(name, time, &format!("{:.1} times as long", time / turns));
    }
    let mut contrast = bench.promptscope("contrast", &log);
    let time = seconds(contrast.args(["--where", "thread:*7"]))?;
    report(
        "contrast",
        time,
        &format!("{:.1} times as long", time / turns),
    );
    let trace = import::load(&[Input::named(&log)], &Models::builtin())?;
    for written in FILTERS {
        let filter = Filter::parse(written)?;
        let start = Instant::now();
        let selected = filter.select(&trace, Remarks::default(), &Cancel::default())?;
        let time = start.elapsed().as_secs_f64();
        report(written, time, &format!("{} turns", selected.len()));
    }
    Ok(())
}
