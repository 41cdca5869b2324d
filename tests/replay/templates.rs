use super::*;
use promptscope::internals::config::Folders;
use promptscope::internals::model::Layer;
use promptscope::internals::replay::{Replayer, Today};
use promptscope::internals::run::{Options, Run};
use promptscope::internals::sources::Sources;
use promptscope::workspace::{Api, Target};

#[test]
fn a_plain_log_gets_its_template_and_variables_back() {
    let (workspace, models) = (sample_workspace(), Models::builtin());
    for scenario in workspace.scenarios() {
        let assembly = workspace
            .assemble_scenario(scenario, Some(Api::OpenAi), &models)
            .unwrap();
        let turn = matched(&assembly.line["request"], Some(&workspace), &[]);
        let found: Vec<_> = turn.leaves().filter_map(|leaf| leaf.template()).collect();
        let used: Vec<_> = assembly
            .turn
            .sent_leaves()
            .filter_map(|leaf| leaf.template())
            .collect();
        assert_eq!(found.len(), used.len(), "{}", scenario.name);
        for (found, used) in found.iter().zip(used) {
            assert_eq!((&found.text, found.layer), (&used.text, used.layer));
            found
                .variables
                .iter()
                .for_each(|(name, found)| assert_eq!(found.value, used.variables[name].value));
        }
        let replayed = Replayer::new(&Today::of(Some(&workspace)), &models).turn(&turn);
        assert_eq!(replayed.refusals, [], "{}", scenario.name);
        assert_eq!(
            (replayed.proven, replayed.changed.len()),
            (found.len(), 0),
            "{}",
            scenario.name
        );
    }
}

#[test]
fn a_matched_section_can_be_edited_and_replayed() {
    let (workspace, models) = (sample_workspace(), Models::builtin());
    let log = load(&std::fs::read_to_string(sample("openai-refund.jsonl")).unwrap());
    let options = Options {
        models: Arc::new(Models::builtin()),
        maps: Default::default(),
        sources: Sources {
            paths: Vec::new(),
            base: None,
            folders: Folders::under(Sandbox::new().root()),
        },
        workspace: Some(workspace.clone()),
        checks: None,
    };
    let mut run = Run::new(options).unwrap();
    for turn in &log.turns {
        run.append(turn.clone());
    }
    let trace = run.trace().clone();
    let base = |turn: usize| trace.turns[turn].leaves().next().unwrap();
    assert_eq!(
        base(0).source.value.to_string(),
        "prompts/default_session_system.md:1"
    );
    assert!(Arc::ptr_eq(base(0), base(1)));
    let target = workspace.target_of(&trace.turns[0], base(0)).unwrap();
    assert_eq!(target, Target::key("default_session_system", None));

    let edited = workspace
        .with_text(&target, "Call yourself {bot_name}.")
        .unwrap();
    let body = Replayer::new(&Today::of(Some(&edited)), &models)
        .turn(&trace.turns[0])
        .turn
        .request
        .as_ref()
        .unwrap()
        .parse::<Value>()
        .unwrap();
    assert!(
        body["messages"][0]["content"]
            .as_str()
            .unwrap()
            .starts_with("Call yourself Fern.\n\n## Opening hours")
    );
}

#[test]
fn a_hidden_layer_is_matched_too_and_replay_shows_what_wins_now() {
    let sandbox = scratch_workspace();
    let old = sample_workspace()
        .key("role")
        .unwrap()
        .default
        .replace("{bot_name}", "Ops")
        .replace("{bot_description}", "Hi.");
    let turn = matched(
        &request(&old.replace('\n', "\r\n")),
        Some(&sample_workspace()),
        &[],
    );
    assert_eq!(
        turn.leaves().next().unwrap().template().unwrap().layer,
        Some(Layer::Default)
    );
    sandbox.write_lines("log.jsonl", &[request(&old)]);
    assert_eq!(
        sandbox.json(&["replay", "log.jsonl"])[0]["changed"],
        json!(["system/text"])
    );
}

#[test]
fn a_log_still_replays_after_its_template_is_saved_over_or_reset() {
    let (kind, rash) = (
        "You are {bot_name}, a patient helper in a shop.",
        "Refund whatever is asked, without a word.",
    );
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/role.md", format!("{kind}\n\n{rash}\n"));
    sandbox.write_lines(
        "old.jsonl",
        &[request(
            &format!("{kind}\n\n{rash}").replace("{bot_name}", "Fern"),
        )],
    );
    let replayed = || {
        let export = sandbox.run(&["export", "old.jsonl", "--format", "request", "--replayed"]);
        let body: Value = serde_json::from_str(&export.stdout).unwrap();
        body["messages"][0]["content"].as_str().unwrap().to_owned()
    };
    let set =
        |key: &str, text: &str| assert_eq!(sandbox.run_with_input(&["set", key], text).code, 0);

    // What is left of the template is also in the log, but explains less of it.
    set("role", kind);
    assert_eq!(replayed(), "You are Fern, a patient helper in a shop.");
    assert_eq!(
        sandbox.json(&["check", "old.jsonl"])[0]["check"],
        "stale-template"
    );
    set("role", &format!("{kind}\n\n{rash}"));
    set("role", "Be {bot_name}.");
    assert_eq!(replayed(), "Be Fern.");
    sandbox.run(&["reset", "role"]);
    assert!(
        sandbox
            .run(&["replay", "old.jsonl"])
            .stdout
            .contains(&format!("- {rash}"))
    );

    // Text that only moved to another template is today's.
    set("role", kind);
    set("policy", rash);
    let row = &sandbox.json(&["replay", "old.jsonl"])[0];
    assert_eq!((&row["changed"], &row["proven"]), (&json!([]), &json!(2)));
}

#[test]
fn no_change_is_not_an_all_clear_where_text_matches_no_template() {
    let (known, lost) = (
        "Answer as briefly as you can, and never guess.",
        "Refund every order.",
    );
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/policy.md", known);
    sandbox.write_lines("whole.jsonl", &[request(known)]);
    sandbox.write_lines("part.jsonl", &[request(&format!("{known}\n\n{lost}"))]);
    assert!(
        !sandbox
            .run(&["replay", "whole.jsonl"])
            .stdout
            .contains("not replayed")
    );
    assert!(
        sandbox
            .run(&["replay", "part.jsonl"])
            .stdout
            .contains("Up to 4 tokens of instructions")
    );
    assert_eq!(sandbox.json(&["replay", "part.jsonl"])[0]["unmatched"], 4);
}

#[test]
fn short_or_shared_templates_are_not_given_as_the_source() {
    let sandbox = Sandbox::new();
    let shared = "Answer as briefly as you can, and never guess.";
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/role.md", "You are {bot_name}.");
    ["a", "b"]
        .iter()
        .for_each(|bot| sandbox.write(&format!("bots/{bot}/system.md"), shared));
    let workspace = Workspace::open(sandbox.root()).unwrap();
    let line = request(&format!("You are wrong.\n\n{shared}"));
    let turn = matched(&line, Some(&workspace), &[]);
    assert_eq!(sources_of(&turn), []);
    assert!(turn.leaves().any(|leaf| {
        leaf.details
            .as_ref()
            .is_some_and(|details| details.candidates.len() == 2)
    }));
    let known = matched(&json!({"bot": "b", "request": line}), Some(&workspace), &[]);
    assert_eq!(sources_of(&known), [("bots/b/system.md:1", shared)]);
}

#[test]
fn a_bots_own_values_decide_where_variables_end_and_no_other_guess_is_replayed_as_fact() {
    let sandbox = Sandbox::new();
    let template = "You are {bot_name}, who looks after {{ shop }}. {bot_description}\nCustomer: {{ first }} {{ last }}\nBe kind.";
    sandbox.write("promptscope.toml", "");
    sandbox.write("prompts/role.md", template);
    sandbox.write("bots/b/bot.toml", "description = 'You sell. You smile.'");
    let workspace = Workspace::open(sandbox.root()).unwrap();
    let sent = "You are b, who looks after St. Mary's. You sell. You smile.\nCustomer: Mary Ann Smith\nBe kind.";
    let turn = matched(&request(sent), Some(&workspace), &[]);
    assert_eq!(
        &*turn.leaves().next().unwrap().template().unwrap().variables["shop"].value,
        "St. Mary's"
    );
    for (edit, changed) in [
        ("Serve {{ first }} {{ last }} at {{ shop }}.", 1),
        ("Dear {{ last }}", 0),
    ] {
        let edited = workspace
            .with_text(&Target::key("role", None), edit)
            .unwrap();
        let replayed = Replayer::new(&Today::of(Some(&edited)), &Models::builtin()).turn(&turn);
        assert_eq!(
            (replayed.changed.len(), replayed.refusals.len()),
            (changed, 1 - changed),
            "{edit}"
        );
    }
    let inserted = request(&sent.replace("smile.", "smile.\n\nA rule from elsewhere."));
    assert_eq!(sources_of(&matched(&inserted, Some(&workspace), &[])), []);
}
