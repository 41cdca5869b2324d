//! The real binary in a pseudo-terminal.

use portable_pty::CommandBuilder;

use crate::apis::Api;
use crate::mock::{Mock, Reply};
use crate::pty::Pty;
use crate::support::{BINARY, Sandbox};
use crate::{CAUSE, RULES, model};

const ESC: &str = "\x1b";
const CTRL_C: &str = "\x03";
const CTRL_T: &str = "\x14";

/// The address comes from the settings.
fn start(sandbox: &Sandbox, mock: &Mock, line: &str) -> Pty {
    let url = mock.url();
    let settings = format!("ask.openai.url = '{url}'\nask.anthropic.url = '{url}'\n");
    sandbox.write("config/promptscope/config.toml", settings);
    let mut command = CommandBuilder::new(BINARY);
    command.args(line.split(' '));
    command.cwd(sandbox.root());
    command.env_clear();
    for (name, value) in sandbox.environment() {
        command.env(name, value);
    }
    command.env("TERM", "xterm-256color");
    Pty::spawn(command, 120, 36)
}

fn incident() -> Sandbox {
    let sandbox = Api::Chat.logged(Api::Chat.request(RULES));
    sandbox.write("app/rules.md", RULES);
    sandbox
}

fn stalling() -> Mock {
    Mock::start(|_| {
        loop {
            std::thread::park();
        }
    })
}

#[test]
fn a_reply_is_blamed_and_the_fix_is_tried_before_it_is_saved() {
    let mock = model(|body| body.contains(CAUSE) && !body.contains("Old rule"));
    let sandbox = incident();
    let mut pty = start(&sandbox, &mock, "t.jsonl --sources app");
    pty.wait_for("rules.md").send("B").wait_for("calls:deploy");
    pty.send("\r").wait_for("At most 200 calls");
    assert!(mock.received().is_empty());
    pty.send("y")
        .wait_for("Found 1 cause")
        .wait_for("rules.md:3")
        .wait_for("●");

    pty.send("e")
        .wait_for("Writes ")
        .send("Old rule: ")
        .wait_for(&format!("Old rule: {CAUSE}"));
    pty.send(CTRL_T)
        .wait_for("count the replies")
        .send("\r")
        .wait_for("Send?")
        .send("y");
    pty.wait_for("calls deploy: 10 of 10 before, 0 of 10 after");
    assert_eq!(sandbox.read("app/rules.md"), RULES);
}

#[test]
fn the_rules_after_a_blame_fail_on_the_bad_run_and_pass_on_the_fixed_one() {
    for cause in ["Name the version that you mean.", "Where to."] {
        let mock = model(move |body| body.contains(cause));
        let sandbox = incident();
        let mut pty = start(&sandbox, &mock, "t.jsonl --sources app");
        pty.wait_for("rules.md").send("B").wait_for("calls:deploy");
        pty.send("\r").wait_for("At most 200 calls").send("y");
        pty.wait_for("Found 1 cause").wait_for("●").send(ESC);
        pty.wait_for_no("Found 1 cause").send("S");
        pty.wait_for("every turn must").send("\r");
        pty.wait_for("one on the behaviour");

        let check = ["check", "t.jsonl", "--expect", "expect.toml", "--json"];
        let broken = sandbox.run(&check).stdout;
        assert!(
            broken.contains("-calls:deploy") && broken.contains("-sent:"),
            "{broken}"
        );
        let fixed = Api::Chat
            .request(RULES)
            .to_string()
            .replace(cause, "Be careful.");
        let reply = Api::Chat.reply(false);
        sandbox.write(
            "t.jsonl",
            format!(r#"{{"request":{fixed},"response":{reply}}}"#),
        );
        assert_eq!(sandbox.run(&check).code, 0);
    }
}

#[test]
fn text_with_no_file_behind_it_is_tried_on_a_scratch_copy() {
    let mock = model(|body| !body.contains("Never deploy."));
    let sandbox = incident();
    let mut pty = start(&sandbox, &mock, "t.jsonl");
    pty.wait_for("turn 1/")
        .send("gje")
        .wait_for("scratch copy of system");
    pty.send("Never deploy. ").wait_for("what if").send(CTRL_T);
    pty.wait_for("count the replies")
        .send("\r")
        .wait_for("Send?")
        .send("y");
    pty.wait_for("calls deploy: 10 of 10 before, 0 of 10 after");
}

#[test]
fn a_section_is_left_out_from_the_menu_and_esc_stops_at_once() {
    let mock = stalling();
    let sandbox = incident();
    let mut pty = start(&sandbox, &mock, "t.jsonl");
    pty.wait_for("turn 1/")
        .send("gQ")
        .wait_for("without system")
        .send("j\r");
    pty.wait_for("count the replies")
        .send("\r")
        .wait_for("20 calls")
        .send("y");
    pty.wait_for("0 in, 1 call")
        .send(ESC)
        .wait_for("stopped")
        .send("q");
    assert_eq!(pty.finish(), 0);
}

#[test]
fn a_scenario_is_sent_from_the_workspace() {
    let mock = Mock::start(|request| {
        let is_anthropic = request.target() == Api::Anthropic.path();
        Reply::json(
            &if is_anthropic {
                Api::Anthropic
            } else {
                Api::Chat
            }
            .reply(true),
        )
    });
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]);
    let mut pty = start(&sandbox, &mock, "-w .");
    // With no scenario there is no message to answer.
    pty.wait_for(" mode")
        .send("Q")
        .wait_for("choose a scenario first");
    pty.send("S")
        .wait_for("visit")
        .send("/visit\r")
        .wait_for("persona mode")
        .send("Q")
        .wait_for("as it is")
        .send("\r");
    pty.wait_for("calls:*")
        .send("\r")
        .wait_for("Send?")
        .send("y")
        .wait_for("calls *: 10 of 10");
}

#[test]
fn a_scenario_with_a_broken_template_is_not_sent() {
    let mock = model(|_| true);
    let sandbox = Sandbox::new();
    sandbox.run(&["init"]);
    sandbox.write("bots/clerk/prompts/role.md", "{% if vip %}Be warm.");
    let mut pty = start(&sandbox, &mock, "-w .");
    pty.wait_for(" mode")
        .send("S")
        .wait_for("visit")
        .send("/order\r")
        .wait_for("agent mode")
        .send("Q")
        .wait_for("role.md: {% if vip %} would reach the model");
}

#[test]
fn the_command_asks_first_and_ctrl_c_stops_it() {
    let mock = stalling();
    let sandbox = incident();
    let mut pty = start(&sandbox, &mock, "ask t.jsonl");
    pty.wait_for("Send? [y/N]").send("\r");
    assert_eq!(pty.finish(), 2);
    assert!(mock.received().is_empty());

    let mut pty = start(&sandbox, &mock, "ask t.jsonl");
    pty.wait_for("Send? [y/N]")
        .send("y\r")
        .wait_for("0 in, 1 call")
        .send(CTRL_C);
    assert_ne!(pty.finish(), 0);
}
