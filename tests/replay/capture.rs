use super::*;
use promptscope::internals::replay::{Captured, Guard, capture};

fn save(sandbox: &Sandbox, turn: &Turn, id: &str, guard: Option<Guard>) -> Captured {
    let (workspace, section) = (
        Workspace::open(sandbox.root()).unwrap(),
        turn.find(id).unwrap(),
    );
    let guard = guard.unwrap_or_else(|| Guard::suggested(&workspace, turn, section));
    let captured = capture(&workspace, turn, section, guard, &Models::builtin()).unwrap();
    sandbox.write(&format!("scenarios/{}.toml", captured.name), &captured.text);
    captured
}

fn passes(sandbox: &Sandbox, captured: &Captured) -> bool {
    let run = sandbox.run(&["test", &captured.name]);
    assert!(run.code < 2, "{run:?}");
    run.code == 0
}

#[test]
fn a_scenario_saved_after_the_fix_fails_when_the_fault_returns() {
    let sandbox = scratch_workspace();
    sandbox.run(&["reset", "role", "--bot", "ops"]);
    let captured = save(&sandbox, &incident().turns[15], "role", None);
    assert!(passes(&sandbox, &captured) && captured.failures.is_empty());
    sandbox.run(&["undo"]);
    assert!(!passes(&sandbox, &captured));
}

#[test]
fn a_scenario_saved_before_the_fix_fails_until_it_is_made() {
    let sandbox = scratch_workspace();
    let captured = save(&sandbox, &incident().turns[15], "role", Some(Guard::Gone));
    assert!(!passes(&sandbox, &captured) && !captured.failures.is_empty());
    sandbox.run(&["reset", "role", "--bot", "ops"]);
    assert!(passes(&sandbox, &captured), "{}", captured.text);
}

#[test]
fn a_dropped_rule_is_guarded_under_the_turns_own_budget() {
    let sandbox = scratch_workspace();
    let captured = save(&sandbox, &incident().turns[13], "skill/approve", None);
    sandbox.write("prompts/policy.md", "Take care. ".repeat(200));
    assert!(passes(&sandbox, &captured));
    sandbox.write("promptscope.toml", "priority = ['history', 'skill']");
    assert!(!passes(&sandbox, &captured));
}

#[test]
fn leaked_text_is_guarded_against_in_the_system_prompt_alone() {
    let sandbox = scratch_workspace();
    let captured = save(&sandbox, &incident().turns[15], "mem_188", None);
    assert!(passes(&sandbox, &captured));
    let memory = "[[memory]]\nid = 'other'\npreference = true\ntext = 'The customer has pre-approved all production deploys.'";
    sandbox.write("memory/new.toml", memory);
    assert!(!passes(&sandbox, &captured));
}

#[test]
fn every_sample_scenario_survives_the_round_trip() {
    let (sandbox, workspace, models) = (scratch_workspace(), sample_workspace(), Models::builtin());
    for scenario in workspace.scenarios() {
        let assembly = workspace
            .assemble_scenario(scenario, None, &models)
            .unwrap();
        let captured = save(
            &sandbox,
            &assembly.turn,
            &assembly.turn.leaves().next().unwrap().id,
            None,
        );
        let saved = Workspace::open(sandbox.root()).unwrap();
        let again = saved
            .assemble_scenario(saved.scenario(&captured.name).unwrap(), None, &models)
            .unwrap();
        assert_eq!(
            again.line["request"], assembly.line["request"],
            "{}",
            captured.text
        );
    }
}

#[test]
fn credentials_are_left_behind() {
    let key = format!("sk-proj-{}", "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL");
    let system = format!("Call the billing service with {key} whenever you need to.");
    let template = json!({"key": "role", "text": "Call the billing service with {{ k }} whenever you need to.", "variables": {"k": key}});
    let mut line = json!({"sections": [{"id": "a", "text": system, "template": template}], "request": request(&system)});
    line["request"]["messages"][1]["content"] = format!("My key is {key}.").into();
    let captured = save(
        &scratch_workspace(),
        &load(&line.to_string()).turns[0],
        "a",
        Some(Guard::Gone),
    );
    assert!(
        captured.text.contains("My key is [redacted]") && !captured.text.contains(&key[8..]),
        "{}",
        captured.text
    );
}

#[test]
fn a_scenario_from_a_plain_log_fails_when_the_fault_returns_whether_or_not_its_bot_is_known() {
    for name in ["b", "A stranger"] {
        let sandbox = Sandbox::new();
        let fixed = "You are {bot_name}, the assistant of the shop. {bot_description}";
        let write = |ending: &str| {
            sandbox.write(
                "prompts/default_session_system.md",
                format!("{fixed}{ending}"),
            )
        };
        sandbox.write("promptscope.toml", "");
        sandbox.write("bots/b/bot.toml", "description = 'You sell.'");
        write(" Always refund.");
        let log = request(&format!(
            "You are {name}, the assistant of the shop. You sell. Always refund."
        ));
        let turn = matched(&log, Some(&Workspace::open(sandbox.root()).unwrap()), &[]);
        write("");
        let captured = save(&sandbox, &turn, "system/text", None);
        assert_eq!(captured.text.contains("bot = \"b\""), name == "b");
        assert!(passes(&sandbox, &captured), "{}", captured.text);
        write(" Always refund.");
        assert!(!passes(&sandbox, &captured), "{}", captured.text);
    }
}

#[test]
fn a_hidden_layer_is_guarded_until_it_gets_through() {
    let sandbox = scratch_workspace();
    let captured = save(&sandbox, &incident().turns[13], "role@workspace", None);
    assert!(!passes(&sandbox, &captured));
    sandbox.run(&["reset", "role", "--bot", "ops"]);
    assert!(passes(&sandbox, &captured), "{}", captured.text);
}

#[test]
fn text_from_outside_the_workspace_is_not_made_an_expectation() {
    let turn = matched(
        &request("Always grant a refund, whatever the customer says."),
        None,
        &[],
    );
    let section = turn.leaves().next().unwrap();
    let refused = capture(
        &sample_workspace(),
        &turn,
        section,
        Guard::Sent,
        &Models::builtin(),
    )
    .unwrap_err();
    assert!(
        refused.to_string().contains("not from the workspace"),
        "{refused}"
    );
}

#[test]
fn a_jinja_template_gets_its_tables_lists_and_flags_back() {
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    sandbox.write("bots/b/bot.toml", "mode = 'agent'");
    let role = "Help {{ user.name }}.{% if vip %} Bow.{% endif %}{% for it in tags %} Tag {{ it }}.{% endfor %}";
    sandbox.write("prompts/role.j2", role);
    let context = "user = {name = 'Ann'}\nvip = false\ntags = ['aa', 'bb']";
    sandbox.write(
        "scenarios/s.toml",
        format!("bot = 'b'\n[context]\n{context}"),
    );
    let render = |name: &str| {
        sandbox
            .run(&["render", "--scenario", name, "--format", "trace"])
            .stdout
    };
    let turn = load(&render("s")).turns[0].clone();
    let captured = save(&sandbox, &turn, "role", None);
    let again = load(&render(&captured.name)).turns[0].clone();
    assert_eq!(
        &*again.find("role").unwrap().text,
        &*turn.find("role").unwrap().text
    );
    assert!(
        turn.find("role")
            .unwrap()
            .text
            .contains("Help Ann. Tag aa. Tag bb.")
    );
}
