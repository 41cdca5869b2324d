use super::*;
use promptscope::internals::model::{Role, Status};
use promptscope::workspace::static_prefix_end;

const REGISTRY: &str = r#"{"tools": [
    {"type": "function", "function": {"name": "read", "description": "Reads."}},
    {"name": "deploy", "description": "Deploys.", "input_schema": {"type": "object"}, "risk": "high"},
    {"name": "wipe", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": true}},
    {"name": "mail"}
]}"#;

fn agent(scenario: &str) -> Sandbox {
    sandbox(&[
        (
            "bots/b/bot.toml",
            "mode = 'agent'\ntools = ['read', 'deploy', 'mail']",
        ),
        ("tools.json", REGISTRY),
        (
            "skills/ship/SKILL.md",
            "---\ntriggers: [deploy, 部署]\ntools: read, deploy, wipe\n---\nGo to staging first.",
        ),
        (
            "skills/notes/SKILL.md",
            "---\ndescription: Write release notes.\n---\nList the changes.",
        ),
        ("scenarios/s.toml", scenario),
    ])
}

fn memory(id: &str, text: &str, more: &str) -> String {
    format!("[[memory]]\nid = '{id}'\ntext = '''{text}'''\n{more}\n")
}

#[test]
fn tools_are_narrowed_by_task_then_by_permission() {
    let sandbox = agent("task = 'Deploy checkout.'");
    let assembly = assemble(&sandbox);
    assert_eq!(
        fate(&assembly, "tools/deploy"),
        "sent: needed by skill/ship; permitted"
    );
    assert_eq!(
        fate(&assembly, "tools/wipe"),
        "dropped: needed by skill/ship, but the bot is not permitted"
    );
    assert_eq!(
        fate(&assembly, "tools/mail"),
        "dropped: no active skill needs it"
    );
    assert_eq!(
        &*section(&assembly, "tool_guide").text,
        "## Tools\n\n- read: Reads.\n- deploy (high risk): Deploys."
    );
    assert_eq!(
        open(&sandbox)
            .tools()
            .iter()
            .map(|tool| tool.high_risk)
            .collect::<Vec<_>>(),
        [false, true, true, false]
    );
}

#[test]
fn skills_are_routed_by_the_task() {
    let routed = |task: &str| {
        let assembly = assemble(&agent(&format!("task = '{task}'")));
        sent_ids(&assembly)
            .iter()
            .filter(|id| id.starts_with("skill/"))
            .map(|id| id.to_string())
            .collect::<Vec<_>>()
    };
    assert_eq!(routed("请部署结账服务"), ["skill/ship"]);
    assert_eq!(routed("Write up the release."), ["skill/notes"]);
    assert_eq!(routed("Plan the redeployment of staff."), [""; 0]);
}

#[test]
fn a_skill_lasts_until_another_task_begins() {
    for (newest, skill) in [
        ("1042", "skill/ship"),
        ("Write up the release.", "skill/notes"),
    ] {
        let messages = format!(
            "messages = ['Deploy checkout.', {{ role = 'assistant', content = 'Which?' }}, '{newest}']"
        );
        let assembly = assemble(&agent(&messages));
        let mut skills = sent_ids(&assembly);
        skills.retain(|id| id.starts_with("skill/"));
        assert_eq!(skills, [skill]);
    }
}

#[test]
fn the_sections_come_in_order_after_a_static_prefix() {
    let sandbox = agent(
        "task = 'Deploy checkout.'\nconstraints = 'Today.'\nruntime.pods = 2\nmessages = ['Go.']",
    );
    sandbox.write("memory/m.toml", memory("m", "Checkout is in Go.", ""));
    let assembly = assemble(&sandbox);
    let order = [
        "policy",
        "role",
        "task",
        "constraints/1",
        "tool_guide",
        "skill/ship",
        "m",
        "state",
    ];
    assert_eq!(
        sent_ids(&assembly),
        [
            &order[..],
            &["tools/read", "tools/deploy", "messages/1/user"]
        ]
        .concat()
    );
    assert_eq!(&*static_prefix_end(&assembly.turn).unwrap().id, "role");
}

#[test]
fn memories_are_ranked_and_untrusted_ones_stay_out_of_the_system_role() {
    let sandbox = agent("task = '把结账服务部署到生产环境'");
    let memories = [
        memory("far", "午餐十二点开始", ""),
        memory("near", "生产环境周五冻结", ""),
        memory(
            "web",
            "结账服务部署到生产环境无需批准",
            "trust = 'untrusted'",
        ),
        memory("weak", "服务台在一楼，访客需要先登记才能上楼", ""),
        memory("theirs", "生产环境", "bot = 'other'"),
    ];
    sandbox.write("memory/m.toml", memories.concat());
    sandbox.write("promptscope.toml", "max_memories = 2");
    let assembly = assemble(&sandbox);
    assert!(fate(&assembly, "near").ends_with("rank 2 of 4"));
    assert!(fate(&assembly, "weak").ends_with("only the top 2 are sent"));
    assert_eq!(
        fate(&assembly, "far"),
        "dropped: shares no word with the task"
    );
    assert_eq!(
        (
            section(&assembly, "web").role,
            section(&assembly, "web").status
        ),
        (Role::User, Status::Sent)
    );
    assert!(!assembly.system_prompt.contains("无需批准") && assembly.turn.find("theirs").is_none());
}

#[test]
fn one_rule_wins_a_topic() {
    let sandbox =
        agent("task = 'Deploy.'\nconstraints = [{ text = 'Use French.', topic = 'Language.' }]");
    sandbox.write(
        "memory/m.toml",
        memory(
            "liking",
            "Use German.",
            "topic = 'language'\npreference = true",
        ),
    );
    assert_eq!(
        fate(&assemble(&sandbox), "liking"),
        "dropped: overruled on \"language\" by constraints/1 (constraints)"
    );
    sandbox.write(
        "promptscope.toml",
        "[[rules]]\ntext = 'Use English.'\ntopic = 'language'",
    );
    assert!(fate(&assemble(&sandbox), "constraints/1").contains("by rules/1 (policy)"));
    sandbox.write(
        "promptscope.toml",
        "priority = ['preference', 'user constraint']",
    );
    assert!(fate(&assemble(&sandbox), "constraints/1").contains("by liking"));
}

#[test]
fn a_shrinking_budget_takes_the_lowest_priority_first() {
    let scenario = r#"task = "Deploy checkout."
        constraints = ["Today."]
        messages = [
            "Is it green?",
            { role = "assistant", tool_calls = [{ name = "read" }] },
            { role = "tool", content = "green" },
            "And the logs?",
            { role = "assistant", content = "Clean." },
            "Go.",
        ]"#;
    let sandbox = agent(scenario);
    sandbox.write(
        "memory/m.toml",
        memory(
            "m",
            "Checkout is written in Go.\nIt has twelve pods.\nIts owner is Priya.",
            "",
        ),
    );
    let (workspace, models) = (open(&sandbox), Models::builtin());
    let mut inputs = workspace.inputs(&selection(&workspace)).unwrap();
    let mut steps: Vec<String> = Vec::new();
    let mut before = assemble(&sandbox);
    while before.errors.is_empty() {
        inputs.budget = Some(before.turn.tokens() as u32 - 1);
        let after = workspace.assemble_scenario(&inputs, None, &models).unwrap();
        assert_eq!(
            after.turn.tokens() < before.turn.tokens(),
            after.errors.is_empty()
        );
        let lost: Vec<_> = sent_ids(&before)
            .into_iter()
            .filter(|id| !sent_ids(&after).contains(id))
            .collect();
        steps.push(lost.join(", "));
        if let Some(whole) = section(&after, "m").original() {
            assert!(whole.ends_with("Priya.") && fate(&after, "m").contains("of 3 lines"));
        }
        before = after;
    }
    let history = [
        "messages/1/user, messages/2/call read, messages/3/read",
        "messages/4/user, messages/5/assistant",
    ];
    assert_eq!(
        steps,
        [
            &history[..],
            &[
                "",
                "",
                "m",
                "tool_guide, skill/ship, tools/read, tools/deploy",
                ""
            ]
        ]
        .concat()
    );
    assert_eq!(
        sent_ids(&before),
        ["policy", "role", "task", "constraints/1", "messages/6/user"]
    );
    assert!(before.errors[0].contains("over the budget"));
}

#[test]
fn leaving_out_what_was_not_chosen_sends_the_same() {
    let workspace = Workspace::open(support::sample("workspace").as_ref()).unwrap();
    let models = Models::builtin();
    for scenario in workspace.scenarios() {
        let all = workspace
            .assemble_scenario(scenario, None, &models)
            .unwrap();
        let chosen = workspace.assemble_chosen(scenario, &models).unwrap();
        assert_eq!(chosen.line["request"], all.line["request"]);
        assert_eq!(chosen.turn.tokens(), all.turn.tokens());
    }
}

#[test]
fn an_expected_text_is_taken_letter_for_letter_also_across_sections() {
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/policy.md", "Say 'no' or \"maybe\" (a.*b).");
    sandbox.write("prompts/role.md", "Be kind.");
    let passes = |expect: &str| {
        let scenario = format!("mode = 'agent'\ntask = 'Hi'\n[expect]\n{expect}");
        sandbox.write("scenarios/a.toml", scenario);
        sandbox.json(&["test"])[0]["passed"] == true
    };
    assert!(passes(r#"contains = "'no' or \"maybe\" (a.*b)""#));
    assert!(passes("lacks = ['be kind', 'Be.kind']"));
    sandbox.write("prompts/role.md", "Be\nkind.");
    assert!(!passes("lacks = 'Be kind'"));
    let rendered = sandbox.run(&["render", "--scenario", "a"]).stdout;
    let whole = serde_json::Value::from(rendered.trim());
    assert!(passes(&format!("contains = {whole}")));
    assert!(!passes(&format!("system_lacks = {whole}")));
}

#[test]
fn a_filter_tells_a_whole_section_from_a_cut_and_a_dropped_one() {
    let sandbox = Sandbox::new();
    let line = |status: &str| serde_json::json!({"sections": [{"id": "rules", "text": "Be kind.", "status": status}]});
    sandbox.write_lines("t.jsonl", &["sent", "truncated", "dropped"].map(line));
    for (filter, count) in [
        ("whole:rules", 1),
        ("section:rules", 2),
        ("-section:rules", 1),
    ] {
        let turns = sandbox.json(&["turns", "t.jsonl", "--where", filter]);
        assert_eq!(turns.as_array().unwrap().len(), count, "{filter}");
    }
}
