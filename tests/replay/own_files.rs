//! The loop on an application's own files, through the real binary.

use super::*;

const SYSTEM: &str = "You are Wren, the assistant of a made-up bookshop.\nYou are talking to {{ name }}.\n\n{% include \"refunds.j2\" %}\n\nNever promise a delivery date.\n";
const REFUNDS: &str =
    "## Refunds\nYou may refund up to ${{ limits[country] }} without asking anybody.\n";
const APP: &str = "LIMITS = {\"GB\": 80}\nTOOLS = [tool(\"refund\", \"Pay an order back to its card.\", order=\"The number of the order\")]\n";

fn line(name: &str, limit: &str) -> Value {
    let system = format!(
        "You are Wren, the assistant of a made-up bookshop.\nYou are talking to {name}.\n\n## Refunds\nYou may refund up to ${limit} without asking anybody.\n\nNever promise a delivery date."
    );
    let order = json!({"type": "string", "description": "The number of the order"});
    let mut line = request(&system);
    line["tools"] = json!([{"type": "function", "function": {
        "name": "refund",
        "description": "Pay an order back to its card.",
        "parameters": {"type": "object", "properties": {"order": order}},
    }}]);
    line
}

pub fn git(sandbox: &Sandbox, arguments: &[&str]) {
    let mut git = std::process::Command::new("git");
    git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]);
    git.args(arguments)
        .current_dir(sandbox.root())
        .envs(sandbox.environment());
    assert!(git.output().unwrap().status.success());
}

/// A repository with one commit, and a log of two turns.
fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/system.j2", SYSTEM);
    sandbox.write("app/refunds.j2", REFUNDS);
    sandbox.write("app/app.py", APP);
    sandbox.write_lines("log.jsonl", &[line("Ada", "80"), line("Bo", "")]);
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["add", "app"]);
    git(&sandbox, &["commit", "-qm", "Open the shop"]);
    sandbox
}

fn export(sandbox: &Sandbox) -> support::Run {
    let flags = [
        "--sources",
        "app",
        "--base",
        "HEAD",
        "--replayed",
        "--format",
        "request",
    ];
    sandbox.run(&[&["export", "log.jsonl"], &flags[..]].concat())
}

#[test]
fn a_template_is_a_row_with_its_holes() {
    let sandbox = shop();
    let turn = matched(&line("Bo", ""), None, &[sandbox.path("app")]);
    let refunds = turn
        .leaves()
        .find(|leaf| leaf.source.value.path() == Some("refunds.j2"))
        .unwrap();
    let [hole] = &refunds.holes()[..] else {
        panic!("{:?}", refunds.holes())
    };
    assert_eq!((&*hole.expression, &*hole.value), ("limits[country]", ""));
    assert_eq!(hole.source.to_string(), "refunds.j2:2");
    assert!(refunds.text[..hole.range.start].ends_with('$'));

    let tool = turn.find("tools/refund").unwrap();
    let offset = tool.text.find("number of the order").unwrap();
    assert_eq!(tool.source_at(offset).to_string(), "app.py:2");
}

#[test]
fn edits_of_an_include_and_of_descriptions_reach_the_request() {
    let sandbox = shop();
    let edit = |text: &str| {
        text.replace("anybody", "a \\\"manager\\\"")
            .replace("its card", "the card")
            .replace("The number", "The id")
    };
    sandbox.write(
        "app/refunds.j2",
        REFUNDS.replace("anybody", "a \"manager\""),
    );
    sandbox.write("app/app.py", edit(APP));
    assert_eq!(
        export(&sandbox).stdout.trim(),
        edit(&line("Bo", "").to_string())
    );

    let rows = sandbox.json(&["replay", "log.jsonl", "--base", "HEAD"]);
    assert_eq!(
        rows[0]["changed"],
        json!(["system/refunds.j2", "tools/refund"])
    );
}

#[test]
fn what_cannot_be_known_is_refused_with_its_line() {
    let cases = [
        (
            "refunds.j2",
            REFUNDS.replace("anybody", "{{ boss }}"),
            "refunds.j2:2: `boss` is new",
        ),
        (
            "refunds.j2",
            format!("{{% if a %}}{REFUNDS}{{% endif %}}"),
            "refunds.j2:1: the template's logic",
        ),
        ("app.py", APP.replace("80", "90"), "app.py:1: code"),
    ];
    for (name, text, reason) in cases {
        let sandbox = shop();
        sandbox.write(&format!("app/{name}"), text);
        let run = export(&sandbox);
        assert!(
            run.stdout.is_empty() && run.stderr.contains(reason),
            "{}",
            run.stderr
        );
        let replayed = sandbox.run(&["replay", "log.jsonl"]);
        assert!(replayed.stdout.contains("`compare`"), "{replayed:?}");
    }
}

#[test]
fn an_exported_trace_keeps_its_matched_sources() {
    let sandbox = shop();
    let run = sandbox.run(&[
        "export",
        "log.jsonl",
        "--sources",
        "app",
        "--format",
        "trace",
    ]);
    assert!(!run.stderr.contains("of the sources"), "{}", run.stderr);
    sandbox.write("extract.jsonl", run.stdout);
    let sources = |arguments: &[&str]| {
        let shown = sandbox.json(&[&["show"], arguments].concat());
        let leaves = support::leaves(&shown).into_iter();
        leaves
            .map(|leaf| json!([leaf["id"], leaf["source"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        sources(&["extract.jsonl"]),
        sources(&["log.jsonl", "--sources", "app"])
    );
}

#[test]
fn a_later_turn_settles_a_tie() {
    let sandbox = Sandbox::new();
    let shared = "Think about the task before you touch any of the files.";
    let own = "You sort the post of a small made-up office, one letter at a time.";
    sandbox.write(
        "app/a.yaml",
        format!("plan: {shared}\nsystem: You do something else here.\n"),
    );
    sandbox.write("app/b.yaml", format!("plan: {shared}\nsystem: {own}\n"));
    sandbox.write_lines("log.jsonl", &[request(shared), request(own)]);
    let run = sandbox.run(&["show", "log.jsonl", "--sources", "app", "--turn", "1"]);
    assert!(run.stdout.contains("b.yaml:1"), "{}", run.stdout);
}

const SCHEMA: &str =
    "export const Total = z.number().describe(\"Use the subtotal before tax.\");\n";

/// The shop with more files that write none of its matched text, and a call with an output schema.
fn shop_with_stray_text() -> Sandbox {
    let sandbox = shop();
    sandbox.write("app/stray.ts", SCHEMA);
    sandbox.write(
        "app/limits.py",
        "# In pounds.\nGB = 80\nERROR = 'The till is closed.'\n",
    );
    sandbox.write("app/prices.csv", "title,price in pounds\nEmma,9\n");
    sandbox.write("app/tests/test_limits.py", "assert GB == 80\n");
    git(&sandbox, &["add", "app"]);
    git(&sandbox, &["commit", "--amend", "-qm", "Open the shop"]);
    let mut call = line("Ada", "80");
    call["prediction"] = json!({"type": "content", "content": "Use the subtotal before tax."});
    sandbox.write_lines("log.jsonl", &[call]);
    sandbox
}

#[test]
fn an_edit_that_cannot_be_placed_refuses_the_run() {
    let cases = [
        (
            "stray.ts",
            ["subtotal before", "total with"],
            "stray.ts:1: this text is also",
        ),
        ("limits.py", ["80", "90"], "limits.py:2: code"),
        ("prices.csv", ["9", "12"], "prices.csv: the file changed"),
    ];
    for (name, [old, new], reason) in cases {
        let sandbox = shop_with_stray_text();
        let path = format!("app/{name}");
        edit_after_the_call(&sandbox, &path, sandbox.read(&path).replace(old, new));
        sandbox.write("app/refunds.j2", REFUNDS.replace("anybody", "anyone"));
        let ask = ["ask", "log.jsonl", "--replayed"];
        let export = ["export", "log.jsonl", "--replayed"];
        for command in [&["replay", "log.jsonl"][..], &export, &ask] {
            for base in [&[][..], &["--base", "HEAD"]] {
                let run = sandbox.run(&[command, base].concat());
                let said = [&*run.stdout, &run.stderr].concat();
                assert!(
                    run.code != 0 && said.contains(reason),
                    "{command:?} {run:?}"
                );
            }
        }
    }
}

/// Replays one call, which sent `system`, after the file `name` has become `edited`.
fn replayed(files: &[(&str, &str)], system: &str, name: &str, edited: &str) -> support::Run {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(&format!("app/{name}"), text);
    }
    sandbox.write_lines("log.jsonl", &[request(system)]);
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["add", "app"]);
    git(&sandbox, &["commit", "-qm", "Open the shop"]);
    edit_after_the_call(&sandbox, &format!("app/{name}"), edited);
    sandbox.run(&["replay", "log.jsonl", "--sources", "app", "--base", "HEAD"])
}

const OPENING: &str = "You are Wren, the assistant of a made-up bookshop.";
const CLOSING: &str = "Always close with a short and friendly question.";

#[test]
fn an_edit_of_a_template_that_gave_nothing_is_refused() {
    let outer = format!("{OPENING}\n{{% include 'extra.j2' %}}\n{CLOSING}");
    for empty in [
        "{# to do #}",
        "{% if vip %}Offer a free delivery.{% endif %}",
    ] {
        let files = [("system.j2", &*outer), ("extra.j2", empty)];
        let edited = format!("Never name a rival.{empty}");
        let run = replayed(
            &files,
            &format!("{OPENING}\n\n{CLOSING}"),
            "extra.j2",
            &edited,
        );
        assert!(
            run.code == 1 && run.stdout.contains("extra.j2:1"),
            "{run:?}"
        );
    }
}

#[test]
fn an_edit_of_a_file_that_only_shares_an_include_s_name_is_no_change() {
    let outer = format!("{OPENING}\n{{% include 'shop/rules.j2' %}}\n{CLOSING}");
    let files = [
        ("system.j2", &*outer),
        ("shop/rules.j2", ""),
        ("hr/rules.j2", "Holidays need a form."),
    ];
    let run = replayed(
        &files,
        &format!("{OPENING}\n\n{CLOSING}"),
        "hr/rules.j2",
        "Holidays need no form.",
    );
    assert_eq!(run.code, 0, "{run:?}");
}

#[test]
fn an_edit_of_a_text_that_was_sent_in_capitals_is_refused() {
    let rule = "Never promise a delivery date to any customer.";
    let code = format!("R = '{rule}'\ns = f'{OPENING} {{R.upper()}} {CLOSING}'\n");
    let system = format!("{OPENING} {} {CLOSING}", rule.to_uppercase());
    let run = replayed(
        &[("a.py", &code)],
        &system,
        "a.py",
        &code.replace("Never", "Always"),
    );
    assert!(run.code == 1 && run.stdout.contains("a.py:1"), "{run:?}");
}

#[test]
fn an_added_credential_is_found_at_its_line_and_not_printed() {
    let marker = |word: &str| format!("-----{word} PRIVATE KEY-----");
    let key = [marker("BEGIN"), "mAdE0uP1".repeat(8), marker("END")].join("\n");
    let old = format!("{OPENING}\n{CLOSING}\n");
    let edited = format!("{OPENING}\n{key}\nThe password:\n  mAdE0uP2x9\n{CLOSING}\n");
    let run = replayed(&[("p.md", &old)], &old, "p.md", &edited);
    assert!(run.stdout.contains("secret, turn 1, p.md:2"), "{run:?}");
    assert!(!run.stdout.contains("mAdE0uP"), "{run:?}");
}

#[test]
fn an_edit_that_cannot_reach_the_request_refuses_nothing() {
    let sandbox = shop_with_stray_text();
    let limits = "# In whole pounds.\nGB = 80\nERROR = 'We are shut.'\n";
    edit_after_the_call(&sandbox, "app/limits.py", limits);
    edit_after_the_call(&sandbox, "app/tests/test_limits.py", "assert GB > 0\n");
    edit_after_the_call(&sandbox, "report.md", "A report that was exported.\n");
    let run = sandbox.run(&["replay", "log.jsonl"]);
    assert!(run.code == 0 && run.stdout.contains("No change"), "{run:?}");
}

#[test]
fn a_new_file_among_those_that_were_sent_is_refused() {
    let sandbox = shop_with_stray_text();
    edit_after_the_call(&sandbox, "app/gifts.j2", "Wrap every gift.\n");
    let run = sandbox.run(&["replay", "log.jsonl"]);
    assert!(
        run.code != 0 && run.stdout.contains("gifts.j2: the file is new"),
        "{run:?}"
    );
}

#[test]
fn a_new_file_is_refused_beside_one_that_no_code_names() {
    for (loader, code) in [("glob('*.md')", 1), ("open('first.md')", 0)] {
        let sandbox = Sandbox::new();
        sandbox.write("app/first.md", OPENING);
        sandbox.write("app/app.py", loader);
        git(&sandbox, &["init", "-q"]);
        git(&sandbox, &["add", "app"]);
        git(&sandbox, &["commit", "-qm", "Open the shop"]);
        sandbox.write_lines("log.jsonl", &[request(OPENING)]);
        edit_after_the_call(&sandbox, "app/second.md", CLOSING);
        let run = sandbox.run(&["replay", "log.jsonl"]);
        assert_eq!(run.code, code, "{run:?}");
    }
}

#[test]
fn a_template_ties_with_a_filled_copy_in_its_own_file() {
    let template =
        "You are the support agent of {shop}. Refund at most {most} euros for a late parcel.";
    let sent = template.replace("{shop}", "Acme").replace("{most}", "20");
    let code = |template: &str| format!("OLD = '{sent}'\nNEW = '{template}'\n");
    let edited = code(&template.replace("at most", "at least"));
    let run = replayed(&[("p.py", &code(template))], &sent, "p.py", &edited);
    assert!(
        run.code == 1 && run.stdout.contains("in another place too"),
        "{run:?}"
    );
}
