//! Logs in the shapes that production has, where cost could grow faster than the job.

use std::path::{Path, PathBuf};

use fastrand::Rng;
use ignore::WalkBuilder;
use serde_json::{Value, json};

use crate::bench::{Bench, Result, peak_memory, report, seconds};
use crate::input::{ENGLISH, prose};

pub fn commands(bench: &Bench) -> Result<()> {
    let logs = [
        ("transcript of 500", transcript(bench, 500)?),
        ("transcript of 5,000", transcript(bench, 5000)?),
        ("10,000 with documents", documents(bench, 10_000)?),
        ("200,000 short chats", short_chats(bench, 200_000)?),
    ];
    for (shape, log) in logs {
        for name in ["turns", "check", "costs", "find"] {
            let mut command = bench.promptscope(name, &log);
            command.args((name == "find").then_some("zebra crossing"));
            let time = seconds(&mut command)?;
            let megabytes = log.metadata()?.len() / 1_000_000;
            let remark = format!(
                "{} for a file of {megabytes} MB",
                peak_memory(&mut command)?
            );
            report(&format!("{shape}: {name}"), time, &remark);
        }
        std::fs::remove_file(log)?;
    }
    long_prompts(bench)
}

/// Ten times the prompt should take at most twelve times as long.
fn long_prompts(bench: &Bench) -> Result<()> {
    let (short, long) = (long_prompt(bench, 100)?, long_prompt(bench, 1000)?);
    for name in [
        "turns", "threads", "check", "prompts", "costs", "compare", "export",
    ] {
        let time = |log: &PathBuf| {
            let mut command = bench.promptscope(name, log);
            seconds(command.args((name == "compare").then_some(log)))
        };
        let (usual, time) = (time(&short)?, time(&long)?);
        let remark = format!("{:.1} times that of 100 kB", time / usual);
        report(&format!("system prompt of 1 MB: {name}"), time, &remark);
    }
    Ok(())
}

/// Three calls, between which one line in fifty of the system prompt is replaced.
pub fn long_prompt(bench: &Bench, kilobytes: usize) -> Result<PathBuf> {
    bench.file(&format!("prompt-{kilobytes}.jsonl"), |out| {
        let mut rng = Rng::with_seed(8);
        let word = |rng: &mut Rng| {
            (0..rng.usize(3..9))
                .map(|_| rng.lowercase())
                .collect::<String>()
        };
        let line = |rng: &mut Rng| (0..10).map(|_| word(rng)).collect::<Vec<_>>().join(" ") + ".";
        let mut lines: Vec<_> = (0..kilobytes * 15).map(|_| line(&mut rng)).collect();
        for _ in 0..3 {
            let messages = [message("system", &lines.join("\n")), message("user", "Hi")];
            let mut call = chat(&messages, &sentence(&mut rng));
            call["session_id"] = json!("one");
            writeln!(out, "{call}")?;
            for _ in 0..lines.len() / 50 {
                let at = rng.usize(..lines.len());
                lines[at] = line(&mut rng);
            }
        }
        Ok(())
    })
}

/// One conversation of a coding agent, which is never compacted.
pub fn transcript(bench: &Bench, calls: usize) -> Result<PathBuf> {
    bench.file(&format!("transcript-{calls}.jsonl"), |out| {
        let mut rng = Rng::with_seed(5);
        let mut messages = vec![message("user", "Fix the bug.")];
        for number in 0..calls {
            let id = format!("toolu_{number:012}");
            let said = json!({"type": "text", "text": sentence(&mut rng)});
            let call = json!({"type": "tool_use", "id": id, "name": "Read", "input": {"path": number}});
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": prose(&mut rng, 600, ENGLISH)});
            let reply = json!({"id": id, "role": "assistant", "model": "claude-sonnet-4-5", "content": [said, call]});
            messages.extend([reply, json!({"role": "user", "content": [result]})]);
        }
        for (index, message) in messages.iter().enumerate() {
            let parent = index.checked_sub(1).map(|parent| parent.to_string());
            let record = json!({"parentUuid": parent, "uuid": index.to_string(), "type": message["role"], "message": message});
            writeln!(out, "{record}")?;
        }
        Ok(())
    })
}

/// Single calls, each with four documents of its own in the system prompt.
pub fn documents(bench: &Bench, calls: usize) -> Result<PathBuf> {
    bench.file(&format!("documents-{calls}.jsonl"), |out| {
        let mut rng = Rng::with_seed(6);
        let rules = rules(&mut rng, 2000);
        for _ in 0..calls {
            let mut system = rules.clone();
            for _ in 0..4 {
                let id = rng.u32(..1_000_000);
                system += &format!(
                    "<document id=\"{id}\">\n{}</document>\n",
                    prose(&mut rng, 2000, ENGLISH)
                );
            }
            let messages = [
                message("system", &system),
                message("user", &sentence(&mut rng)),
            ];
            writeln!(out, "{}", chat(&messages, &sentence(&mut rng)))?;
        }
        Ok(())
    })
}

/// A call for each of this project's own source files. Made-up text has so few words that counting
/// its tokens costs next to nothing.
pub fn source_code(bench: &Bench) -> Result<PathBuf> {
    bench.file("source-code.jsonl", |out| {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let files = WalkBuilder::new(folder).sort_by_file_name(Ord::cmp).build();
        for file in files {
            let path = file?.into_path();
            if path.extension().is_some_and(|it| it == "rs") {
                let question = format!("Explain this.\n\n{}", std::fs::read_to_string(path)?);
                writeln!(
                    out,
                    "{}",
                    chat(&[message("user", &question)], "It is Rust.")
                )?;
            }
        }
        Ok(())
    })
}

/// Conversations of two calls, under one system prompt that names the customer.
pub fn short_chats(bench: &Bench, calls: usize) -> Result<PathBuf> {
    bench.file(&format!("chats-{calls}.jsonl"), |out| {
        let mut rng = Rng::with_seed(7);
        let rules = rules(&mut rng, 4000);
        for _ in 0..calls / 2 {
            let system = format!("You are helping customer {}.\n\n{rules}", rng.u32(..));
            let mut messages = vec![message("system", &system)];
            for _ in 0..2 {
                messages.push(message("user", &sentence(&mut rng)));
                let reply = format!("{} {}", sentence(&mut rng), sentence(&mut rng));
                writeln!(out, "{}", chat(&messages, &reply))?;
                messages.push(message("assistant", &reply));
            }
        }
        Ok(())
    })
}

fn rules(rng: &mut Rng, size: usize) -> String {
    let titles = ["Role", "Tone", "Policy", "Safety"];
    titles
        .map(|title| {
            format!(
                "# {title}\n\n{}\n",
                prose(rng, size / titles.len(), ENGLISH)
            )
        })
        .concat()
}

fn sentence(rng: &mut Rng) -> String {
    prose(rng, 1, ENGLISH).trim_end().to_owned()
}

fn message(role: &str, text: &str) -> Value {
    json!({"role": role, "content": text})
}

fn chat(messages: &[Value], reply: &str) -> Value {
    let choice = json!({"message": message("assistant", reply), "finish_reason": "stop"});
    json!({"request": {"model": "gpt-4o", "messages": messages}, "response": {"choices": [choice]}})
}
