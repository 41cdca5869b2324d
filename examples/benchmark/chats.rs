//! Ordinary chat logs, in which calls share little, beside tools that only parse them.

use std::process::Command;

use crate::bench::{Bench, Result, cpu_seconds, peak_memory, report, seconds};
use crate::shapes::short_chats;

const CALLS: usize = 100_000;

pub fn beside_jq_and_duckdb(bench: &Bench) -> Result<()> {
    let log = short_chats(bench, CALLS)?;
    println!("  {CALLS} calls, {} MB", log.metadata()?.len() / 1_000_000);
    let mut jq = Command::new("jq");
    jq.args(["-c", ".request.messages|length"]).arg(&log);
    let mut duckdb = Command::new("duckdb");
    let query = format!(
        "select sum(len(request.messages)) from read_json('{}')",
        log.display()
    );
    duckdb.args(["-c", &query]);
    let mut find = bench.promptscope("find", &log);
    find.arg("zebra");
    for (name, mut command) in [
        ("jq", jq),
        ("DuckDB", duckdb),
        ("turns", bench.promptscope("turns", &log)),
        ("find", find),
        ("check", bench.promptscope("check", &log)),
    ] {
        let remark = format!(
            "{:.2} s of CPU, {}",
            cpu_seconds(&mut command)?,
            peak_memory(&mut command)?
        );
        report(name, seconds(&mut command)?, &remark);
    }
    Ok(())
}
