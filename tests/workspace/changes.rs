//! `changes`.

use std::process::Command;

use serde_json::{Value, json};

use crate::sandbox;
use crate::support::Sandbox;

/// `a` has its own role, and `b` takes the workspace's.
fn committed() -> Sandbox {
    let sandbox = sandbox(&[
        ("prompts/role.md", "Be careful.\nNever deploy.\n"),
        ("bots/a/bot.toml", "mode = 'agent'"),
        ("bots/a/prompts/role.md", "Be quick.\n"),
        ("bots/b/bot.toml", "mode = 'agent'"),
        ("tools.json", r#"[{"name": "look"}]"#),
        (
            "scenarios/s.toml",
            "bot = 'b'\ntask = 'Go.'\n[expect]\ncontains = 'Never deploy'",
        ),
    ]);
    for line in [
        "init -q",
        "add .",
        "-c user.name=t -c user.email=t@example.com commit -qm start",
    ] {
        let mut git = Command::new("git");
        git.args(line.split(' ')).current_dir(sandbox.root());
        assert!(
            git.env_clear()
                .envs(sandbox.environment())
                .status()
                .unwrap()
                .success()
        );
    }
    sandbox
}

fn summary(sandbox: &Sandbox) -> Vec<Value> {
    let rows = sandbox.json(&["changes"]);
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| json!([row["bot"], row["scenario"], row["section"], row["change"]]))
        .collect()
}

#[test]
fn an_edit_shows_its_text_tokens_broken_test_and_whom_it_is_hidden_from() {
    let sandbox = committed();
    assert_eq!(
        sandbox.run(&["changes"]).stdout,
        "No prompt has changed since `HEAD`.\n"
    );
    sandbox.write("prompts/role.md", "Be careful.\n```\n");
    assert_eq!(
        summary(&sandbox),
        [
            json!(["b", "s", "role", "changed"]),
            json!(["b", "s", null, "tokens"]),
            json!(["b", "s", null, "test-broken"]),
            json!(["a", null, "prompts/role.md", "hidden"]),
        ]
    );
    let run = sandbox.run(&["changes"]);
    assert_eq!(run.code, 1);
    for text in [
        "````diff\n Be careful.\n-Never deploy.\n+```\n````\n",
        "Hidden from `a` by its own override.",
        "**breaks**",
    ] {
        assert!(run.stdout.contains(text), "{}", run.stdout);
    }
}

#[test]
fn new_files_removed_bots_and_edits_that_nothing_shows_are_named() {
    let sandbox = committed();
    sandbox.write("prompts/group_chat.md", "Speak in turn.");
    sandbox.write("bots/b/bot.toml", "mode = 'session'\ntools = ['look']");
    std::fs::remove_dir_all(sandbox.path("bots/a")).unwrap();
    let rows = summary(&sandbox);
    for row in [
        json!([null, null, "prompts/group_chat.md", "unseen"]),
        json!(["b", "s", "tools/look", "added"]),
        json!(["a", null, null, "removed"]),
    ] {
        assert!(rows.contains(&row), "{row} is not in {rows:?}");
    }
}

#[test]
fn other_line_endings_are_no_change_and_an_unknown_revision_is_an_error() {
    let sandbox = committed();
    sandbox.write(
        "prompts/role.md",
        "\u{feff}Be careful.\r\nNever deploy.\r\n",
    );
    assert!(summary(&sandbox).is_empty());
    let run = sandbox.run(&["changes", "nowhere"]);
    assert!(run.code == 2 && run.stderr.contains("`nowhere`"), "{run:?}");
}
