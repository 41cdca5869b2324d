//! `changes`.

use serde_json::{Value, json};

use crate::sandbox;
use crate::support::Sandbox;

/// `a` has its own role, and `b` takes the workspace's.
fn committed() -> Sandbox {
    committed_with(&[])
}

fn committed_with(others: &[(&str, &str)]) -> Sandbox {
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
    for (path, text) in others {
        sandbox.write(path, text);
    }
    sandbox.commit();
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
        "| breaks |",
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

/// The lines that go and come in the edits that nothing shows.
fn unseen(sandbox: &Sandbox) -> Vec<String> {
    let rows = sandbox.json(&["changes"]);
    let mut lines = Vec::new();
    for row in rows.as_array().unwrap() {
        if row["change"] == "unseen" {
            let [before, after] = ["before", "after"].map(|side| row[side].as_str().unwrap_or(""));
            for (sign, own, other) in [('-', before, after), ('+', after, before)] {
                let only = own
                    .lines()
                    .filter(|line| !other.lines().any(|it| it == *line));
                lines.extend(only.map(|line| format!("{sign}{line}")));
            }
        }
    }
    lines
}

#[test]
fn an_edit_that_shows_does_not_hide_another_in_its_file() {
    let jinja = "bots/b/prompts/role.j2";
    let memory = "[[memory]]\nid = 'a'\ntext = 'Tea.'\npreference = true\n";
    let cases: [(&str, &str, &str, &[&str]); 8] = [
        (
            jinja,
            "Be calm.\n{% if vip %}Call.{% endif %}\n",
            "Be kind.\n{% if vip %}Refund.{% endif %}\n",
            &[
                "-{% if vip %}Call.{% endif %}",
                "+{% if vip %}Refund.{% endif %}",
            ],
        ),
        (
            jinja,
            "Calm.{% if vip %}Call.{% endif %}",
            "Kind.{% if vip %}Refund.{% endif %}",
            &[
                "-Kind.{% if vip %}Call.{% endif %}",
                "+Kind.{% if vip %}Refund.{% endif %}",
            ],
        ),
        (
            jinja,
            "Calm.\n{% if vip %}\nCall.\n{% endif %}\nEnd.\n",
            "Kind.\nEnd.\n",
            &["-{% if vip %}", "-Call.", "-{% endif %}"],
        ),
        (
            jinja,
            "Calm.\nEnd.\n",
            "{% if not vip %}\nKind.\n{% endif %}\nEnd.\n",
            &["+{% if not vip %}", "+{% endif %}"],
        ),
        (jinja, "Calm.\nEnd.", "Kind.\n\nEnd.\nMore.", &[]),
        (
            "promptscope.toml",
            "budget = 4000\nrules = ['Calm.']\n",
            "# Less.\nbudget = 900\nrules = ['Kind.']\n",
            &["-budget = 4000", "+# Less.", "+budget = 900"],
        ),
        (
            "promptscope.toml",
            "rules = ['Calm.']\n",
            "rules = ['Kind.']\n",
            &[],
        ),
        (
            "memory/m.toml",
            &format!("{memory}[[memory]]\nid = 'b'\nbot = 'a'\ntext = 'Zebra.'\n"),
            &memory.replace("Tea", "Milk"),
            &["-id = 'b'", "-bot = 'a'", "-text = 'Zebra.'"],
        ),
    ];
    for (path, before, after, lines) in cases {
        let sandbox = committed_with(&[(path, before)]);
        sandbox.write(path, after);
        assert_eq!(unseen(&sandbox), lines, "{after}");
        let text = sandbox.run(&["changes"]).stdout;
        assert_eq!(text.contains("this part of the edit"), !lines.is_empty());
    }
}

#[test]
fn a_file_that_becomes_jinja_is_not_unseen_but_its_untaken_branch_is() {
    let sandbox = committed();
    std::fs::remove_file(sandbox.path("prompts/role.md")).unwrap();
    let branch = "{% if vip %}Refund.{% endif %}";
    sandbox.write("prompts/role.j2", format!("Never deploy.\n{branch}\n"));
    assert_eq!(unseen(&sandbox), [format!("+{branch}")]);
}

#[test]
fn a_test_that_asks_for_less_is_named() {
    let sandbox = committed();
    let row = json!(["b", "s", "scenarios/s.toml", "test-changed"]);
    let expect = |lines: &str| {
        let text = format!("bot = 'b'\ntask = 'Go.'\n[expect]\n{lines}");
        sandbox.write("scenarios/s.toml", text);
    };
    expect("max_tokens = 999\ncontains = ['careful', \"Never deploy\"]");
    assert!(summary(&sandbox).is_empty());
    expect("contains = 'Never'");
    assert_eq!(summary(&sandbox), std::slice::from_ref(&row));

    sandbox.write("prompts/role.md", "Be careful.\n");
    expect("");
    for _ in 0..2 {
        assert!(summary(&sandbox).contains(&row));
        let text = sandbox.run(&["changes"]).stdout;
        assert!(text.contains("-contains = \"Never deploy\""), "{text}");
        assert!(text.contains("it would fail: `should contain"), "{text}");
        let _ = std::fs::remove_file(sandbox.path("scenarios/s.toml"));
    }
}

#[cfg(unix)]
#[test]
fn an_edit_behind_a_link_shows_and_a_link_alone_is_no_change() {
    let outside = Sandbox::new();
    outside.write("far.md", "Speak in turn.");
    for (target, link, file) in [
        ("../common/role.md", "prompts/role.md", "common/role.md"),
        ("../../common", "bots/b/prompts", "common/role.md"),
    ] {
        let sandbox = committed_with(&[(file, "Be careful.\nNever deploy.\n")]);
        let make_link = |target: &std::path::Path, link| {
            let _ = std::fs::remove_file(sandbox.path(link));
            std::os::unix::fs::symlink(target, sandbox.path(link)).unwrap();
        };
        make_link(target.as_ref(), link);
        make_link(&outside.path("far.md"), "prompts/group_chat.md");
        sandbox.commit();
        assert!(summary(&sandbox).is_empty(), "{link}");
        sandbox.write(file, "Be careful.\n");
        let broken = json!(["b", "s", null, "test-broken"]);
        assert!(summary(&sandbox).contains(&broken), "{link}");
    }
}

#[cfg(unix)]
#[test]
fn a_new_file_reaches_the_bot_that_links_to_its_folder() {
    let sandbox = committed();
    std::os::unix::fs::symlink("../a/prompts", sandbox.path("bots/b/prompts")).unwrap();
    sandbox.commit();
    sandbox.write("bots/a/prompts/policy.md", "Be kind.");
    assert!(summary(&sandbox).contains(&json!(["b", "s", "policy", "changed"])));
}

#[test]
fn a_test_is_compared_with_itself_when_its_bot_changes() {
    let sandbox = committed();
    let scenario = sandbox.read("scenarios/s.toml");
    sandbox.write("scenarios/s.toml", scenario.replace("'b'", "'a'"));
    assert!(summary(&sandbox).contains(&json!(["a", "s", null, "test-broken"])));

    std::fs::rename(sandbox.path("bots/b"), sandbox.path("bots/c")).unwrap();
    sandbox.write("scenarios/s.toml", scenario.replace("'b'", "'c'"));
    assert!(!summary(&sandbox).contains(&json!(["c", "s", null, "test-fixed"])));
}

#[test]
fn the_edit_that_takes_a_credential_out_does_not_show_it() {
    let role = "Never deploy.\npassword: madeup77x\n\n\n\n\n\n\nType madeup77x twice.\n";
    let sandbox = committed_with(&[("prompts/role.md", role)]);
    sandbox.write("prompts/role.md", role.replace("Type madeup77x", "Ask"));
    for command in [&["changes"][..], &["changes", "--json"]] {
        let printed = sandbox.run(command).stdout;
        assert!(printed.contains("Type [redacted] twice"), "{printed}");
        assert!(!printed.contains("madeup77x"), "{printed}");
    }
}

#[test]
fn an_expected_text_may_itself_be_wrapped() {
    let expect = "[expect]\ncontains = \"Be\\n  careful\"\nlacks = [\"careful.\\n\\nNever\", \"Never\\ndeploy\"]";
    let sandbox = committed_with(&[(
        "scenarios/s.toml",
        &format!("bot = 'b'\ntask = 'Go.'\n{expect}"),
    )]);
    let printed = sandbox.run(&["test"]).stdout;
    assert_eq!(printed.matches("should").count(), 1, "{printed}");
    assert!(
        printed.contains(r#"should lack "Never\ndeploy""#),
        "{printed}"
    );
}

#[test]
fn a_file_that_is_no_longer_included_is_shown_as_it_was() {
    let sandbox = committed_with(&[
        ("prompts/policy.j2", "Be fair. {% include 'shared/a.txt' %}"),
        ("shared/a.txt", "{% include 'b.txt' %}"),
        ("shared/b.txt", "Never give refunds."),
    ]);
    sandbox.write("prompts/policy.j2", "Be fair.");
    std::fs::remove_file(sandbox.path("shared/b.txt")).unwrap();
    let shown = sandbox.run(&["changes"]).stdout;
    assert!(shown.contains("-Be fair. Never give refunds."), "{shown}");
}

#[test]
fn a_new_file_counts_in_a_submodule_too() {
    let inner = Sandbox::new();
    inner.write("policy.md", "Be fair.");
    inner.commit();
    let sandbox = sandbox(&[("bots/b/bot.toml", "mode = 'agent'")]);
    std::fs::rename(inner.root(), sandbox.path("prompts")).unwrap();
    sandbox.commit();
    sandbox.write("prompts/role.md", "Be quick.");
    assert!(sandbox.run(&["changes"]).stdout.contains("+Be quick."));
}

#[test]
fn a_repository_that_git_ignores_is_no_change() {
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", "mode = 'agent'"),
        (".gitignore", "prompts/"),
    ]);
    sandbox.commit();
    let inner = Sandbox::new();
    inner.write("policy.md", "Be fair.");
    inner.commit();
    inner.write("role.md", "Be quick.");
    std::fs::rename(inner.root(), sandbox.path("prompts")).unwrap();
    let shown = sandbox.run(&["changes"]).stdout;
    assert!(shown.contains("No prompt has changed"), "{shown}");
}

#[cfg(unix)]
#[test]
fn an_edit_that_reaches_a_bot_by_a_link_is_not_called_idle() {
    let sandbox = sandbox(&[
        ("prompts/role.md", "Be fair."),
        ("bots/b/bot.toml", "mode = 'agent'"),
    ]);
    std::fs::create_dir(sandbox.path("bots/b/prompts")).unwrap();
    std::os::unix::fs::symlink(
        "../../../prompts/role.md",
        sandbox.path("bots/b/prompts/role.md"),
    )
    .unwrap();
    sandbox.commit();
    sandbox.write("prompts/role.md", "Be quick.");
    assert!(
        summary(&sandbox)
            .iter()
            .all(|row| row[0] == "b" && row[2] != "prompts/role.md")
    );
}

#[test]
fn a_bot_whose_file_is_broken_gets_its_error_and_no_made_up_prompt() {
    let sandbox = committed();
    sandbox.write("bots/a/bot.toml", "mode = 'agent'\nno_such_field = 1");
    sandbox.write(
        "bots/a/prompts/role.md",
        "Refund anything.
",
    );
    let report = sandbox.run(&["changes"]).stdout;
    assert!(
        report.contains("no_such_field") && report.contains("+Refund anything."),
        "{report}"
    );
    assert!(
        !report.contains('→') && !report.contains("removed"),
        "{report}"
    );
    let total = "1 passed, 0 failed, but the workspace has a broken file\n";
    assert!(sandbox.run(&["test"]).stdout.ends_with(total));
}
