//! Logs in which calls share little, beside tools that only parse them.

use std::path::Path;
use std::process::Command;

use crate::bench::{Bench, Result, cpu_seconds, peak_memory, report, seconds};
use crate::shapes::{documents, short_chats, source_code};

pub fn beside_jq_and_duckdb(bench: &Bench) -> Result<()> {
    compare(bench, "100,000 short chats", &short_chats(bench, 100_000)?)?;
    compare(bench, "10,000 with documents", &documents(bench, 10_000)?)?;
    compare(bench, "source code", &source_code(bench)?)
}

fn compare(bench: &Bench, shape: &str, log: &Path) -> Result<()> {
    println!("  {shape}, {} MB", log.metadata()?.len() / 1_000_000);
    let mut jq = Command::new("jq");
    jq.args(["-c", ".request.messages|length"]).arg(log);
    let mut duckdb = Command::new("duckdb");
    let query = format!(
        "select sum(len(request.messages)) from read_json('{}')",
        log.display()
    );
    duckdb.args(["-c", &query]);
    let mut find = bench.promptscope("find", log);
    find.arg("zebra");
    for (name, mut command) in [
        ("jq", jq),
        ("DuckDB", duckdb),
        ("turns", bench.promptscope("turns", log)),
        ("find", find),
        ("check", bench.promptscope("check", log)),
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
