//! A workspace with many bots, each with a skill, a tool, a scenario and five memories.

use std::path::PathBuf;
use std::process::Command;

use fastrand::Rng;
use serde_json::json;

use crate::bench::{Bench, Result, report, seconds};
use crate::input::{ENGLISH, prose};

pub fn commands(bench: &Bench) -> Result<()> {
    let folders = [workspace(bench, 20)?, workspace(bench, 200)?];
    let render = ["render", "--scenario", "visit-1"];
    for arguments in [
        &["test"][..],
        &["check"],
        &["changes"],
        &["templates"],
        &render,
    ] {
        let time = |folder: &PathBuf| {
            let mut command = bench.promptscope("--workspace", folder);
            let path = std::env::var_os("PATH").unwrap_or_default();
            seconds(command.args(arguments).env("PATH", path))
        };
        let (small, large) = (time(&folders[0])?, time(&folders[1])?);
        let remark = format!("{:.1} times that of 20 bots", large / small);
        report(&format!("200 bots: {}", arguments[0]), large, &remark);
    }
    Ok(())
}

/// It is committed, and then the prompt that all bots share is edited.
fn workspace(bench: &Bench, bots: usize) -> Result<PathBuf> {
    let folder = bench.path(&format!("workspace-{bots}"));
    let write = |name: &str, text: &str| -> Result<()> {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        Ok(std::fs::write(path, text)?)
    };
    let mut rng = Rng::with_seed(8);
    let mut words = |bytes: usize| prose(&mut rng, bytes, ENGLISH);
    let (mut tools, mut memories) = (Vec::new(), String::new());
    for bot in 0..bots {
        let parameters = json!({"type": "object", "properties": {"id": {"type": "string"}}});
        let tool = json!({"name": format!("tool_{bot}"), "description": words(300), "parameters": parameters});
        tools.push(json!({"type": "function", "function": tool}));
        for memory in 0..5 {
            memories += &format!(
                "[[memory]]\nid = \"m{bot}-{memory}\"\ntext = {}\n",
                json!(words(70))
            );
        }
        let skill = format!(
            "---\ntriggers: [topic{bot}]\ntools: [tool_{bot}]\n---\n{}",
            words(500)
        );
        write(&format!("skills/skill-{bot}/SKILL.md"), &skill)?;
        write(
            &format!("bots/bot-{bot}/bot.toml"),
            &format!("mode = \"agent\"\ntools = [\"tool_{bot}\"]\n"),
        )?;
        let task = json!(format!("topic{bot} {}", words(70)));
        let scenario =
            format!("bot = \"bot-{bot}\"\ntask = {task}\n[expect]\ntools = [\"tool_{bot}\"]\n");
        write(&format!("scenarios/visit-{bot}.toml"), &scenario)?;
    }
    let role = format!("You are {{bot_name}}.\n{}\n", words(800));
    write("promptscope.toml", "")?;
    write("tools.json", &json!(tools).to_string())?;
    write("memory/all.toml", &memories)?;
    write("prompts/role.md", &role)?;
    for step in ["init -q", "add .", "commit -qm Start"] {
        let mut git = Command::new("git");
        git.args([
            "-c",
            "user.name=Benchmark",
            "-c",
            "user.email=benchmark@example.com",
        ]);
        if !git
            .args(step.split(' '))
            .current_dir(&folder)
            .status()?
            .success()
        {
            return Err(format!("git {step} failed").into());
        }
    }
    write("prompts/role.md", &format!("{role}Be brief.\n"))?;
    Ok(folder)
}
