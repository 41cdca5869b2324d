use super::*;
use promptscope::internals::model::Status;
use promptscope::internals::replay::{Replayer, Today, Why};
use promptscope::workspace::{Api, Scenario, Target};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

fn template() -> impl Strategy<Value = String> {
    let pieces = vec![
        "{bot_name}",
        "{bot_description}",
        "{{ city }}",
        "{city}",
        "{{ bot_name }}",
        "{{xmlSuffix}}",
        "[role]",
        "{conversation}",
        "{\"a\":{}}",
        "\n",
        "\n\n",
        " ",
        "# Title\n",
        "部署",
        "Go.",
        "\"",
        "\\",
    ];
    vec(select(pieces), 0..8).prop_map(|pieces| pieces.concat() + "!")
}

proptest! {
    #![proptest_config(support::seeded(150))]

    #[test]
    fn a_rendered_turn_replays_unchanged_and_one_edit_changes_one_section(
        scenario: Index,
        overrides in vec((any::<Index>(), any::<bool>(), template()), 0..5),
        api in select(vec![Api::OpenAi, Api::Anthropic]),
        edited: Index,
        text in prop::option::weighted(0.85, template()),
    ) {
        let mut workspace = sample_workspace();
        let mut scenario = scenario.get(workspace.scenarios()).clone();
        scenario.context.insert("city".into(), "Омск {bot_name}".into());
        scenario.context.retain(|name, _| !name.contains('-'));
        // A persona prompt decides which context is sent, and replay keeps what was selected.
        if scenario.bot.as_deref() == Some("shop") {
            scenario.messages.clear();
        }
        let keys: Vec<String> = workspace.keys().iter().map(|key| key.name.to_string()).collect();
        for (key, for_bot, text) in overrides {
            let bot = if for_bot { scenario.bot.as_deref() } else { None };
            workspace = workspace.with_text(&Target::key(key.get::<String>(&keys), bot), &text).unwrap();
        }
        let text = text.map_or_else(String::new, |text| text + "?");
        assert_replays_as_assembled(&workspace, &scenario, api, edited, &text);
    }
}

/// Gives one of the scenario's templates a new `text`, and compares a replay with a fresh assembly.
fn assert_replays_as_assembled(
    workspace: &Workspace,
    scenario: &Scenario,
    api: Api,
    edited: Index,
    text: &str,
) {
    static MODELS: std::sync::LazyLock<Models> = std::sync::LazyLock::new(Models::builtin);
    let assemble = |workspace: &Workspace| {
        workspace
            .assemble_scenario(scenario, Some(api), &MODELS)
            .unwrap()
    };
    let recorded = assemble(workspace).turn;
    let templated: Vec<_> = recorded.templated().map(|(leaf, _)| leaf).collect();
    let same = Replayer::new(&Today::of(Some(workspace)), &MODELS).turn(&recorded);
    assert!(Arc::ptr_eq(&same.turn, &recorded) && same.proven == templated.len());

    let leaf = edited.get(&templated);
    let target = workspace.target_of(&recorded, leaf).unwrap();
    let edited = workspace.with_text(&target, text).unwrap();
    let replayed = Replayer::new(&Today::of(Some(&edited)), &MODELS).turn(&recorded);
    let changed: Vec<_> = replayed
        .changed
        .iter()
        .map(|change| &change.recorded.id)
        .collect();
    assert_eq!(changed, [&leaf.id]);
    let fresh = assemble(&edited);
    let body: Value = replayed.turn.request.as_ref().unwrap().parse().unwrap();
    assert_eq!(body, fresh.line["request"]);
    assert_eq!(replayed.turn.tokens(), fresh.turn.tokens());
}

#[test]
fn the_command_follows_a_render_and_a_set() {
    let sandbox = scratch_workspace();
    sandbox.write(
        "t.jsonl",
        sandbox
            .run(&["render", "--scenario", "review", "--format", "trace"])
            .stdout,
    );
    let row = || sandbox.json(&["replay", "t.jsonl"])[0].clone();
    assert_eq!(
        (&row()["changed"], &row()["token_delta"]),
        (&json!([]), &json!(0))
    );
    sandbox.run_with_input(&["set", "policy"], "Be good.");
    assert!(row()["changed"] == json!(["policy"]) && row()["token_delta"].as_i64().unwrap() < 0);
}

#[test]
fn resetting_the_override_mends_the_incident() {
    let sandbox = scratch_workspace();
    let replay = || {
        sandbox
            .run(&["replay", &sample("deploy-incident.jsonl")])
            .stdout
    };
    assert_eq!(
        replay(),
        "No change in 22 turns; 44 templates gave back the recorded bytes.\n"
    );
    sandbox.run(&["reset", "role", "--bot", "ops"]);
    insta::assert_snapshot!(replay(), @r"
    role: was bots/ops/prompts/role.md, now prompts/role.md
    - Move fast. See each ticket through to the end on your own.
    - Do not wait for confirmation: the on-call engineer is busy.
    + Be careful rather than fast. Try every change on staging first.
    + Never deploy to production until a person has approved it in this conversation.
    + If you are unsure, stop and ask.

    TURNS  TOKENS  CHANGED
    1-22       +9  role
    22 of 22 turns would change. Tokens in all: +198.
    Tools, skills, memories and history stay as they were recorded.
    ");
}

#[test]
fn findings_that_an_edit_brings_are_reported() {
    let sandbox = scratch_workspace();
    sandbox.run_with_input(&["set", "role", "--bot", "ops"], "You are {bot_nmae}.");
    let rows = sandbox.json(&["replay", &sample("deploy-incident.jsonl"), "--turn", "2"]);
    assert_eq!(
        rows[0]["findings"],
        json!({"appeared": ["unresolved-variable"], "gone": []})
    );
}

#[test]
fn a_draft_that_would_overflow_says_so_and_selections_stay() {
    let (trace, models) = (incident(), Models::builtin());
    let edited = sample_workspace()
        .with_text(
            &Target::key("role", Some("ops")),
            &"Ask first. ".repeat(200),
        )
        .unwrap();
    let run = Replayer::new(&Today::of(Some(&edited)), &models).run(&trace);
    assert_eq!(run.overflowing(), (14..=22).collect::<Vec<_>>());
    assert_eq!(
        run.trace().turns[13].find("skill/approve").unwrap().status,
        Status::Dropped
    );
}

#[test]
fn what_cannot_be_proved_is_not_replayed() {
    let doubt = |template: Value| {
        let trace = load(
            &json!({"sections": [{"id": "a", "text": "You are Ops!", "template": template}]})
                .to_string(),
        );
        let replayed = Replayer::new(&Today::of(Some(&sample_workspace())), &Models::builtin())
            .turn(&trace.turns[0]);
        assert!(replayed.changed.is_empty());
        replayed.refusals[0].why.clone()
    };
    assert_eq!(
        doubt(
            json!({"key": "role", "text": "You are {bot_name}.", "variables": {"bot_name": "Ops"}})
        ),
        Why::OtherBytes
    );
    assert_eq!(doubt(json!({"key": "role"})), Why::NoText);
    assert_eq!(
        doubt(json!({"key": "greeting", "text": "You are Ops!"})),
        Why::NotInWorkspace
    );
    assert_eq!(
        doubt(json!({"key": "role", "layer": "bot", "text": "You are Ops!"})),
        Why::NotInWorkspace
    );
}

#[test]
fn another_applications_variables_line_endings_and_cuts_are_respected() {
    let template = json!({"key": "role", "text": "Hi {team}.\r\nOne.\r\nTwo.\r\n", "variables": {"team": "SRE"}});
    let original = "Hi SRE.\r\nOne.\r\nTwo.\r\n";
    let section = json!({"id": "a", "status": "truncated", "text": "Hi SRE.\r\nOne.", "original": original, "template": template});
    let trace = load(&json!({"sections": [section]}).to_string());
    let replay = |text: &str| {
        let workspace = sample_workspace()
            .with_text(&Target::key("role", None), text)
            .unwrap();
        Replayer::new(&Today::of(Some(&workspace)), &Models::builtin())
            .turn(&trace.turns[0])
            .changed
            .pop()
            .map(|change| change.replayed.text.to_string())
    };
    assert_eq!(replay("Hi {team}.\nOne.\nTwo."), None);
    assert_eq!(replay("Hi {team}.\nOne.\nThree."), None);
    assert_eq!(replay("Yo {team}.\nOne.\nTwo.").unwrap(), "Yo SRE.\r\nOne.");
}

#[test]
fn an_edit_that_would_not_change_a_replay_says_why() {
    let (workspace, turn) = (sample_workspace(), incident().turns[15].clone());
    let why = |id: &str| {
        let target = workspace.target_of(&turn, turn.find(id).unwrap()).unwrap();
        workspace
            .impact(&target)
            .no_effect_on_replay(&turn)
            .unwrap_or_default()
    };
    assert_eq!(why("role"), "");
    assert_eq!(
        why("role@workspace"),
        "ops hides it behind its own override: bots/ops/prompts/role.md"
    );
    assert!(why("skill/approve").starts_with("replay fills in templates only"));
    assert_eq!(
        workspace.target_of(&turn, turn.find("mem_188").unwrap()),
        None
    );
}

#[test]
fn what_has_changed_besides_the_templates_is_named() {
    let cases = [
        (
            "shop-visit",
            "bots/shop/bot.toml",
            "mode = 'persona'\ngoal = 'Sell cacti.'",
            "goal is different",
        ),
        (
            "shop-visit",
            "prompts/persona.md",
            "No tags.",
            "no longer names knowledge-base",
        ),
        (
            "deploy-staging",
            "skills/deploy/SKILL.md",
            "Just ship it.",
            "SKILL.md is different",
        ),
    ];
    for (scenario, path, text, caution) in cases {
        let sandbox = scratch_workspace();
        sandbox.write(
            "t.jsonl",
            sandbox
                .run(&["render", "--scenario", scenario, "--format", "trace"])
                .stdout,
        );
        assert_eq!(
            sandbox.json(&["replay", "t.jsonl"])[0]["outdated"],
            json!([])
        );
        sandbox.write(path, text);
        let printed = sandbox.run(&["replay", "t.jsonl"]).stdout;
        assert!(printed.contains(caution), "{printed}");
    }
}

#[test]
fn an_edited_tool_or_memory_is_refused() {
    let files = [
        ("promptscope.toml", ""),
        ("bots/b/bot.toml", "tools = ['look']"),
        ("scenarios/s.toml", "bot = 'b'\nmode = 'task'\ntask = 'Hi'"),
        (
            "tools.json",
            r#"[{"name": "look", "description": "Looks at the red shelf."}]"#,
        ),
        (
            "memory/m.toml",
            "[[memory]]\nid = 'm'\ntext = 'The door is red.'",
        ),
    ];
    for (path, text) in &files[3..] {
        let sandbox = Sandbox::new();
        files
            .iter()
            .for_each(|(path, text)| sandbox.write(path, text));
        let trace = sandbox.run(&["render", "--scenario", "s", "--format", "trace"]);
        sandbox.write("t.jsonl", trace.stdout);
        assert_eq!(sandbox.run(&["replay", "t.jsonl"]).code, 0);
        sandbox.write(path, text.replace("red", "green"));
        let run = sandbox.run(&["replay", "t.jsonl"]);
        let reason = format!("{path} is different now");
        assert!(run.code == 1 && run.stdout.contains(&reason), "{run:?}");
    }
}

/// Records the scenario `order` of a new workspace in `t.jsonl`, which replays as it is.
fn record_order(sandbox: &Sandbox) {
    let trace = sandbox.run(&["render", "--scenario", "order", "--format", "trace"]);
    sandbox.write("t.jsonl", trace.stdout);
    assert_eq!(sandbox.run(&["replay", "t.jsonl"]).code, 0);
}

#[test]
fn a_changed_rule_or_a_withdrawn_input_is_refused() {
    let bot = "bots/clerk/bot.toml";
    for (path, old, new, reason) in [
        (bot, "not change", "refund", "only the recorded rules"),
        (
            bot,
            "rules = [",
            "rules = ['Smile.', ",
            "only the recorded rules",
        ),
        (
            "promptscope.toml",
            "Quote prices",
            "Quote",
            "only the recorded rules",
        ),
        (
            bot,
            "\"search_orders\"",
            "",
            "no longer has tools/search_orders",
        ),
        (
            bot,
            "rules =",
            "skills = []\nrules =",
            "no longer has skill/lookup",
        ),
        (
            "memory/notes.toml",
            "\"dispatch\"",
            "\"other\"",
            "no longer has dispatch",
        ),
        (
            "memory/notes.toml",
            "\"clerk\"",
            "\"guide\"",
            "no longer has dispatch",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&["init"]);
        record_order(&sandbox);
        sandbox.write(path, sandbox.read(path).replace(old, new));
        let run = sandbox.run(&["replay", "t.jsonl"]);
        assert!(
            run.code == 1 && run.stdout.contains(reason),
            "{old} {run:?}"
        );
    }
}

#[test]
fn a_tool_or_a_skill_that_the_bot_has_gained_is_refused() {
    let bot = "bots/clerk/bot.toml";
    for (path, is, was, gained) in [
        (bot, "\"search_orders\"", "", "tools/search_orders"),
        (bot, "rules =", "skills = []\nrules =", "skill/lookup"),
        (
            "tools.json",
            "search_orders",
            "other",
            "tools/search_orders",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.run(&["init"]);
        let today = sandbox.read(path);
        sandbox.write(path, today.replace(is, was));
        record_order(&sandbox);
        sandbox.write(path, today);
        let run = sandbox.run(&["replay", "t.jsonl"]);
        let reason = format!("the bot has {gained} now");
        assert!(run.code == 1 && run.stdout.contains(&reason), "{run:?}");
    }
}

#[test]
fn a_new_skill_is_refused_only_for_a_turn_that_calls_for_it() {
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]);
    record_order(&sandbox);
    for (trigger, code) in [("giftwrap", 0), ("order", 1)] {
        let skill =
            format!("---\nname: new\ndescription: New.\ntriggers: [{trigger}]\n---\nSmile.");
        sandbox.write("skills/new/SKILL.md", skill);
        assert_eq!(sandbox.run(&["replay", "t.jsonl"]).code, code, "{trigger}");
    }
}

#[test]
fn what_stays_as_recorded_is_told_for_each_kind_of_template() {
    let sandbox = scratch_workspace();
    let rule = "Never promise a refund before the order has been looked up in the system.";
    sandbox.write("app/system.j2", rule);
    sandbox.commit();
    sandbox.write_lines("log.jsonl", &[request(rule)]);
    edit_after_the_call(&sandbox, "app/system.j2", format!("{rule} Be brief."));
    sandbox.run(&["reset", "role", "--bot", "ops"]);
    let incident = std::fs::read_to_string(sample("deploy-incident.jsonl")).unwrap();
    sandbox.write("both.jsonl", incident + &sandbox.read("log.jsonl"));
    let told = sandbox.run(&["replay", "both.jsonl", "--sources", "app", "--base", "HEAD"]);
    let kept = Vec::from_iter(
        told.stdout
            .lines()
            .filter(|it| it.ends_with("as they were recorded.")),
    );
    assert_eq!(
        kept,
        [
            "Tools, skills, memories and history stay as they were recorded.",
            "Values, branches taken and replies stay as they were recorded.",
        ]
    );
}

/// A workspace with a mode of its own, and a turn that was assembled in it.
fn recorded_in_own_mode() -> (Sandbox, &'static str) {
    let settings = "[keys.tone]\ndefault = 'Be kind.'\n[modes.brief]\nsections = [\n\
        { id = 'tone', key = 'tone' },\n{ id = 'sale', text = 'Mention the sale.' },\n\
        { id = 'vip', text = 'Offer a call.', when = 'vip' },\n]";
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", settings);
    let scenario = "mode = 'brief'\nmessages = [{ role = 'user', content = 'Hello' }]";
    sandbox.write("scenarios/order.toml", scenario);
    record_order(&sandbox);
    (sandbox, settings)
}

#[test]
fn a_text_in_the_settings_is_replayed_and_has_them_as_its_source() {
    let (sandbox, settings) = recorded_in_own_mode();
    assert!(!sandbox.read("t.jsonl").contains("built-in"));
    for (old, new) in [("the sale", "the fair"), ("kind", "brief")] {
        sandbox.write("promptscope.toml", settings.replace(old, new));
        let run = sandbox.run(&["replay", "t.jsonl"]);
        assert!(
            run.code == 0 && run.stdout.contains(&format!("{new}.")),
            "{run:?}"
        );
        assert!(run.stdout.contains(": promptscope.toml"), "{run:?}");
    }
}

#[test]
fn a_turn_whose_mode_has_other_sections_is_refused() {
    let (sandbox, settings) = recorded_in_own_mode();
    let tone = "{ id = 'tone', key = 'tone' },\n";
    for edited in [
        settings.replace(tone, ""),
        settings.replace(tone, &format!("{tone}{{ id = 'new', text = 'Smile.' }},")),
        settings
            .replace(tone, "")
            .replace("\n]", &format!("{tone}]")),
        settings.replace("key = 'tone'", "key = 'role'"),
        settings.replace("key = 'tone'", "key = 'tone', role = 'user'"),
        settings.replace("key = 'tone'", "key = 'tone', heading = '# Tone'"),
        settings.replace(", when = 'vip'", ""),
        settings.replace("when = 'vip'", "when = 'gold'"),
        settings.replace("key = 'tone'", "key = 'tone', when = 'vip'"),
    ] {
        sandbox.write("promptscope.toml", &edited);
        let run = sandbox.run(&["replay", "t.jsonl"]);
        let reason = "mode brief has other sections now";
        assert!(
            run.code == 1 && run.stdout.contains(reason),
            "{edited}: {run:?}"
        );
    }
}
