use promptscope::workspace::{PersonaField, Target};

use super::*;
use promptscope::workspace::Shadowed;

#[test]
fn a_workspace_edit_reaches_the_bots_that_inherit() {
    let sandbox = sandbox(&[
        ("prompts/default_session_system.md", "Ours."),
        ("bots/a/prompts/default_session_system.md", "Mine."),
        ("bots/b/bot.toml", ""),
        ("bots/c/system.md", "Own."),
        ("bots/d/bot.toml", "mode = 'agent'"),
    ]);
    let target = Target::key("default_session_system", None);
    let reach = open(&sandbox).impact(&target).reach();
    assert_eq!(
        reach.to_string(),
        "reaches b; hidden from a (its own override), c (its system.md)"
    );
    assert!(Shadowed::all(&open(&sandbox)).is_empty());
    sandbox.write("bots/b/system.md", "Own.");
    assert_eq!(Shadowed::all(&open(&sandbox))[0].target, target);
}

#[test]
fn a_scenario_or_a_memory_may_name_its_bot_in_any_letter_case() {
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", ""),
        ("scenarios/s.toml", "bot = 'B'\nmode = 'task'"),
        (
            "memory/m.toml",
            "[[memory]]\nid = 'm'\ntext = 'Milk.'\nbot = 'B'",
        ),
    ]);
    let workspace = open(&sandbox);
    assert_eq!(workspace.problems(), []);
    let target = Target::key("default_task_system", None);
    assert_eq!(workspace.impact(&target).reach().to_string(), "reaches b");
    let again = writer(&sandbox).remember(&workspace, "Milk.", Some("b"));
    assert!(
        again
            .unwrap_err()
            .to_string()
            .contains("has this memory already")
    );
}

#[test]
fn a_skill_reaches_every_bot_whose_mode_routes_skills() {
    let own_mode = "[modes.desk]\nsections = [{ id = 'skills', from = 'routed_skills' }]";
    let sandbox = sandbox(&[
        ("promptscope.toml", own_mode),
        (
            "skills/refund/SKILL.md",
            "---\nname: refund\ndescription: Refunds.\n---\nAsk first.",
        ),
        ("bots/a/bot.toml", "mode = 'Agent'"),
        ("bots/b/bot.toml", "mode = 'desk'"),
        ("bots/c/bot.toml", "mode = 'session'"),
    ]);
    let workspace = open(&sandbox);
    assert_eq!(workspace.problems(), []);
    let reach = workspace
        .impact(&Target::at("skills/refund/SKILL.md"))
        .reach();
    assert_eq!(reach.to_string(), "reaches a, b");
}

#[test]
fn an_edit_that_does_nothing_says_why() {
    let why = |files: &[(&str, &str)], target: Target| {
        let sandbox = sandbox(&[&[("bots/b/bot.toml", "")], files].concat());
        open(&sandbox)
            .impact(&target)
            .no_effect(&assemble(&sandbox))
            .unwrap_or_default()
    };
    let base = || Target::key("default_session_system", None);
    let bot = |settings| [("bots/b/bot.toml", settings)];
    let role = || Target::Persona {
        bot: "b".into(),
        field: PersonaField::Role,
    };
    let cases = [
        (why(&[], base()), ""),
        (
            why(&[("prompts/default_session_system.md", "")], base()),
            "",
        ),
        (
            why(&[("bots/b/prompts/default_session_system.md", "x")], base()),
            "b hides it behind its own override: bots/b/prompts/default_session_system.md",
        ),
        (
            why(&[("bots/b/system.md", "x")], base()),
            "b hides it behind its system.md: bots/b/system.md",
        ),
        (
            why(&[], Target::key("role", Some("b"))),
            "session mode does not use it; agent mode does",
        ),
        (
            why(&[], Target::key("role", Some("a"))),
            "it belongs to a, and this turn is for b",
        ),
        (
            why(&[], Target::key("group_chat", None)),
            "`group_chat` is left out of this turn: not a group chat",
        ),
        (
            why(&bot("mode = 'task'"), Target::key("planning", None)),
            "`planning` is left out of this turn: the bot's `reasoning` is not set",
        ),
        (
            why(&bot("mode = 'task'"), Target::System { bot: "b".into() }),
            "",
        ),
        (
            why(
                &bot("mode = 'persona'"),
                Target::Advanced { bot: "b".into() },
            ),
            "advanced mode is off for b",
        ),
        (why(&bot("mode = 'persona'"), role()), ""),
        (
            why(&bot("mode = 'persona'\nadvanced = true"), role()),
            "b hides it behind advanced mode: bots/b/advanced.md",
        ),
        (
            why(
                &[("skills/k/SKILL.md", "x")],
                Target::at("skills/k/SKILL.md"),
            ),
            "`skill/k` is left out of this turn: not one of the bot's skills",
        ),
    ];
    cases
        .iter()
        .for_each(|(found, expected)| assert_eq!(found, expected));
}

#[test]
fn a_change_of_triggers_says_what_left() {
    let skill = |trigger: &str| format!("---\ntriggers: [{trigger}]\ntools: [ship]\n---\nShip it.");
    let target = Target::at("skills/k/SKILL.md");
    let sandbox = sandbox(&[
        ("bots/b/bot.toml", "mode = 'agent'\ntools = ['ship']"),
        ("tools.json", r#"[{"name": "ship"}]"#),
        ("scenarios/s.toml", "task = 'Deploy it.'"),
        (&target.path(), &skill("deploy")),
    ]);
    let before = assemble(&sandbox);
    sandbox.write(&target.path(), skill("release"));
    let after = assemble(&sandbox);
    let effect = open(&sandbox).impact(&target).effect(&before.turn, &after);
    assert_eq!(effect.none, None);
    assert_eq!(
        effect.left,
        [
            "skill/k is now left out: the task has none of: release",
            "tools/ship is now left out: no active skill needs it"
        ]
    );
    let further = open(&sandbox).impact(&target).effect(&after.turn, &after);
    assert!(further.left.is_empty() && further.none.is_some());
}
