//! Workspaces: assembly, editing and the commands.

#[path = "../support/mod.rs"]
mod support;

mod agent;
mod any_file;
mod bodies;
mod changes;
mod commands;
mod editing;
mod files;
mod impact;
mod input;
mod jinja;
mod modes;
mod persona;
mod recovery;
mod safety;
mod substitution;
mod undo;

use promptscope::internals::config::Folders;
use promptscope::internals::model::Section;
use promptscope::tokens::Models;
use promptscope::workspace::{Assembly, Selection, Workspace, Writer};
use support::Sandbox;

/// A workspace with these files. Its settings are empty unless they are among them.
fn sandbox(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("promptscope.toml", "");
    files
        .iter()
        .for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

fn open(sandbox: &Sandbox) -> Workspace {
    Workspace::open(sandbox.root()).unwrap()
}

fn writer(sandbox: &Sandbox) -> Writer {
    Writer::new(&open(sandbox), &Folders::under(&sandbox.path("user")))
}

/// The bot `b`, in the scenario `s` if there is one.
fn selection(workspace: &Workspace) -> Selection {
    Selection {
        bot: Some("b".into()),
        scenario: workspace.scenario("s").ok().map(|_| "s".into()),
        ..Selection::default()
    }
}

fn assemble(sandbox: &Sandbox) -> Assembly {
    let workspace = open(sandbox);
    workspace
        .assemble(&selection(&workspace), &Models::builtin())
        .unwrap()
}

fn section<'a>(assembly: &'a Assembly, id: &str) -> &'a Section {
    assembly
        .turn
        .find(id)
        .unwrap_or_else(|| panic!("no {id} in {:#}", assembly.line))
}

/// Such as "dropped: not a group chat".
fn fate(assembly: &Assembly, id: &str) -> String {
    let section = section(assembly, id);
    format!(
        "{}: {}",
        section.status,
        section.reason.as_ref().unwrap().value
    )
}

fn sent_ids(assembly: &Assembly) -> Vec<&str> {
    assembly
        .turn
        .sent_leaves()
        .map(|leaf| &*leaf.id)
        .filter(|id| !id.ends_with("/heading"))
        .collect()
}
