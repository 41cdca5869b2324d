//! The files in which coding agents keep a session's subagents, found from the session's own.

use std::io::Read;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use rustc_hash::FxHashSet;

use super::Input;
use crate::text::is_uuid;

/// The ids that tie a file to its parent are within this many of its first bytes. Claude Code
/// writes them after the brief.
const CODEX_START: u64 = 4 * 1024;
const CLAUDE_CODE_START: u64 = 64 * 1024;
/// How many other sessions' files are looked into.
const MOST_READ: usize = 2000;

/// The subagents' files of these inputs that are not among them, each after its parent's.
pub fn beside(inputs: &[Input]) -> Vec<Input> {
    let real = |path: &Path| path.canonicalize().ok();
    let files = || {
        inputs
            .iter()
            .filter(|it| it.size().is_some())
            .map(Input::name)
    };
    let mut found: Vec<_> = files().flat_map(of_session).collect();
    if !found.is_empty() {
        let mut known: FxHashSet<_> = files().map(real).collect();
        found.retain(|path| known.insert(real(path)));
    }
    found.into_iter().map(Input::File).collect()
}

fn of_session(session: &Path) -> Vec<PathBuf> {
    match stem(session) {
        Some(name) if name.starts_with("rollout-") => of_codex(session),
        Some(name) if !name.starts_with("agent-") => of_claude_code(session, name),
        _ => Vec::new(),
    }
}

/// `SESSION/subagents/agent-ID.jsonl` or, in earlier releases, `agent-ID.jsonl` beside the session.
fn of_claude_code(session: &Path, id: &str) -> Vec<PathBuf> {
    let is_agent = |path: &PathBuf| stem(path).is_some_and(|name| name.starts_with("agent-"));
    let mut files = logs_under(&session.with_extension("").join("subagents"), 3);
    files.retain(is_agent);
    if files.is_empty() && is_uuid(id) {
        let beside = logs_under(folder_of(session), 1)
            .into_iter()
            .filter(is_agent);
        let is_own =
            |path: &PathBuf| string_at(&start(path, CLAUDE_CODE_START), "sessionId") == Some(id);
        files.extend(beside.take(MOST_READ).filter(is_own));
    }
    // Their names are random.
    files.sort_by_cached_key(|path| {
        string_at(&start(path, CLAUDE_CODE_START), "timestamp").map(str::to_owned)
    });
    files
}

/// `YEAR/MONTH/DAY/rollout-TIME-ID.jsonl`, which names its parent, and so sorts after it.
fn of_codex(session: &Path) -> Vec<PathBuf> {
    let Some(id) = string_at(&start(session, CODEX_START), "id").map(str::to_owned) else {
        return Vec::new();
    };
    let day = folder_of(session).canonicalize().unwrap_or_default();
    let is_number = |folder: &Path| {
        let name = folder.file_name().and_then(|name| name.to_str());
        name.is_some_and(|name| name.parse::<u16>().is_ok())
    };
    let mut later = match day.ancestors().nth(3) {
        Some(all) if day.ancestors().take(3).all(is_number) => {
            let mut later = logs_under(all, 4);
            later.retain(|path| path.file_name() > session.file_name());
            later
        }
        _ => logs_under(folder_of(session), 1),
    };
    later.truncate(MOST_READ);
    let mut family = vec![id];
    later.retain(|path| {
        let start = start(path, CODEX_START);
        let is_child = string_at(&start, "parent_thread_id")
            .is_some_and(|parent| family.iter().any(|id| id == parent));
        let is_named = |id: &&str| stem(path).is_some_and(|name| name.ends_with(*id));
        let own = string_at(&start, "id").filter(|id| is_child && is_named(id));
        family.extend(own.map(str::to_owned));
        own.is_some()
    });
    later
}

fn stem(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(".jsonl")
}

fn folder_of(file: &Path) -> &Path {
    let folder = file.parent().filter(|it| !it.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

/// The `.jsonl` files, by their paths.
fn logs_under(folder: &Path, depth: usize) -> Vec<PathBuf> {
    if !folder.is_dir() {
        return Vec::new();
    }
    let walk = WalkBuilder::new(folder)
        .standard_filters(false)
        .max_depth(Some(depth))
        .sort_by_file_name(Ord::cmp)
        .build();
    let files = walk
        .flatten()
        .filter(|it| it.file_type().is_some_and(|kind| kind.is_file()));
    let paths = files.map(ignore::DirEntry::into_path);
    paths.filter(|path| stem(path).is_some()).collect()
}

/// Empty if the file cannot be read.
fn start(path: &Path, bytes: u64) -> String {
    let mut start = Vec::new();
    if let Ok((text, _)) = Input::File(path.to_owned()).open() {
        let _ = text.take(bytes).read_to_end(&mut start);
    }
    String::from_utf8_lossy(&start).into_owned()
}

/// The first value of a key, in JSON that may be cut off.
fn string_at<'a>(json: &'a str, key: &str) -> Option<&'a str> {
    let (_, rest) = json.split_once(&format!("\"{key}\":"))?;
    Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0)
}
