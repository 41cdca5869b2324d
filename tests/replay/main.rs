//! From a recorded turn to its source, and back.

#[path = "../support/mod.rs"]
mod support;

mod built;
mod capture;
mod edits;
mod own_files;
mod replaying;
mod schemas;
mod sources;
mod spellings;
mod templates;
mod uncommitted;

use std::path::PathBuf;
use std::sync::Arc;

use promptscope::internals::import::load_lines;
use promptscope::internals::matching::Matcher;
use promptscope::internals::model::{Basis, Trace, Turn};
use promptscope::internals::replay::Replayed;
use promptscope::tokens::Models;
use promptscope::workspace::Workspace;
use serde_json::{Value, json};
use support::{Sandbox, sample};

fn load(lines: &str) -> Trace {
    load_lines("test", lines, &Models::builtin()).unwrap()
}

fn incident() -> Trace {
    load(&std::fs::read_to_string(sample("deploy-incident.jsonl")).unwrap())
}

fn sample_workspace() -> Workspace {
    Workspace::open(sample("workspace").as_ref()).unwrap()
}

/// A copy of the sample workspace that can be changed.
fn scratch_workspace() -> Sandbox {
    let (sandbox, workspace) = (Sandbox::new(), sample_workspace());
    workspace
        .paths()
        .for_each(|path| sandbox.write(path, workspace.text(path).unwrap()));
    sandbox
}

/// Writes the file with a time that no coarse clock puts before a call that was just logged.
fn edit_after_the_call(sandbox: &Sandbox, name: &str, text: impl AsRef<[u8]>) {
    sandbox.write(name, text);
    let file = std::fs::File::options()
        .write(true)
        .open(sandbox.path(name));
    let later = std::time::SystemTime::now() + std::time::Duration::from_secs(1);
    file.unwrap().set_modified(later).unwrap();
}

fn request(system: &str) -> Value {
    json!({"model": "gpt-4o", "messages": [{"role": "system", "content": system}, {"role": "user", "content": "Hi."}]})
}

/// The body that the application would send today, or why that cannot be known.
fn body_of(replayed: &Replayed) -> Result<String, String> {
    replayed.require_sendable().map_err(|it| it.to_string())?;
    let body = replayed.turn.request.as_ref();
    Ok(body.ok_or("no request can be written")?.to_string())
}

/// The line's turn after matching, which must not have changed its text, its total or the rule for ids.
fn matched(line: &Value, workspace: Option<&Workspace>, sources: &[PathBuf]) -> Arc<Turn> {
    let trace = load(&line.to_string());
    let mut matcher = Matcher::new(workspace, sources).unwrap();
    if let Some(workspace) = workspace {
        matcher.set_workspace(workspace, &[]);
    }
    let turn = matcher.turn(&trace.turns[0], None, &Models::builtin());
    let text = |turn: &Turn| {
        turn.sent_leaves()
            .map(|leaf| leaf.text.as_str())
            .collect::<String>()
    };
    assert_eq!(
        (text(&turn), turn.tokens()),
        (text(&trace.turns[0]), trace.turns[0].tokens())
    );
    let ids: std::collections::HashSet<_> = turn.leaves().map(|leaf| &leaf.id).collect();
    assert_eq!(ids.len(), turn.leaves().count());
    turn
}

/// Each matched leaf's source and text.
fn sources_of(turn: &Turn) -> Vec<(&str, &str)> {
    let matched = turn
        .sent_leaves()
        .filter(|leaf| leaf.source.basis == Basis::Matched);
    matched
        .map(|leaf| (crate::support::shown(&leaf.source.value), leaf.text.trim()))
        .collect()
}
