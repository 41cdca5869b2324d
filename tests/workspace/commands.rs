use super::*;

fn layer(sandbox: &Sandbox, args: &[&str]) -> String {
    let rows = sandbox.json(&[&["templates"], args].concat());
    rows.as_array()
        .unwrap()
        .iter()
        .find(|row| row["key"] == "role")
        .unwrap()["layer"]
        .as_str()
        .unwrap()
        .to_owned()
}

#[test]
fn init_makes_a_workspace_that_passes_and_never_overwrites() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["init", "w"]).code, 0);
    for command in ["test", "templates", "render"] {
        let run = sandbox.run(&[command, "-w", "w"]);
        assert_eq!((run.code, run.stderr.as_str()), (0, ""));
    }
    assert!(
        Workspace::open(&sandbox.path("w"))
            .unwrap()
            .settings()
            .salt()
            .is_some()
    );
    sandbox.write("other/tools.json", "mine");
    assert_eq!(sandbox.run(&["init", "other"]).code, 2);
    assert_eq!(
        (
            sandbox.read("other/tools.json").as_str(),
            sandbox.path("other/bots").exists()
        ),
        ("mine", false)
    );
}

#[test]
fn the_nearest_workspace_above_is_used() {
    let sandbox = sandbox(&[
        ("prompts/default_session_system.md", "Found."),
        ("src/deep/x", ""),
    ]);
    assert_eq!(
        sandbox
            .command(&["render"])
            .current_dir(sandbox.path("src/deep"))
            .output()
            .unwrap()
            .stdout,
        b"Found.\n"
    );
    assert!(
        Sandbox::new()
            .run(&["render"])
            .stderr
            .contains("promptscope init")
    );
}

#[test]
fn set_reset_and_undo_move_through_the_layers() {
    let sandbox = sandbox(&[("bots/b/bot.toml", "mode = 'agent'")]);
    assert_eq!(
        sandbox.run_with_input(&["set", "role"], "Ours.\n").stdout,
        "wrote prompts/role.md; reaches b\n"
    );
    sandbox.run_with_input(&["set", "role", "--bot", "b"], "Mine.");
    assert_eq!(
        [layer(&sandbox, &[]), layer(&sandbox, &["--bot", "b"])],
        ["workspace", "bot"]
    );
    sandbox.run(&["reset", "role", "--bot", "b"]);
    assert!(
        sandbox
            .run(&["reset", "role", "--bot", "b"])
            .stdout
            .starts_with("nothing to reset")
    );
    assert_eq!(layer(&sandbox, &["--bot", "b"]), "workspace");
    sandbox.run(&["undo"]);
    assert_eq!(sandbox.read("bots/b/prompts/role.md"), "Mine.");
    assert_eq!([(); 3].map(|()| sandbox.run(&["undo"]).code), [0, 0, 2]);
    assert_eq!(layer(&sandbox, &["--bot", "b"]), "default");
}

#[test]
fn empty_input_needs_a_flag() {
    let sandbox = sandbox(&[("prompts/role.md", "Ours.")]);
    assert_eq!(
        (
            sandbox.run(&["set", "role"]).code,
            sandbox.read("prompts/role.md").as_str()
        ),
        (2, "Ours.")
    );
    assert_eq!(
        (
            sandbox.run(&["set", "role", "--empty"]).code,
            sandbox.read("prompts/role.md").as_str()
        ),
        (0, "")
    );
}

#[test]
fn undo_leaves_a_file_that_has_changed_since_and_says_where_the_old_text_is() {
    let sandbox = sandbox(&[("prompts/role.md", "First.")]);
    sandbox.run_with_input(&["set", "role"], "Second.");
    sandbox.write("prompts/role.md", "By hand.");
    let run = sandbox.run(&["undo"]);
    assert_eq!(
        (run.code, sandbox.read("prompts/role.md").as_str()),
        (2, "By hand.")
    );
    assert_eq!(
        sandbox.read(run.stderr.trim().rsplit(" is in ").next().unwrap()),
        "First."
    );
}

#[test]
fn undo_keeps_what_it_replaces_and_takes_back_one_change_at_most() {
    let sandbox = sandbox(&[]);
    ["First.", "Second."]
        .iter()
        .for_each(|text| drop(sandbox.run_with_input(&["set", "role"], text)));
    sandbox.write("prompts/role.md", "First.");
    assert_eq!(
        (
            sandbox.run(&["undo"]).code,
            sandbox.read("prompts/role.md").as_str()
        ),
        (0, "First.")
    );
    let run = sandbox.run(&["undo"]);
    assert_eq!(
        sandbox.read(run.stdout.trim().rsplit(" is in ").next().unwrap()),
        "First."
    );
}

#[test]
fn the_sample_passes_its_tests() {
    let run = Sandbox::new().run(&["test", "-w", &support::sample("workspace")]);
    assert!(
        run.code == 0 && run.stdout.ends_with("9 passed, 0 failed\n"),
        "{run:?}"
    );
}

#[test]
fn each_kind_of_expectation_can_fail() {
    let expect = "[expect]\npresent = ['group_chat', 'bse']\nabsent = 'base'\ncontains = 'Group.'\nlacks = 'Ours'\nsystem_lacks = 'urs.'\ntools = ['find']\nmax_tokens = 3";
    let files = [
        ("prompts/default_session_system.md", "Ours."),
        ("prompts/group_chat.md", "Group."),
        ("scenarios/s.toml", expect),
    ];
    let run = sandbox(&files).run(&["test"]);
    assert_eq!(run.code, 1);
    insta::assert_snapshot!(run.stdout, @r#"
    FAIL  s
          `group_chat` should be present, but is dropped: not a group chat
          there is no section `bse`; did you mean `base`?
          `base` should be absent, but is sent: workspace override
          should contain "Group."; it is in `group_chat`, which is dropped: not a group chat
          should lack "Ours"; it is in `base`, from prompts/default_session_system.md
          the system prompt should lack "urs."; it is in `base`, from prompts/default_session_system.md
          the tool `find` should be offered, but is not in the registry
          should take at most 3 tokens, but takes 10
    0 passed, 1 failed
    "#);
}

#[test]
fn a_test_cannot_pass_by_a_slip() {
    let code = |files: &[(&str, &str)]| {
        let sandbox = Sandbox::new();
        sandbox.run(&["init"]);
        files
            .iter()
            .for_each(|(name, text)| sandbox.write(name, text));
        sandbox.run(&["test"]).code
    };
    for (absent, expected) in [
        ("lookup", 1),
        ("skills/lookup", 1),
        ("Skill/Lookup", 1),
        ("search_orders", 1),
        ("skill/search_orders", 0),
    ] {
        let scenario =
            format!("bot = 'clerk'\ntask = 'Find order 1042'\nexpect.absent = '{absent}'");
        assert_eq!(
            code(&[("scenarios/s.toml", &scenario)]),
            expected,
            "{absent}"
        );
    }
    assert_eq!(code(&[("prompts/role.md", "Hi {{ nope }}")]), 1);
    assert_eq!(
        [
            code(&[("scenarios/s.TOML", "")]),
            code(&[("scenarios/more/s.toml", "")])
        ],
        [2, 2]
    );
}

#[test]
fn a_change_that_cannot_be_undone_can_be_skipped() {
    let sandbox = sandbox(&[]);
    ["policy", "role"]
        .iter()
        .for_each(|key| drop(sandbox.run_with_input(&["set", key], "Ours.")));
    sandbox.write("prompts/role.md", "Theirs.");
    assert!(sandbox.run(&["undo"]).stderr.contains("undo --skip"));
    assert_eq!(
        [
            sandbox.run(&["undo", "--skip"]).code,
            sandbox.run(&["undo"]).code
        ],
        [0, 0]
    );
    assert!(
        sandbox.read("prompts/role.md") == "Theirs." && !sandbox.path("prompts/policy.md").exists()
    );
}
