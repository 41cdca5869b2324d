//! Any text as a log: every importer, and all that is done with the turns.

#![no_main]

use std::sync::LazyLock;

use promptscope::internals::analysis::{Ages, Costs, Query, search};
use promptscope::internals::checks::Checks;
use promptscope::internals::import::load_lines;
use promptscope::tokens::Models;

static MODELS: LazyLock<Models> = LazyLock::new(Models::builtin);
static QUERY: LazyLock<Query> = LazyLock::new(|| Query::new("e").unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(trace) = load_lines("log", text, &MODELS) else {
        return;
    };
    for turn in &trace.turns {
        assert!(turn.predecessor < Some(turn.id));
        Ages::of(&trace, turn);
    }
    Checks::default().trace(&trace, None);
    Costs::of(&trace);
    search(&trace, &QUERY, None);
});
