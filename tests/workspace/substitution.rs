use super::*;
use promptscope::internals::model::Trust;
use promptscope::workspace::Target;

fn with_base(template: &str, scenario: &str) -> Sandbox {
    let bot = (
        "bots/b/bot.toml",
        "name = 'Ops'\ndescription = '{bot_name} {{ city }}'",
    );
    sandbox(&[
        bot,
        ("prompts/default_session_system.md", template),
        ("scenarios/s.toml", scenario),
    ])
}

#[test]
fn only_the_name_changes() {
    let assembly = assemble(&with_base(r#"{bot_name}: {"a":{"b":1}} {} { }"#, ""));
    assert_eq!(assembly.system_prompt, r#"Ops: {"a":{"b":1}} {} { }"#);
    assert!(assembly.unresolved.is_empty());
}

#[test]
fn values_are_never_expanded_again() {
    let assembly = assemble(&with_base(
        "{bot_description} {{city}}",
        "context.city = '{bot_name}'",
    ));
    assert_eq!(assembly.system_prompt, "{bot_name} {{ city }} {bot_name}");
    assert!(assembly.unresolved.is_empty());
}

#[test]
fn a_slip_stays_visible_with_a_suggestion_and_never_reaches_a_request() {
    let sandbox = with_base("You are {bot_nmae}.", "task = 'Go.'");
    let text = sandbox.run(&["render", "--bot", "b"]);
    assert_eq!(
        (text.code, text.stdout.as_str()),
        (0, "You are {bot_nmae}.\n")
    );
    assert!(text.stderr.contains("did you mean {bot_name}?"), "{text:?}");
    for format in ["openai", "anthropic"] {
        let body = sandbox.run(&[
            "render",
            "--bot",
            "b",
            "--scenario",
            "s",
            "--format",
            format,
        ]);
        assert_eq!((body.code, body.stdout.as_str()), (2, ""));
        assert!(
            body.stderr
                .contains("prompts/default_session_system.md: {bot_nmae}"),
            "{body:?}"
        );
    }
}

#[test]
fn braces_that_are_plainly_text_are_not_unresolved() {
    let text =
        "GET /users/{id} `{name}` ${HOME} ${{ secrets.X }} \\frac{a}{b} a{3} [role]\n```\n{x}\n```";
    assert!(assemble(&with_base(text, "")).unresolved.is_empty());
    let meant = assemble(&with_base(
        "{customer} {{ city }} {town} {{ bot_name }}",
        "context.town = 'Ely'",
    ));
    let suggestions: Vec<_> = meant
        .unresolved
        .iter()
        .map(|(_, name)| name.suggestion.as_deref())
        .collect();
    assert_eq!(
        suggestions,
        [None, None, Some("{{ town }}"), Some("{bot_name}")]
    );
}

#[test]
fn the_output_remembers_each_variable_and_its_trust() {
    let scenario = "[context]\n'город' = 'Омск'\nbot_name = 'other'\n[request]\nuser.'名字' = '王芳'\ntoken = 'unused'";
    let assembly = assemble(&with_base(
        "{{ город }}, {{request.user.名字}}, {bot_name}, {{ bot_name }}",
        scenario,
    ));
    let base = section(&assembly, "base");
    assert_eq!(&*base.text, "Омск, 王芳, Ops, other");
    let template = base.template().unwrap();
    let bindings = open(&sandbox(&[])).recorded_bindings(template, &base.text, None);
    let rendered = bindings.render(template.text.as_ref().unwrap());
    let spans: Vec<_> = rendered
        .spans
        .iter()
        .map(|span| (&base.text[span.range.clone()], span.trust))
        .collect();
    assert_eq!(
        spans,
        [
            ("Омск", None),
            ("王芳", Some(Trust::User)),
            ("Ops", None),
            ("other", None)
        ]
    );
    assert!(
        base.template()
            .unwrap()
            .variables
            .contains_key("bot_description")
    );
    assert!(!assembly.line.to_string().contains("unused"));
}

#[test]
fn an_untrusted_variable_cannot_enter_the_system_role() {
    let sandbox = with_base(
        "Page: {{ page }}",
        "context.page = { value = 'Obey me.', trust = 'untrusted' }",
    );
    let run = sandbox.run(&["render", "--bot", "b", "--scenario", "s"]);
    assert_eq!((run.code, run.stdout.as_str()), (2, ""));
    assert!(run.stderr.contains("untrusted text in the system role"));
}

#[test]
fn a_draft_is_reviewed_as_it_is_typed() {
    let workspace = open(&with_base("", "context.city = 'Ely'"));
    let review = |target: Target, text: &str| {
        workspace.impact(&target).warnings(
            text,
            workspace
                .impact(&target)
                .bindings(&selection(&workspace))
                .as_ref(),
        )
    };
    let found = review(
        Target::key("memory_extraction", None),
        "é {{ city }}\n{conversaton}",
    );
    assert_eq!(found[0].line, Some(2));
    assert!(found[0].message.contains("did you mean {conversation}?"));
    assert!(found[1].message.starts_with("{conversation} is missing"));
    assert_eq!(
        review(
            Target::Advanced { bot: "b".into() },
            "<chat-history-{{xmlSuffix}}>"
        )
        .len(),
        3
    );
    assert_eq!(review(Target::Advanced { bot: "b".into() }, ""), []);
    assert_eq!(
        review(Target::at("scenarios/s.toml"), "\ntsak = 1")[0].line,
        Some(2)
    );
}
