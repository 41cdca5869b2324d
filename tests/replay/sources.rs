use super::*;
use promptscope::internals::sources::locate;

const RULE: &str = "Never deploy to production before the on-call engineer has approved it.";
const TONE: &str =
    "Keep every answer short, and don't use words that a newcomer would have to look up.";

fn against(files: &[(&str, &str)], line: &Value) -> Arc<Turn> {
    let sandbox = Sandbox::new();
    files
        .iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    matched(line, None, &[sandbox.root().to_owned()])
}

#[test]
fn text_is_found_however_its_file_spells_it() {
    let prompt = "You are Fern, and you answer for the Leeds shop.\nDon't say \"maybe\" when a tool can tell you.";
    let files = [
        (
            "a.md",
            "\r\nYou are Fern, and you answer\r\nfor the Leeds shop.\r\nDon't say \"maybe\" when a tool can tell you.\r\n",
        ),
        (
            "a.j2",
            "{# intro #}\nYou are {{ bot.name | title }}, and you answer for the {{ city }} shop.\nDon't say \"maybe\" when a tool can tell you.",
        ),
        (
            "a.py",
            "PROMPT = (\n    f\"You are {self.name}, and you answer for \"\n    f\"the {city} shop.\\nDon't say \\\"maybe\\\" when a tool can tell you.\"\n)",
        ),
        (
            "a.ts",
            "const p =\n  `You are ${bot.name}, and you answer for the ${city} shop.\\n` +\n  'Don\\'t say \"maybe\" when a tool can tell you.';",
        ),
        (
            "a.go",
            "func p() {\n\treturn fmt.Sprintf(\"You are %s, and you answer for the %s shop.\\nDon't say \\\"maybe\\\" when a tool can tell you.\", a, b)",
        ),
    ];
    for file in files {
        assert_eq!(
            sources_of(&against(&[file], &request(prompt))),
            [(&*format!("{}:2", file.0), prompt)]
        );
    }
}

#[test]
fn any_script_is_matched() {
    for text in [
        "部署到生产环境之前必须先获得值班工程师的批准。",
        "Перед выкладкой в продакшен всегда получай согласие дежурного инженера.",
    ] {
        let turn = against(&[("p/a.txt", &format!("x\n\n{text}"))], &request(text));
        assert_eq!(sources_of(&turn), [("p/a.txt:3", text)]);
    }
}

#[test]
fn a_partly_matched_section_is_split() {
    let turn = against(
        &[("rule.md", RULE), ("tone.md", TONE)],
        &request(&format!("{RULE} {TONE}\nToday is Monday.")),
    );
    assert_eq!(
        sources_of(&turn),
        [("rule.md:1", RULE), ("tone.md:1", TONE)]
    );
    assert_eq!(&*turn.find("system/text").unwrap().text, "Today is Monday.");
}

#[test]
fn one_file_is_one_row_whatever_its_headings() {
    let text = format!("## Rules\n\n{RULE}\n\n## Tone\n\n{TONE}\n");
    let turn = against(&[("a.md", &text)], &request(&text));
    assert_eq!(sources_of(&turn), [("a.md:1", text.trim())]);
    let row = turn.find("system/a.md").unwrap();
    assert_eq!(
        row.source_at(text.find(TONE).unwrap()).to_string(),
        "a.md:7"
    );
}

#[test]
fn a_doubtful_source_is_no_source() {
    let cases = [
        (
            "Be helpful.",
            "You are an assistant. Be helpful.".to_owned(),
        ),
        (RULE, RULE.replace("Never", "Always")),
        (
            RULE,
            RULE.replace("approved it", "approved it, or has been away for an hour"),
        ),
        (
            "Only continue with the payment when the balance is > the amount asked for.",
            "Only continue with the payment when the balance is < the amount asked for.".into(),
        ),
        (
            "Adjust the account of every customer by +50 credits when they complain.",
            "Adjust the account of every customer by -50 credits when they complain.".into(),
        ),
        ("{a} to production before the {b}", RULE.to_owned()),
        (
            "Always {verb} to production before the on-call engineer has approved it.",
            RULE.to_owned(),
        ),
        (
            "Never deploy to production before the on-call engineer has {done} twice.",
            RULE.to_owned(),
        ),
    ];
    for (file, prompt) in cases {
        assert_eq!(
            sources_of(&against(&[("a.md", file)], &request(&prompt))),
            [],
            "{prompt}"
        );
    }
}

#[test]
fn copies_are_candidates_unless_the_text_around_decides() {
    let both = format!("{RULE}\n{TONE}");
    let files = [("a.md", RULE), ("b.md", &both)];
    let turn = against(&[("a.md", RULE), ("b.md", RULE)], &request(RULE));
    assert_eq!(sources_of(&turn), []);
    assert_eq!(
        turn.leaves()
            .next()
            .unwrap()
            .details
            .as_ref()
            .unwrap()
            .candidates,
        ["a.md:1".into(), "b.md:1".into()]
    );
    assert_eq!(
        sources_of(&against(&files, &request(&both))),
        [("b.md:1", &*both)]
    );
}

#[test]
fn a_tie_counts_as_found_and_its_places_are_shown() {
    let sandbox = Sandbox::new();
    sandbox.write("app/a.md", RULE);
    sandbox.write("app/b.md", RULE);
    sandbox.write("run.jsonl", request(RULE).to_string());
    let run = sandbox.run(&["show", "run.jsonl", "--sources", "app"]);
    assert!(
        run.stdout.contains("found in 2 places: a.md:1, b.md:1"),
        "{run:?}"
    );
    assert_eq!(run.stderr, "");
}

#[test]
fn a_large_tie_counts_every_place_and_lists_a_few() {
    let names: Vec<String> = ('a'..='l').map(|name| format!("{name}.md")).collect();
    let files: Vec<(&str, &str)> = names.iter().map(|name| (name.as_str(), RULE)).collect();
    let turn = against(&files, &request(RULE));
    let leaf = turn.leaves().next().unwrap();
    assert_eq!(
        &*leaf.reason.as_ref().unwrap().value,
        "found in 12 places: a.md:1, b.md:1, …"
    );
    assert_eq!(leaf.details.as_ref().unwrap().candidates.len(), 8);
}

#[test]
fn ignored_files_and_logs_are_not_sources() {
    let log = request(RULE).to_string();
    let files = [
        (".gitignore", "build/"),
        ("build/a.md", RULE),
        ("run.jsonl", &log),
        ("body.json", &log),
        ("src/a.md", RULE),
    ];
    assert_eq!(
        sources_of(&against(&files, &request(RULE))),
        [("src/a.md:1", RULE)]
    );
}

#[test]
fn what_was_recorded_or_came_from_a_tool_keeps_its_source() {
    let mut line = json!({"sections": [{"id": "a", "text": RULE, "source": "policy_store"}, {"id": "b", "text": TONE}]});
    line["request"] = request(&format!("{RULE}\n\n{TONE}"));
    line["request"]["messages"][1] = json!({"role": "tool", "tool_call_id": "1", "content": RULE});
    let turn = against(&[("rule.md", RULE), ("tone.md", TONE)], &line);
    assert_eq!(sources_of(&turn), [("tone.md:1", TONE)]);
    assert_eq!(turn.find("b").unwrap().source.basis, Basis::Matched);
}

#[test]
fn any_mixture_is_split_without_loss() {
    let sandbox = scratch_workspace();
    sandbox.write(
        "src/rule.md",
        format!("# Rules\n{RULE}\n## More\n{TONE} {{name}}"),
    );
    let workspace = Workspace::open(sandbox.root()).unwrap();
    let [policy, persona] = [
        workspace.text("prompts/policy.md").unwrap(),
        &workspace.key("persona").unwrap().default,
    ];
    let pieces = [
        RULE,
        TONE,
        policy,
        persona,
        "\n",
        "\n\n",
        " ",
        "\r\n",
        "# Rules\n",
        "## More\n",
        "<a>\n",
        "</a>\n",
        "部署。",
        "---",
    ];
    let mixtures = proptest::collection::vec(0..pieces.len(), 1..10);
    proptest::proptest!(crate::support::seeded(300), |(chosen in mixtures)| {
        let text: String = chosen.into_iter().map(|index| pieces[index]).collect();
        matched(&request(&text), Some(&workspace), &[sandbox.path("src")]);
    });
}

#[test]
fn only_a_path_inside_the_given_folders_is_opened() {
    let sandbox = Sandbox::new();
    sandbox.write("repo/a.md", "");
    sandbox.write("private.md", "");
    let (workspace, sources) = (sample_workspace(), [sandbox.path("repo")]);
    let find = |source: &str| {
        locate(&source.into(), Some(&workspace), &sources).map(|found| (found.path, found.line))
    };
    assert_eq!(
        find("a.md:7"),
        Some((sandbox.path("repo/a.md").canonicalize().unwrap(), 7))
    );
    assert_eq!(
        find("prompts/role.md"),
        Some((workspace.root().join("prompts/role.md"), 1))
    );
    #[cfg(unix)]
    std::os::unix::fs::symlink("../private.md", sandbox.path("repo/link.md")).unwrap();
    for source in [
        "../private.md",
        sandbox.path("private.md").to_str().unwrap(),
        "link.md",
        "Cargo.toml",
        "skill_router",
    ] {
        assert_eq!(find(source), None, "{source}");
    }
}

#[test]
fn a_short_template_and_a_sentence_with_a_prefix_are_matched() {
    let files = [(
        "en.json",
        "{\n\"role\": \"You are {role}. {backstory}\",\n\"tip\": \"Be brief in all your answers\"\n}",
    )];
    let turn = against(
        &files,
        &request("You are a baker. You rise early.\n- Be brief in all your answers"),
    );
    assert_eq!(
        sources_of(&turn),
        [
            ("en.json:2", "You are a baker. You rise early."),
            ("en.json:3", "- Be brief in all your answers")
        ]
    );
}

#[test]
fn copies_do_not_beat_their_template() {
    let template = format!("{RULE} Today is {{{{ day }}}}.\n{{% if short %}}{TONE}{{% endif %}}");
    let prompt = format!("{RULE} Today is Monday.");
    let built = format!("const p = `{template}`;");
    for copy in [
        ("flat.txt", &prompt),
        ("docs/prompt.md", &prompt),
        ("dist/app.js", &built),
    ] {
        let turn = against(&[("p.j2", &template), (copy.0, copy.1)], &request(&prompt));
        assert_eq!(sources_of(&turn), [("p.j2:1", &*prompt)], "{}", copy.0);
    }
}

#[test]
fn a_named_folder_is_read_whatever_is_ignored_above_it() {
    let sandbox = Sandbox::new();
    sandbox.write(".gitignore", "*\n");
    sandbox.write("app/a.md", RULE);
    let turn = matched(&request(RULE), None, &[sandbox.path("app")]);
    assert_eq!(sources_of(&turn), [("a.md:1", RULE)]);
}

#[test]
fn any_file_can_be_read() {
    use promptscope::internals::sources::{Language, read};

    let pieces = [
        "{",
        "}",
        "{{",
        "}}",
        "{%",
        "%}",
        "if ",
        "endif",
        "#",
        "%s",
        "\\",
        "u00e9",
        "é",
        "部",
        "$",
        "\n",
        "\"",
        "\"\"\"",
        "'",
        "`",
        "f",
        "r",
        " ",
        "+",
        "/",
        "/*",
        "a: ",
        "|",
        "- ",
        "<<AB",
        "---\n",
        "(",
        ".",
        "[",
        "]",
        ",",
        "{% extends a %}",
        "{% block a %}",
        "{% endblock %}",
    ];
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..3000 {
        let text: String = (0..random.usize(..16))
            .map(|_| pieces[random.usize(..pieces.len())])
            .collect();
        for path in [
            "a.py",
            "a.ts",
            "a.json",
            "a.yaml",
            "a.j2",
            "a.hbs",
            "a.prompty",
            "a.rs",
            "a.rb",
        ] {
            for template in read(Language::of(path), &text).templates {
                assert_eq!(
                    template.fixed.len(),
                    template.tags.len() + 1,
                    "{path}: {text:?}"
                );
            }
        }
    }
}

#[test]
fn two_templates_joined_tie_with_one_that_says_the_same() {
    let both = format!("{RULE}\n{TONE}");
    let turn = against(
        &[("a.md", RULE), ("b.md", TONE), ("c.md", &both)],
        &request(&both),
    );
    assert_eq!(sources_of(&turn), []);
}

#[test]
fn a_question_that_a_test_also_asks_is_still_the_user_s() {
    let question = "Which of the ferries to the islands take bicycles in the winter months?";
    let line = json!({"model": "m", "messages": [{"role": "user", "content": question}]});
    let code = format!("ask(\"{question}\")");
    let source = |path| {
        let turn = against(&[(path, &code)], &line);
        turn.history()[0].source.value.to_string()
    };
    assert_eq!(
        [source("tests/test_a.py"), source("a.py")],
        ["user", "a.py:1"]
    );
}

#[test]
fn front_matter_is_no_prompt_however_its_dashes_are_typed() {
    for opening in ["---\n", "--- \n", "\n---\n"] {
        let file = format!("{opening}name: Desk\n---\nsystem:\n{RULE}\n");
        let turn = against(&[("a.prompty", &file)], &request(RULE));
        let whole = turn.sent_leaves().flat_map(|leaf| leaf.matches()).next();
        assert!(whole.unwrap().0.is_whole, "{opening:?}");
    }
}

#[test]
fn a_short_text_on_a_line_of_its_own_has_its_own_source() {
    let note = "This guest may always check out as late as they like.";
    let files = [
        ("outer.j2", &*format!("{RULE}\n{{{{ note }}}}\n{TONE}")),
        ("notes.py", &*format!("\nLATE = '{note}'")),
    ];
    let turn = against(&files, &request(&format!("{RULE}\n{note}\n{TONE}")));
    assert!(
        sources_of(&turn).contains(&("notes.py:2", note)),
        "{:?}",
        sources_of(&turn)
    );
}

#[test]
fn a_literal_that_is_only_compared_is_no_source() {
    for (name, code) in [
        ("a.py", format!("if said == '{RULE}': stop()")),
        ("a.py", format!("if '{RULE}' in said: stop()")),
        ("a.js", format!("if (said !== '{RULE}') stop()")),
    ] {
        assert_eq!(sources_of(&against(&[(name, &code)], &request(RULE))), []);
    }
}
