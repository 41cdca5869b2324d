use super::*;
use promptscope::internals::model::{Basis, Layer, Role, Status};
use promptscope::workspace::Api;
use serde_json::json;

const FURNISHED: [(&str, &str); 6] = [
    ("prompts/default_session_system.md", "Session.\n"),
    ("prompts/default_task_system.md", "Task.\n"),
    ("prompts/group_chat.md", "Group.\n"),
    (
        "tools.json",
        r#"[{"name": "find", "description": "Finds."}]"#,
    ),
    ("skills/k/SKILL.md", "Skill."),
    (
        "memory/m.toml",
        "[[memory]]\nid = 'm'\nscope = 'team'\ntext = 'Fact.'",
    ),
];

#[test]
fn session_and_task_have_their_order() {
    let sandbox = sandbox(&FURNISHED);
    let middle =
        "## Available Resources\n\n- find: Finds.\n\n## Bot Memories\n\n### team\n\n- Fact.";
    let skills = "## Skills\n\n### k\n\nSkill.";
    sandbox.write(
        "bots/b/bot.toml",
        "tools = ['find']\nskills = ['k']\nreasoning = 'adaptive'",
    );
    sandbox.write("prompts/adaptive.md", "Adapt.");
    sandbox.write("scenarios/s.toml", "group = true");
    assert_eq!(
        assemble(&sandbox).system_prompt,
        format!("Session.\n\nGroup.\n\n{middle}\n\n{skills}")
    );
    sandbox.write("scenarios/s.toml", "group = true\nmode = 'Task'");
    let task = assemble(&sandbox);
    assert_eq!(
        task.system_prompt,
        format!("Task.\n\n{middle}\n\nAdapt.\n\n{skills}")
    );
    assert_eq!(
        fate(&task, "planning"),
        "dropped: the bot's `reasoning` is adaptive"
    );
}

#[test]
fn the_highest_layer_wins_and_an_empty_file_is_one() {
    let sandbox = sandbox(&[("bots/b/bot.toml", "")]);
    let base = || {
        let assembly = assemble(&sandbox);
        (
            section(&assembly, "base")
                .template()
                .unwrap()
                .layer
                .unwrap(),
            assembly.system_prompt,
        )
    };
    assert_eq!(base().0, Layer::Default);
    sandbox.write("prompts/default_session_system.md", "Ours.");
    assert_eq!(base(), (Layer::Workspace, "Ours.".into()));
    sandbox.write("bots/b/prompts/default_session_system.md", "");
    assert_eq!(base(), (Layer::Bot, String::new()));
}

#[test]
fn a_system_prompt_replaces_the_base_and_only_the_base() {
    let sandbox = sandbox(&FURNISHED[..3]);
    sandbox.write("bots/b/prompts/default_session_system.md", "Override.");
    sandbox.write("bots/b/system.md", "I am {bot_name}.");
    sandbox.write("scenarios/s.toml", "group = true");
    let assembly = assemble(&sandbox);
    assert_eq!(assembly.system_prompt, "I am b.\n\nGroup.");
    assert_eq!(
        fate(&assembly, "base@bot"),
        "dropped: overridden by bots/b/system.md"
    );
}

#[test]
fn an_internal_call_is_a_system_and_a_user_message() {
    for mode in ["memory_extraction", "conversation_summary"] {
        let scenario = format!("mode = '{mode}'\nmessages = ['I live in Ely.']");
        let assembly = assemble(&sandbox(&[
            ("bots/b/bot.toml", ""),
            ("scenarios/s.toml", &scenario),
        ]));
        assert_eq!(sent_ids(&assembly), [&format!("{mode}_system"), mode]);
        assert_eq!(section(&assembly, mode).role, Role::User);
        assert!(
            section(&assembly, mode)
                .text
                .contains("user: I live in Ely.")
        );
    }
}

#[test]
fn a_team_declares_its_own_keys_and_pipelines() {
    let settings = r#"
        [keys.tone]
        variables = ["shop"]
        default = "Speak for {shop}."
        [pipelines.brief]
        sections = [
          { id = "tone", key = "tone", heading = "Tone:" },
          { id = "sale", text = "Mention the sale, {{ shop }}.", when = "sale" },
          { id = "late", text = "It is late.", when = "late" },
        ]"#;
    let scenario = (
        "scenarios/s.toml",
        "context = { shop = 'Pine', sale = true }",
    );
    let sandbox = sandbox(&[
        ("promptscope.toml", settings),
        ("bots/b/bot.toml", "mode = 'brief'"),
        scenario,
    ]);
    let assembly = assemble(&sandbox);
    assert_eq!(
        assembly.system_prompt,
        "Tone:\n\nSpeak for Pine.\n\nMention the sale, Pine."
    );
    assert_eq!(
        fate(&assembly, "late"),
        "dropped: `late` is not set in [context]"
    );
    sandbox.write("bots/b/prompts/tone.md", "Sing for {shop}.");
    assert!(assemble(&sandbox).system_prompt.contains("Sing for Pine."));
}

#[test]
fn every_byte_of_every_sample_has_a_recorded_section() {
    let workspace = Workspace::open(support::sample("workspace").as_ref()).unwrap();
    assert_eq!(workspace.problems(), []);
    let models = Models::builtin();
    for (scenario, mode) in workspace
        .scenarios()
        .iter()
        .flat_map(|one| workspace.modes().map(move |mode| (one, mode)))
    {
        for api in [Api::OpenAi, Api::Anthropic] {
            let scenario = promptscope::workspace::Scenario {
                mode: Some(mode.clone()),
                ..scenario.clone()
            };
            for leaf in workspace
                .assemble_scenario(&scenario, Some(api), &models)
                .unwrap()
                .turn
                .leaves()
            {
                let bases = (
                    leaf.source.basis,
                    leaf.trust.basis,
                    leaf.reason.as_ref().map(|reason| reason.basis),
                );
                let is_known = bases == (Basis::Recorded, Basis::Recorded, Some(Basis::Recorded));
                assert!(
                    is_known && leaf.lifetime.is_some() && leaf.status != Status::Missing,
                    "{mode}: {leaf:?}"
                );
            }
        }
    }
}

#[test]
fn each_api_gets_the_body_that_it_wants() {
    let scenario = r#"messages = [
        "Find both.",
        { role = "assistant", content = "On it.", tool_calls = [{ name = "find", arguments = { q = 1 } }, { id = "x", function = { name = "find", arguments = "{}" } }] },
        { role = "tool", tool_call_id = "x", content = "two" },
        { role = "tool", content = "one" },
    ]"#;
    let bot = ("bots/b/bot.toml", "tools = 'find'");
    let sandbox = sandbox(&[
        FURNISHED[0],
        FURNISHED[3],
        bot,
        ("scenarios/s.toml", scenario),
    ]);
    let body = |format| {
        sandbox
            .run(&[
                "render",
                "--bot",
                "b",
                "--scenario",
                "s",
                "--format",
                format,
            ])
            .stdout
            .parse::<serde_json::Value>()
            .unwrap()
    };
    let (system, schema) = (
        "Session.\n\n## Available Resources\n\n- find: Finds.",
        json!({"type": "object", "properties": {}}),
    );
    let call = |id, arguments| json!({"id": id, "type": "function", "function": {"name": "find", "arguments": arguments}});
    let openai = json!({
        "model": "gpt-4o",
        "messages": [
            {"role": "system", "content": system},
            {"role": "user", "content": "Find both."},
            {"role": "assistant", "content": "On it.", "tool_calls": [call("call_2_1", "{\"q\":1}"), call("x", "{}")]},
            {"role": "tool", "content": "two", "tool_call_id": "x"},
            {"role": "tool", "content": "one", "tool_call_id": "call_2_1"},
        ],
        "tools": [{"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": schema}}],
    });
    assert_eq!(body("openai"), openai);
    let call = |id, input| json!({"type": "tool_use", "id": id, "name": "find", "input": input});
    let result = |id, text| json!({"type": "tool_result", "tool_use_id": id, "content": text});
    let anthropic = json!({
        "model": "claude-sonnet-4-5",
        "max_tokens": 4096,
        "system": system,
        "messages": [
            {"role": "user", "content": "Find both."},
            {"role": "assistant", "content": [{"type": "text", "text": "On it."}, call("call_2_1", json!({"q": 1})), call("x", json!({}))]},
            {"role": "user", "content": [result("x", "two"), result("call_2_1", "one")]},
        ],
        "tools": [{"name": "find", "description": "Finds.", "input_schema": schema}],
    });
    assert_eq!(body("anthropic"), anthropic);
}

#[test]
fn half_a_tool_call_is_an_error() {
    for message in [
        "{ role = 'tool', content = 'x' }",
        "{ role = 'assistant', tool_calls = [{ name = 'find' }] }",
    ] {
        let scenario = format!("messages = ['Hi.', {message}]");
        let errors = assemble(&sandbox(&[
            ("bots/b/bot.toml", ""),
            ("scenarios/s.toml", &scenario),
        ]))
        .errors;
        assert!(
            errors.len() == 1 && errors[0].starts_with("scenarios/s.toml: "),
            "{errors:?}"
        );
    }
}

#[test]
fn what_an_api_would_refuse_is_refused_with_its_cause() {
    for (messages, cause) in [
        (
            "['Hi', { role = 'assistant', content = 'Sure, ' }]",
            "ends in white space",
        ),
        (
            "['Hi', { role = 'assistant', tool_calls = [{ name = 'a b' }] }, { role = 'tool' }]",
            "calls `a b`",
        ),
    ] {
        let sandbox = sandbox(&[("scenarios/s.toml", &format!("messages = {messages}"))]);
        let run = sandbox.run(&["render", "--scenario", "s", "--format", "anthropic"]);
        assert!(run.code == 2 && run.stderr.contains(cause), "{run:?}");
    }
}

#[test]
fn constraints_that_a_mode_has_no_place_for_are_shown_as_dropped() {
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", ""),
        ("scenarios/s.toml", "constraints = 'No dates.'"),
    ]);
    assert_eq!(
        fate(&assemble(&sandbox), "constraints/1"),
        "dropped: session mode sends no constraints"
    );
}

#[test]
fn a_condition_reads_the_context_as_a_template_does() {
    let sections = ["vip", "user.tier", "user", "user.banned", "use", "card"]
        .map(|name| format!("{{id = '{name}', text = 'Sent.', when = '{name}'}}"));
    let settings = format!("[modes.m]\nsections = [{}]", sections.join(", "));
    let scenario = "[context]\nvip = {value = false, trust = 'user'}\nuser = {tier = 'gold', banned = false}\ncard = {lost = false}";
    let sandbox = sandbox(&[
        ("promptscope.toml", &settings),
        ("bots/b/bot.toml", "mode = 'm'"),
        ("scenarios/s.toml", scenario),
    ]);
    assert_eq!(sent_ids(&assemble(&sandbox)), ["user.tier", "user", "card"]);
}

#[test]
fn a_key_reaches_its_bots_in_any_letter_case_and_is_missed_in_the_wrong_folder() {
    let settings = "[keys.tone]\n[modes.m]\nsections = [{id = 'r', key = 'Role'}]";
    let sandbox = sandbox(&[
        ("promptscope.toml", settings),
        ("bots/b/bot.toml", "mode = 'm'"),
        ("bots/b/tone.md", "Be kind."),
    ]);
    let workspace = open(&sandbox);
    let role = promptscope::workspace::Target::at("prompts/role.md");
    assert!(workspace.impact(&role).is_used_by(&workspace.bots()[0]));
    assert_eq!(workspace.problems()[0].path, "bots/b/tone.md");
}

#[cfg(target_os = "linux")]
#[test]
fn bots_that_differ_only_in_case_keep_their_own_memories() {
    let memories = "[[memory]]\nid = 'm'\nbot = 'B'\ntext = 'Likes tea.'";
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", ""),
        ("bots/B/bot.toml", ""),
        ("memory/m.toml", memories),
    ]);
    let has_it = |bot| {
        sandbox
            .run(&["render", "--bot", bot, "--format", "trace"])
            .stdout
            .contains("Likes tea")
    };
    assert_eq!([has_it("B"), has_it("b")], [true, false]);
    assert!(open(&sandbox).memories_owned_by("b").is_empty());
}
