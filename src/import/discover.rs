//! Finds traces to offer in a picker. Only the start of each file is read.

use std::cmp::Reverse;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use ignore::{DirEntry, WalkBuilder};
use rustc_hash::FxHashSet;

use super::file::File;
use super::formats::{Fit, HomeGrown, RequestLog};
use super::loader::first_turn;
use super::map::shipped;
use super::read::{is_cassette, log_line};
use super::{Input, formats};
use crate::model::{Role, Turn};
use crate::text::clip;

/// Where coding agents keep their sessions, under the home folder.
const AGENT_FOLDERS: [&str; 6] = [
    ".claude/projects",
    ".codex/sessions",
    ".codex/archived_sessions",
    ".copilot/session-state",
    ".gemini/tmp",
    ".pi/agent/sessions",
];
const SKIPPED_FOLDERS: [&str; 4] = ["node_modules", "target", "venv", "__pycache__"];
const DEEPEST: usize = 6;
/// For listing each folder, and again for looking into its files.
const PATIENCE: Duration = Duration::from_millis(700);
const MOST_IN_A_FOLDER: usize = 200;
/// Enough to see that a file is neither JSON nor a log.
const FIRST_BYTES: u64 = 1024;
const START_BYTES: u64 = 256 * 1024;
const LONGEST_TITLE: usize = 120;

/// A file that looks like a trace.
#[derive(Debug, Clone)]
pub struct Discovered {
    pub path: PathBuf,
    /// Such as "Claude Code" or "request log".
    pub format: &'static str,
    pub size: u64,
    pub modified: SystemTime,
    /// The first line that the user wrote, if the start of the file has it. Not yet safe to print.
    pub title: Option<String>,
}

/// The traces under `folder` and, given a `home`, the sessions of the user's coding agents, newest
/// first. In a huge folder it stops early and gives what it has found.
pub fn discover(folder: &Path, home: Option<&Path>) -> Vec<Discovered> {
    let agents = home
        .into_iter()
        .flat_map(|home| AGENT_FOLDERS.map(|name| home.join(name)));
    let mut found: Vec<_> = [folder.to_owned()]
        .into_iter()
        .chain(agents)
        .flat_map(|root| under(&root))
        .collect();
    let mut seen = FxHashSet::default();
    found.retain(|trace| {
        seen.insert(
            trace
                .path
                .canonicalize()
                .unwrap_or_else(|_| trace.path.clone()),
        )
    });
    found.sort_by(|a, b| (b.modified, &a.path).cmp(&(a.modified, &b.path)));
    found
}

/// The traces in the folder that `record` writes to, newest first, and then the `others`.
pub fn recordings_first(recordings: &Path, others: Vec<Discovered>) -> Vec<Discovered> {
    let mut found = under(recordings);
    let real = |trace: &Discovered| trace.path.canonicalize().ok();
    let listed: FxHashSet<_> = found.iter().filter_map(real).collect();
    let is_new = |trace: &Discovered| real(trace).is_none_or(|path| !listed.contains(&path));
    found.extend(others.into_iter().filter(is_new));
    found
}

fn under(root: &Path) -> Vec<Discovered> {
    let mut files = list(root);
    files.sort_by_key(|(_, _, modified)| Reverse(*modified));
    let started = Instant::now();
    let in_time = files
        .into_iter()
        .take_while(|_| started.elapsed() < PATIENCE);
    let traces = in_time.filter_map(|(path, size, modified)| {
        let (format, title) = examine(&path)?;
        Some(Discovered {
            path,
            format,
            size,
            modified,
            title,
        })
    });
    traces.take(MOST_IN_A_FOLDER).collect()
}

/// Logs are usually ignored by git and often in hidden folders, so neither is a reason to skip one.
fn list(root: &Path) -> Vec<(PathBuf, u64, SystemTime)> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        // These open with their session.
        let session = || entry.path().parent().map(|it| it.with_extension("jsonl"));
        let holds_subagents = name == "subagents" && session().is_some_and(|it| it.is_file());
        !SKIPPED_FOLDERS.contains(&&*name)
            && !holds_subagents
            && (!name.starts_with('.') || name.contains("trace") || name.contains("log"))
    };
    let started = Instant::now();
    let walk = WalkBuilder::new(root)
        .standard_filters(false)
        .max_depth(Some(DEEPEST))
        .filter_entry(is_wanted)
        .build();
    let files = walk
        .take_while(|_| started.elapsed() < PATIENCE)
        .flatten()
        .filter_map(|entry| {
            let metadata = entry
                .path()
                .metadata()
                .ok()
                .filter(|metadata| metadata.is_file())?;
            Some((entry.into_path(), metadata.len(), metadata.modified().ok()?))
        });
    files.collect()
}

/// The format and title of a trace.
fn examine(path: &Path) -> Option<(&'static str, Option<String>)> {
    let (mut text, _) = Input::File(path.to_owned()).open().ok()?;
    let mut start = Vec::new();
    text.by_ref()
        .take(FIRST_BYTES)
        .read_to_end(&mut start)
        .ok()?;
    let is_structured =
        matches!(start.trim_ascii_start().first(), Some(b'{' | b'[')) || is_cassette(&start);
    if !is_structured && !is_text_log(path, &start) {
        return None;
    }
    let is_whole = text
        .take(START_BYTES)
        .read_to_end(&mut start)
        .is_ok_and(|count| (count as u64) < START_BYTES);
    let start = String::from_utf8_lossy(&start);
    let containers = formats::all();
    let mut surest = containers
        .iter()
        .filter(|it| matches!(it.fit(), Fit::File | Fit::Line));
    let mut format = (surest.find_map(|it| it.suspects(&start)))
        .or_else(|| shipped::suspect(&start))
        .or_else(|| containers.iter().find_map(|it| it.suspects(&start)))?;

    let mut title = None;
    let mut has_turn = false;
    let file = File::new(path, Box::new(Cursor::new(start.into_owned())), false);
    first_turn(file, |turn| {
        has_turn = true;
        if format == RequestLog::NAME && !turn.exchange.taken.is_empty() {
            format = HomeGrown::NAME;
        }
        title = title_of(turn);
        if turn.delegation.is_some() {
            title = title.take().map(|brief| format!("subagent: {brief}"));
        }
        title.is_some()
    });
    // The first call of a larger file may end past what was read. Any file can look like an
    // application's log, so that needs a call.
    let may_have_turn = !is_whole && is_structured && format != HomeGrown::NAME;
    (has_turn || may_have_turn).then_some((format, title))
}

fn is_text_log(path: &Path, start: &[u8]) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let start = String::from_utf8_lossy(start);
    name.contains(".log")
        || start
            .lines()
            .next()
            .is_some_and(log_line::has_time_or_level)
}

fn title_of(turn: &Turn) -> Option<String> {
    let parts = turn
        .prompt
        .messages
        .iter()
        .filter(|message| message.role == Role::User)
        .flat_map(|message| &message.parts);
    let typed = parts.filter_map(|part| part.typed());
    // Of a slash command's pieces, the longest says most.
    let longest = typed.max_by_key(|text| text.len())?;
    let mut lines = longest.lines().map(str::trim);
    lines
        .find(|line| !line.is_empty() && !line.starts_with('<'))
        .map(|line| clip(line, LONGEST_TITLE).to_string())
}
