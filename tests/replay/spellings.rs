//! Single edits of the user's own files, each with the text that it gives or the reason for none.

use promptscope::internals::replay::{Replayer, Today};

use super::*;

const ROLE: &str = "You are Wren, the assistant of a made-up bookshop.";
const RULE: &str = "Books may be returned within thirty days of purchase.";
const TONE: &str = "Never give away the ending of a story, whoever asks.";

/// An application's files, and the system prompt that it made of them. The first file is edited.
struct App {
    files: Vec<(&'static str, String)>,
    sent: String,
}

impl App {
    fn new(name: &'static str, text: impl Into<String>, sent: impl Into<String>) -> App {
        App {
            files: vec![(name, text.into())],
            sent: sent.into(),
        }
    }

    fn with(mut self, name: &'static str, text: impl Into<String>) -> App {
        self.files.push((name, text.into()));
        self
    }

    fn replay(&self, old: &str, new: &str) -> Result<String, String> {
        let sandbox = Sandbox::new();
        for (name, text) in &self.files {
            sandbox.write(name, text);
        }
        let turn = matched(&request(&self.sent), None, &[sandbox.root().to_owned()]);
        let (name, text) = &self.files[0];
        assert!(text.contains(old), "{old}");
        sandbox.write(name, text.replacen(old, new, 1));
        let replayed = Replayer::new(&Today::default(), &Models::builtin()).turn(&turn);
        crate::body_of(&replayed)
    }

    /// The edit of the file makes the second replacement in what is sent.
    #[track_caller]
    fn gives(&self, [old, new]: [&str; 2], [was, is]: [&str; 2]) {
        assert!(self.sent.contains(was), "{was}");
        let expected = request(&self.sent.replacen(was, is, 1)).to_string();
        assert_eq!(self.replay(old, new), Ok(expected));
    }

    #[track_caller]
    fn carries(&self, edit: [&str; 2]) {
        self.gives(edit, edit);
    }

    #[track_caller]
    fn refuses(&self, [old, new]: [&str; 2], reason: &str) {
        let refusal = self.replay(old, new).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

const NEW_LINE: [&str; 2] = ["purchase.", "purchase.\nKeep the receipt."];

#[test]
fn a_new_line_after_an_indent_or_a_mark_is_refused() {
    for prefix in ["  ", "\t", "> ", "- ", "1. "] {
        let app = App::new("a.md", RULE, format!("Rules:\n{prefix}{RULE}"));
        app.refuses(NEW_LINE, "after an indent or a mark");
        app.carries(["thirty", "ten"]);
    }
    let sent = format!("Rules:\n  {RULE}");
    App::new("a.md", format!("  {RULE}"), sent).carries(NEW_LINE);
    // The second line shows that only the first gets the dash.
    let both = format!("{RULE}\n{TONE}");
    App::new("a.md", &both, format!("- {both}")).carries(NEW_LINE);
}

#[test]
fn a_text_that_the_code_only_sends_cut_or_folded_is_refused() {
    let python = |code: &str| {
        let text = format!("RULE = \"{RULE}\"\n\ndef prompt():\n    {code}\n");
        App::new("a.py", text, RULE)
    };
    let added = ["purchase.", "purchase.\\nKeep the receipt."];
    for code in [
        "return ' '.join(RULE.split())",
        r"return RULE.strip().replace('\n', ' ')",
        r"return re.sub(r'\s+', ' ', RULE)",
        "return textwrap.fill(RULE, 60)",
        "return RULE[:60]",
    ] {
        python(code).refuses(added, "cuts this text or folds");
    }
    let script = format!("const RULE = \"{RULE}\";\nsend(RULE.replace(/\\s+/g, ' '));\n");
    App::new("a.ts", script, RULE).refuses(added, "cuts this text or folds");
    for code in [
        "log(RULE[:20]); return RULE",
        r"return RULE.strip('\n')",
        "return sha256(RULE.encode())",
        "return RULE.replace('{name}', name)",
        r"return re.sub(r'{\s*name\s*}', name, RULE)",
    ] {
        python(code).gives(added, NEW_LINE);
    }
    let script = format!("const rule = \"{RULE}\";\nlog(rule.slice(0, 9));\nsend({{ rule }});\n");
    App::new("a.ts", script, RULE).gives(added, NEW_LINE);
}

#[test]
fn a_new_line_under_a_filter_is_refused() {
    let app = |include: &str| {
        App::new("a.j2", RULE, format!("{ROLE}\n{RULE}\n{TONE}"))
            .with("b.j2", format!("{ROLE}\n{include}\n{TONE}"))
    };
    let filtered = app("{% filter indent(2) %}{% include 'a.j2' %}{% endfilter %}");
    filtered.refuses(NEW_LINE, "may escape or indent");
    filtered.carries(["thirty", "ten"]);
    app("{% include 'a.j2' %}").carries(NEW_LINE);
}

/// A file that is `ROLE`, a line with this hole, and `RULE`, between two quotes.
fn with_hole(name: &'static str, [open, close]: [&str; 2], hole: &str) -> App {
    let text = |value: &str| format!("{ROLE}\nYou are talking to {value}, a reader.\n{RULE}");
    App::new(name, format!("{open}{}{close}", text(hole)), text("Ada"))
}

#[test]
fn a_hole_is_repeated_or_respelled_only_for_a_known_engine() {
    let repeat = ["purchase.", "purchase, {{name}}."];
    let respell = ["{{name}}", "{{ name }}"];
    let filled = ["purchase.", "purchase, Ada."];
    let unknown = with_hole("a.md", ["", ""], "{{name}}");
    unknown.refuses(repeat, "nothing shows what fills");
    unknown.refuses(respell, "nothing shows what fills");
    let jinja = with_hole("a.j2", ["", ""], "{{name}}");
    jinja.gives(repeat, filled);
    jinja.gives(respell, ["Ada", "Ada"]);
    with_hole("a.py", ["P = '''", "'''"], "{{name}}").gives(repeat, filled);

    let text = format!("{ROLE} Greet {{{{name}}}} first. {RULE} Call {{{{name}}}} back.");
    let first_only = App::new("a.md", &text, text.replacen("{{name}}", "Ada", 1));
    first_only.refuses([" Greet {{name}} first.", ""], "nothing shows what fills");
}

#[test]
fn a_dollar_sign_is_guarded_where_it_makes_holes() {
    for hole in ["${name}", "$name"] {
        let app = with_hole("a.txt", ["", ""], hole);
        app.carries(["thirty", "ten"]);
        for new in ["$$50", "$50", "$NAME"] {
            app.refuses(["thirty", new], "dollar sign");
        }
        assert!(app.replay("thirty", "$name").is_err());
    }
    App::new("a.txt", RULE, RULE).carries(["thirty", "$50"]);
}

#[test]
fn braces_and_percent_signs_are_replayed_where_their_spelling_is_certain() {
    let json = "{\"days\": {\"most\": 9}}";
    let doubled = json.replace('{', "{{").replace('}', "}}");
    let (single, double) = (["thirty", json], ["thirty", &*doubled]);
    let f_string = with_hole("a.py", ["P = f'''", "'''"], "{name}");
    f_string.gives(double, single);
    f_string.refuses(["thirty", "{{word}}"], "a brace");
    let literal = with_hole("a.ts", ["const p = `", "`;"], "${name}");
    literal.carries(single);
    literal.refuses(double, "a brace");
    literal.refuses(["thirty", "\\${5}"], "a brace");
    // What the f-string leaves is filled a second time.
    with_hole("a.py", ["P = f'''", "'''"], "{{name}}").refuses(double, "a brace");

    for (close, hole) in [("'''.format(**values)", "{name}"), ("'''", "{name:<3}")] {
        let formatted = with_hole("a.py", ["P = '''", close], hole);
        formatted.gives(double, single);
        formatted.gives(["thirty", "{{word}}"], ["thirty", "{word}"]);
        formatted.refuses(single, "a brace");
    }
    let unknown = with_hole("a.py", ["P = '''", "'''"], "{name}");
    unknown.refuses(double, "a brace");
    unknown.refuses(["thirty", "{{word}}"], "a brace");

    let percent = with_hole("a.py", ["P = '''", "'''"], "%(name)s");
    percent.gives(["thirty", "100%%"], ["thirty", "100%"]);
    percent.refuses(["thirty", "100%"], "percent sign");
    percent.carries(single);
    let text = format!("{ROLE} Write %(name)s for a name. {RULE}");
    App::new("a.py", format!("P = '{text}'"), text).refuses(["thirty", "9%%"], "percent sign");
}

#[test]
fn a_value_of_several_lines_may_undo_a_dedent() {
    let body = format!("    {ROLE}\n    {{docs}}\n    {RULE}\n");
    let code = format!("P = dedent(f'''\\\n{body}''')");
    let app = App::new("a.py", code, body.replace("{docs}", "One.\nTwo."));
    app.carries(["thirty", "ten"]);
    app.carries(["purchase.", "purchase.\n    Keep the receipt."]);
    // Without the value, the margin would be taken off.
    app.refuses(["    {docs}\n", ""], "white space");
}

#[test]
fn a_line_with_another_ending_is_refused_where_endings_are_sent() {
    let text = format!("{RULE}\r\n{TONE}\r\n");
    let app = App::new("a.md", &text, &text);
    app.carries(["purchase.", "purchase.\r\nKeep the receipt."]);
    app.refuses(NEW_LINE, "CRLF");
    App::new("a.md", &text, text.replace('\r', "")).carries(NEW_LINE);
}

#[test]
fn a_short_document_on_its_own_lines_is_matched() {
    let document = "# Hours\nOpen 9 to 5.\n";
    App::new("a.md", document, format!("{ROLE}\n{document}{RULE}")).carries(["9 to 5", "8 to 4"]);
    let within_a_line = App::new("a.md", "Open on Monday.", format!("{ROLE} Open on Monday."));
    within_a_line.gives(["Monday", "Friday"], ["Monday", "Monday"]);
}

#[test]
fn a_constant_is_matched_in_a_hole_that_names_it() {
    let app = |hole: &str| {
        let code = format!("TONE = 'warm and dry'\nP = f'{ROLE} Be {{{hole}}} with everybody.'");
        App::new(
            "a.py",
            code,
            format!("{ROLE} Be warm and dry with everybody."),
        )
    };
    app("TONE").carries(["warm", "cold"]);
    app("mood").refuses(["warm", "cold"], "not matched to it");
}

#[test]
fn a_template_that_extends_another_is_replayed() {
    let block = |name: &str, text: &str| format!("{{% block {name} %}}{text}{{% endblock %}}");
    let usual = "There are no rules.";
    let (rules, end) = (block("rules", usual), block("end", "Say goodbye."));
    let base = format!("{ROLE}\n{rules}\nKeep it short.\n{end}");
    let child = |rules: &str| {
        let (rules, end) = (block("rules", rules), block("end", TONE));
        format!("{{% extends 'base.j2' %}}\n{rules}\n{end}\n")
    };
    let sent = |rules: &str| format!("{ROLE}\n{rules}\nKeep it short.\n{TONE}");
    let of_base = App::new("base.j2", &base, sent(RULE)).with("child.j2", child(RULE));
    of_base.carries(["short", "brief"]);
    of_base.gives(["no rules", "few rules"], [RULE, RULE]);
    let of_child = App::new("child.j2", child(RULE), sent(RULE)).with("base.j2", &base);
    of_child.carries(NEW_LINE);
    of_child.carries(["ending", "end"]);

    let inherited = App::new("base.j2", &base, sent(&format!("{usual} {RULE}")))
        .with("child.j2", child(&format!("{{{{ super() }}}} {RULE}")));
    inherited.refuses(["no rules", "few rules"], "not matched to it");
}

#[test]
fn an_item_that_is_added_to_a_list_or_taken_from_it_is_refused() {
    let sent = format!("{RULE}\n{TONE}\n{ROLE}");
    let files = [
        (
            "a.yaml",
            format!("- {RULE}\n- {TONE}\n- {ROLE}\n"),
            "- A new rule.\n- Books",
        ),
        (
            "a.py",
            format!("R = sorted(['{RULE}', '{TONE}', '{ROLE}'])"),
            "A new rule.', 'Books",
        ),
        (
            "a.py",
            format!("R = {{'{RULE}', '{TONE}', '{ROLE}'}}"),
            "A new rule.', 'Books",
        ),
    ];
    for (name, text, added) in files {
        let app = App::new(name, text, &sent);
        let first = if name == "a.py" { "Books" } else { "- Books" };
        app.refuses([first, added], "a list");
        app.carries(["thirty", "ten"]);
        app.carries(["Books", "Maps"]);
        app.refuses(["Books", "Used books"], "sorted order");
    }
    let unsorted = App::new(
        "a.yaml",
        format!("- {TONE}\n- {RULE}\n"),
        format!("{TONE}\n{RULE}"),
    );
    unsorted.carries(["Books", "Used books"]);
}

#[test]
fn a_character_that_json_or_markup_would_escape_is_refused_between_quotes() {
    let code = format!("RULE = '''{RULE}'''");
    for sent in [
        json!({"rule": RULE}).to_string(),
        format!("<rule>{RULE}</rule>"),
    ] {
        let app = App::new("a.py", &code, format!("{ROLE}\n{sent}"));
        for new in ["\"ten\"", "ten\nwhole", "zwölf", "a\\\\b", "<10"] {
            app.refuses(["thirty", new], "may escape");
        }
        app.carries(["thirty", "ten"]);
    }
    App::new("a.py", &code, format!("{ROLE}\n{RULE}")).carries(["thirty", "\"zwölf\""]);
}

#[test]
fn a_first_tab_is_refused() {
    let code = format!("P = cleandoc('''\n    {ROLE}\n    {RULE}\n''')");
    let app = App::new("a.py", code, format!("{ROLE}\n{RULE}"));
    app.refuses(["thirty ", "thirty\t"], "may escape or indent");
    let table = format!("{ROLE}\tone\n{RULE}");
    App::new("a.md", &table, &table).carries(["thirty ", "thirty\t"]);
}

#[test]
fn another_encoding_or_line_ending_is_refused() {
    let text = format!("{ROLE}\n{RULE}\n");
    let crlf = text.replace('\n', "\r\n");
    let app = App::new("a.md", &text, &text);
    app.refuses(["You", "\u{FEFF}You"], "byte order mark");
    app.refuses([&text, &crlf], "CRLF");
    App::new("a.md", &crlf, &crlf).refuses([&crlf, &text], "CRLF");
    // Python reads a literal with LF, whatever its file has.
    App::new("a.py", format!("P = '''{text}'''"), &text).gives([&text, &crlf], [RULE, RULE]);
}
