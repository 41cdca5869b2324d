use super::*;

#[test]
fn a_broken_file_names_its_line_and_stops_only_what_needs_it() {
    let broken = [
        ("promptscope.toml", "\nbudget = 'lots'", true),
        (
            "promptscope.toml",
            "[pipelines.p]\nsections = [{ id = 'a', key = 'rol' }]",
            true,
        ),
        (
            "bots/b/bot.toml",
            "mode = 'agent'\nreasonning = 'planning'",
            true,
        ),
        (
            "scenarios/s.toml",
            "\nmessages = [{ role = 'robot' }]",
            true,
        ),
        ("skills/k/SKILL.md", "---\ndescription: a: b\n---", true),
        ("skills/k/SKILL.md", "---\rTrigger: a\r---", true),
        ("memory/m.toml", "\n[[memory]]\nid = 'm'", true),
        ("tools.json", "[\n{]", true),
        (
            "tools.json",
            "[\n{\"name\": \"a\"}, {\"name\": \"a\"}]",
            true,
        ),
        ("bots/other/bot.toml", "\nname = ", false),
        ("scenarios/other.toml", "\n[expect", false),
    ];
    for (path, text, needed) in broken {
        let sandbox = sandbox(&[
            ("bots/b/bot.toml", "mode = 'agent'\ntools = ['*']"),
            (path, text),
        ]);
        let problems: Vec<_> = open(&sandbox)
            .problems()
            .iter()
            .filter(|one| one.broken)
            .map(ToString::to_string)
            .collect();
        assert!(
            problems.len() == 1 && problems[0].starts_with(&format!("{path}:2: ")),
            "{problems:?}"
        );
        let assembly = assemble(&sandbox);
        assert_eq!(assembly.errors, if needed { problems } else { vec![] });
        assert!(!assembly.system_prompt.is_empty());
    }
}

#[test]
fn an_unknown_bot_or_mode_names_the_file_that_has_it() {
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", "mode = 'agnet'"),
        ("scenarios/s.toml", "bot = 'c'"),
    ]);
    let error = |args: &[&str]| sandbox.run(&[&["render"], args].concat()).stderr;
    assert_eq!(
        error(&["--bot", "b"]),
        "promptscope: bots/b/bot.toml: there is no mode `agnet`; did you mean `agent`?\n"
    );
    assert_eq!(
        error(&["--scenario", "s"]),
        "promptscope: scenarios/s.toml: there is no bot `c`; use one of: b\n"
    );
}

#[test]
fn a_template_that_cannot_be_read_is_not_passed_over() {
    let sandbox = sandbox(&[]);
    sandbox.write("prompts/default_session_system.md", b"caf\xE9");
    let run = sandbox.run(&["render"]);
    assert!(
        run.code == 2
            && run
                .stderr
                .contains("default_session_system.md:1: is not UTF-8"),
        "{run:?}"
    );
}

#[test]
fn a_name_that_points_at_nothing_is_a_warning() {
    let bot = ("bots/b/bot.toml", "\ntools = ['serch']");
    let sandbox = sandbox(&[
        bot,
        ("tools.json", r#"[{"name": "search"}]"#),
        ("prompts/planing.md", ""),
        ("prompts/role.txt", ""),
    ]);
    let expected = [
        "prompts/role.txt: is not read; only .md and .j2 files in prompts/ are",
        "prompts/planing.md: there is no key `planing`; did you mean `planning`?",
        "bots/b/bot.toml:2: there is no tool `serch`; did you mean `search`?",
    ];
    assert_eq!(
        open(&sandbox)
            .problems()
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>(),
        expected
    );
}

#[test]
fn files_as_windows_saves_them_give_the_same_turns() {
    let clean = Workspace::open(support::sample("workspace").as_ref()).unwrap();
    let encodings: [fn(String) -> Vec<u8>; 2] = [String::into_bytes, |text| {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }];
    for encode in encodings {
        let sandbox = Sandbox::new();
        for path in clean.paths() {
            sandbox.write(
                path,
                encode(format!("\u{FEFF}{}\n", clean.text(path).unwrap()).replace('\n', "\r\n")),
            );
        }
        for (saved, original) in open(&sandbox).scenarios().iter().zip(clean.scenarios()) {
            let line = |workspace: &Workspace, scenario| {
                workspace
                    .assemble_scenario(scenario, None, &Models::builtin())
                    .unwrap()
                    .line
            };
            assert_eq!(line(&open(&sandbox), saved), line(&clean, original));
        }
    }
}

#[test]
fn an_override_in_the_wrong_place_is_a_warning() {
    for (path, warning) in [
        (
            "Prompts/role.md",
            "Prompts: is not read; rename it to prompts",
        ),
        (
            "bots/b/Prompts/role.md",
            "bots/b/Prompts: is not read; rename it to prompts",
        ),
        (
            "bots/b/role.md",
            "bots/b/role.md: is not read; move it to bots/b/prompts/",
        ),
    ] {
        let problems: Vec<_> = open(&sandbox(&[(path, "x")]))
            .problems()
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(problems, [warning]);
    }
}

#[test]
fn each_warning_about_a_memory_gives_its_own_line() {
    let memory = "[[memory]]\nid = 'm'\nbot = 'gone'\ntext = 'Tea.'\n";
    let sandbox = sandbox(&[("memory/m.toml", &memory.repeat(2))]);
    let workspace = open(&sandbox);
    let lines: Vec<_> = workspace.problems().iter().map(|it| it.line).collect();
    assert_eq!(lines, [Some(3), Some(7), Some(6)]);
}
