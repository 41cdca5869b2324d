//! What is measured on the command line.

use std::process::Command;

use crate::bench::{Bench, Result, peak_memory, report, seconds};
use crate::input::{self, Traffic};

pub const TURNS: usize = 1500;
const SOURCE_FILES: usize = 10_000;
/// An environment of 1 GB has about so many files of Python. The rest is compiled, and is not read.
const INSTALLED_FILES: usize = 25_000;

/// Each command on a day of an agent's traffic, beside `jq`, which only parses it.
pub fn beside_jq(bench: &Bench) -> Result<()> {
    for traffic in [Traffic::Plain, Traffic::Busy] {
        let log = input::agent_log(bench, traffic, TURNS)?;
        let jq = seconds(
            Command::new("jq")
                .args(["-c", ".request.messages|length"])
                .arg(&log),
        )?;
        report(
            &format!("{traffic:?}: jq"),
            jq,
            &format!("{TURNS} turns, {} MB", log.metadata()?.len() / 1_000_000),
        );
        for (name, arguments) in [
            ("turns", &[][..]),
            ("check", &[]),
            ("find", &["cache error"]),
        ] {
            let mut command = bench.promptscope(name, &log);
            let time = seconds(command.args(arguments))?;
            let remark = format!(
                "{:.1} times as fast as jq, {}",
                jq / time,
                peak_memory(&mut command)?
            );
            report(&format!("{traffic:?}: {name}"), time, &remark);
        }
    }
    Ok(())
}

/// Ten times the turns should take at most about ten times as long.
pub fn scaling(bench: &Bench) -> Result<()> {
    for (traffic, turns) in [
        (Traffic::Plain, 400),
        (Traffic::Busy, 600),
        (Traffic::Unrelated, 10_000),
    ] {
        let mut times = Vec::new();
        for turns in [turns, 10 * turns] {
            let log = input::agent_log(bench, traffic, turns)?;
            let mut command = bench.promptscope("turns", &log);
            let time = seconds(&mut command)?;
            let growth = times
                .first()
                .map(|first| format!(", {:.1} times as long", time / first))
                .unwrap_or_default();
            report(
                &format!("{traffic:?}: {turns} turns"),
                time,
                &(peak_memory(&mut command)? + &growth),
            );
            times.push(time);
            std::fs::remove_file(log)?;
        }
    }
    Ok(())
}

/// Matching a trace's text to the files of a repository.
pub fn sources(bench: &Bench) -> Result<()> {
    let log = input::agent_log(bench, Traffic::Plain, 50)?;
    let repository = input::repository(bench, SOURCE_FILES)?;
    report("show", seconds(&mut bench.promptscope("show", &log))?, "");
    let mut command = bench.promptscope("show", &log);
    if !String::from_utf8(command.arg("--sources").arg(repository).output()?.stdout)?
        .contains("system.md")
    {
        return Err("the system prompt was not matched to its file".into());
    }
    report(
        "show --sources",
        seconds(&mut command)?,
        &format!(
            "{SOURCE_FILES} files, {}",
            crate::bench::peak_memory(&mut command)?
        ),
    );
    let mut command = bench.promptscope("show", &log);
    let project = input::environment(bench, INSTALLED_FILES)?;
    command.arg("--sources").arg(&project);
    if !String::from_utf8(command.output()?.stdout)?.contains("kit@1.0") {
        return Err("the system prompt was not matched to its library".into());
    }
    let size = format!("{INSTALLED_FILES} files of 10 kB");
    report("show --sources, libraries", seconds(&mut command)?, &size);
    let [first, matched] = crate::interface::opening_with_sources(bench, &log, &project, "kit@1.0");
    report("first screen, libraries", first, "");
    report("screen with the library's name", matched, "");
    crate::interface::typing_in_sources(bench)
}
