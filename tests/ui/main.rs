//! The interface: screens without a terminal, and the real binary in a pseudo-terminal.

#[path = "../support/pty.rs"]
mod pty;
#[path = "../support/mod.rs"]
mod support;

mod adding;
mod authoring;
mod bots;
mod browsing;
mod commands;
mod discovering;
mod exporting;
mod filtering;
mod history;
mod layers;
mod monkey;
mod navigating;
mod own_files;
mod replaying;
mod reviewing;
mod settings;
#[cfg(unix)]
mod terminal;
mod text;
mod transcript;
mod verdicts;
mod widths;

use std::path::Path;
use std::sync::Arc;

use promptscope::internals::config::Folders;
use promptscope::internals::import::Input;
use promptscope::internals::ui::{Headless, Launch, Setup, Theme};
use promptscope::tokens::Models;
use promptscope::workspace::Workspace;
use serde_json::{Value, json};
use support::Sandbox;

const INCIDENT: &str = "deploy-incident.jsonl";

/// A sandbox that holds a copy of the samples.
fn samples() -> Sandbox {
    fn copy(from: &Path, to: &Path) {
        std::fs::create_dir_all(to).unwrap();
        for entry in std::fs::read_dir(from).unwrap().map(Result::unwrap) {
            let target = to.join(entry.file_name());
            if entry.path().is_dir() {
                copy(&entry.path(), &target);
            } else {
                std::fs::copy(entry.path(), target).unwrap();
            }
        }
    }
    let sandbox = Sandbox::new();
    copy(Path::new(&support::sample("")), sandbox.root());
    sandbox
}

fn launch(sandbox: &Sandbox, trace: Option<&str>, workspace: Option<&str>) -> Launch {
    let folders = Folders::under(&sandbox.path("user"));
    let setup = Setup {
        maps: Default::default(),
        theme: Theme::load(None, false, &folders).unwrap(),
        folders,
        models: Arc::new(Models::builtin()),
        checks: Default::default(),
        sources: Vec::new(),
        mouse: true,
        trace_folder: sandbox.root().to_owned(),
        home: Some(sandbox.path("home")),
        variable: |_| None,
    };
    let traces = trace
        .map(|name| Input::File(sandbox.path(name)))
        .into_iter()
        .collect();
    let workspace = workspace.map(|name| Workspace::open(&sandbox.path(name)).unwrap());
    Launch {
        setup,
        traces,
        turn: None,
        workspace,
        pick: false,
        greeting: None,
    }
}

/// The interface at 80x24, with everything loaded.
fn open(sandbox: &Sandbox, trace: Option<&str>, workspace: Option<&str>) -> Headless {
    let mut ui = Headless::new(launch(sandbox, trace, workspace), 80, 24);
    ui.settle();
    ui
}

fn incident(sandbox: &Sandbox) -> Headless {
    open(sandbox, Some(INCIDENT), Some("workspace"))
}

/// The interface at 100x36 on the workspace that `init` writes to `w`, with `clerk` selected.
fn starter() -> (Sandbox, Headless) {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.run(&["init", "w"]).code, 0);
    let ui = open_starter(&sandbox);
    (sandbox, ui)
}

fn open_starter(sandbox: &Sandbox) -> Headless {
    let mut ui = open(sandbox, None, Some("w"));
    ui.resize(100, 36);
    ui.press("b j Enter");
    ui
}

/// The system prompt that `render` gives for the starter's `order`.
fn rendered(sandbox: &Sandbox) -> String {
    let run = sandbox.run(&["render", "-w", "w", "--scenario", "order"]);
    assert_eq!((run.code, &*run.stderr), (0, ""));
    run.stdout
}

/// The interface on these lines of a log.
fn open_lines(sandbox: &Sandbox, lines: &[Value]) -> Headless {
    sandbox.write_lines("log.jsonl", lines);
    open(sandbox, Some("log.jsonl"), None)
}

/// A request whose messages alternate between the user and the model.
fn chat(system: &str, messages: &[&str]) -> Value {
    let roles = ["system"]
        .into_iter()
        .chain(["user", "assistant"].into_iter().cycle());
    let texts = [system].into_iter().chain(messages.iter().copied());
    let messages: Vec<_> = roles
        .zip(texts)
        .map(|(role, content)| json!({"role": role, "content": content}))
        .collect();
    json!({"model": "gpt-4o", "messages": messages})
}

#[track_caller]
fn assert_shows(ui: &mut Headless, wanted: &[&str]) {
    let screen = ui.screen();
    for text in wanted {
        assert!(screen.contains(text), "no {text:?} in:\n{screen}");
    }
}

#[track_caller]
fn assert_lacks(ui: &mut Headless, text: &str) {
    let screen = ui.screen();
    assert!(!screen.contains(text), "{text:?} is in:\n{screen}");
}

/// The line of the selected row.
fn selected(ui: &mut Headless) -> String {
    ui.screen()
        .lines()
        .find(|line| line.starts_with("│>"))
        .unwrap_or_default()
        .to_owned()
}

/// A shell script in a terminal. `promptscope` in it is the binary under test.
#[cfg(unix)]
fn shell(sandbox: &Sandbox, script: &str) -> pty::Pty {
    let mut command = portable_pty::CommandBuilder::new("sh");
    command.args([
        "-c",
        &script.replace("promptscope ", "\"$0\" "),
        support::BINARY,
    ]);
    command.cwd(sandbox.root());
    command.env_clear();
    for (name, value) in sandbox.environment() {
        command.env(name, value);
    }
    command.env("TERM", "xterm-256color");
    command.env("TMPDIR", sandbox.root());
    pty::Pty::spawn(command, 100, 30)
}
