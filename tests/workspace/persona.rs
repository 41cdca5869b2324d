use super::*;
use promptscope::internals::model::Role;
use promptscope::workspace::{PersonaField, Target};

const BOT: &str = "# Our guide.\nmode = 'persona'\nrole = 'A guide.' # short\ngoal = 'Help.'\ninstructions = 'Be brief.'\nadvanced = false # for now\n";
const SCENARIO: &str = "messages = ['Hi.', { role = 'assistant', content = 'Hello.' }, 'Prices?']\ncontext.knowledge-base = 'Ten euros.'";

fn persona() -> Sandbox {
    sandbox(&[("bots/b/bot.toml", BOT), ("scenarios/s.toml", SCENARIO)])
}

#[test]
fn context_is_in_a_message_inside_the_tags_that_the_prompt_names() {
    let sandbox = persona();
    let (assembly, suffix) = (assemble(&sandbox), open(&sandbox).suffix("b"));
    assert!(assembly.system_prompt.contains("A guide.") && assembly.unresolved.is_empty());
    assert_eq!(
        assembly
            .system_prompt
            .matches(&format!("-{suffix}>"))
            .count(),
        4
    );
    let history = section(&assembly, "context/chat-history");
    assert_eq!(
        *history.text,
        format!("<chat-history-{suffix}>\nuser: Hi.\nassistant: Hello.\n</chat-history-{suffix}>")
    );
    assert_eq!(
        section(&assembly, "context/knowledge-base").role,
        Role::User
    );
    assert_eq!(sent_ids(&assembly).last(), Some(&"messages/3/user"));
}

#[test]
fn a_suffix_belongs_to_one_bot_until_the_next_publish() {
    let sandbox = persona();
    sandbox.write("promptscope.toml", "# Ours.\n\n[keys.own] # kept\n");
    let suffixes = || ["a", "b"].map(|bot| open(&sandbox).suffix(bot));
    assert_eq!(sandbox.run(&["publish"]).code, 0);
    let first = suffixes();
    assert!(first == suffixes() && first[0] != first[1]);
    sandbox.run(&["publish"]);
    assert_ne!(first[1], suffixes()[1]);
    assert!(
        sandbox
            .read("promptscope.toml")
            .contains("# Ours.\n\n[keys.own] # kept\n")
    );
    sandbox.run(&["undo"]);
    assert_eq!(first, suffixes());
}

#[test]
fn advanced_mode_hands_over_the_whole_prompt() {
    let sandbox = persona();
    let (writer, target) = (writer(&sandbox), Target::Advanced { bot: "b".into() });
    let standard = assemble(&sandbox).system_prompt;
    writer.set_advanced("b", true).unwrap();
    assert_eq!(
        sandbox.read("bots/b/bot.toml"),
        BOT.replace("false", "true")
    );
    let original = assemble(&sandbox);
    let unfilled: Vec<_> = original
        .unresolved
        .iter()
        .map(|(_, name)| name.written.as_str())
        .collect();
    assert_eq!(unfilled, ["[role]", "[goal]", "[instructions]"]);

    writer
        .set(
            &target,
            "Use <chat-history-{{xmlSuffix}}> and <knowledge-base>.",
        )
        .unwrap();
    assert_eq!(
        fate(&assemble(&sandbox), "context/chat-history"),
        "sent: the prompt names its tag"
    );
    assert_eq!(
        fate(&assemble(&sandbox), "context/knowledge-base"),
        "dropped: the prompt's <knowledge-base> tag has lost its suffix"
    );

    writer.set(&target, "").unwrap();
    let empty = assemble(&sandbox);
    assert_eq!(
        empty.line["request"]["messages"],
        serde_json::json!([{"role": "user", "content": "Prices?"}])
    );
    assert_eq!(
        fate(&empty, "context/chat-history"),
        "dropped: the prompt has no <chat-history> tag"
    );

    writer.set_advanced("b", false).unwrap();
    assert!(assemble(&sandbox).system_prompt == standard && open(&sandbox).has(&target));
    writer.set_advanced("b", true).unwrap();
    writer.reset(&target).unwrap();
    assert_eq!(assemble(&sandbox).system_prompt, original.system_prompt);
}

#[test]
fn the_system_tool_can_be_off_only_in_advanced_mode() {
    for written in [
        "",
        "system_tools = true\n",
        "[system_tools]\nswitchToState = true # note\n",
    ] {
        let sandbox = sandbox(&[("bots/b/bot.toml", &format!("{BOT}{written}"))]);
        let writer = writer(&sandbox);
        writer.set_system_tool("b", false).unwrap();
        assert_eq!(
            fate(&assemble(&sandbox), "tools/switchToState"),
            "sent: system tool, always on"
        );
        writer.set_advanced("b", true).unwrap();
        assert_eq!(
            fate(&assemble(&sandbox), "tools/switchToState"),
            "dropped: switched off in advanced mode"
        );
        assert_eq!(
            sandbox.read("bots/b/bot.toml").contains("# note"),
            written.contains("# note")
        );
    }
}

#[test]
fn a_persona_field_is_edited_without_touching_the_rest() {
    let sandbox = persona();
    let mut draft = open(&sandbox)
        .begin(&Target::Persona {
            bot: "b".into(),
            field: PersonaField::Role,
        })
        .unwrap();
    assert_eq!(draft.text, "A guide.");
    draft.text = "A \"guide\".\n导游".into();
    writer(&sandbox).set_advanced("b", false).unwrap();
    writer(&sandbox).save(&draft).unwrap();
    assert_eq!(open(&sandbox).bot("b").unwrap().role, draft.text);
    let file = sandbox.read("bots/b/bot.toml");
    assert!(
        file.starts_with("# Our guide.\n") && file.contains(" # short\ngoal = 'Help.'"),
        "{file}"
    );
}

#[test]
fn a_tag_that_jinja_puts_together_is_not_lost() {
    let tags = "{% for tag in ['chat-history', 'knowledge-base', 'current-time'] %}<{{ tag }}-{{- xmlSuffix }}>{% endfor %}";
    let sandbox = sandbox(&[
        ("promptscope.toml", "salt = 'x'"),
        ("bots/b/bot.toml", "mode = 'persona'"),
        ("prompts/persona.j2", tags),
    ]);
    let of_files = sandbox.run(&["check"]).stdout;
    sandbox.write(
        "t.jsonl",
        sandbox
            .run(&["render", "--bot", "b", "--format", "trace"])
            .stdout,
    );
    for shown in [of_files, sandbox.run(&["check", "t.jsonl"]).stdout] {
        assert_eq!(shown.matches("context is dropped").count(), 1, "{shown}");
        assert!(shown.contains("<additional-context>"), "{shown}");
    }
}
