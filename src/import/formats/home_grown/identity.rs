//! Whose call a line is: its conversation and its user.

use std::sync::LazyLock;

use regex::Regex;

use super::fields::{Field, Fields};
use super::names::{self, Names, plain};
use crate::import::call::id_of;
use crate::model::Name;
use crate::text;

#[derive(Clone, Default)]
pub struct Identity {
    pub thread: Option<Name>,
    /// The names of a conversation that say more than the one which `thread` had.
    pub better_names: Names,
    pub user: Option<Name>,
}

/// Takes the ids out of fields whose objects have been taken apart. A field that only may be an id
/// stays, so that it is metadata too.
pub fn take(fields: &mut Fields) -> Identity {
    let threads = if names_thread_of_process(fields) {
        names::NO_THREAD_OF_PROCESS
    } else {
        names::THREAD
    };
    let mut ranks = 0..threads.len();
    let best = ranks.find_map(|rank| Some((rank, take_id(fields, &threads[rank..=rank])?)));
    let (rank, thread) = best.unzip();
    Identity {
        thread: thread.or_else(|| likely_id(fields, names::LIKELY_THREAD)),
        better_names: &threads[..rank.unwrap_or(threads.len())],
        user: take_id(fields, names::USER).or_else(|| likely_id(fields, names::LIKELY_USER)),
    }
}

fn take_id(fields: &mut Fields, names: Names) -> Option<Name> {
    let (index, id) = ids_named(fields, names).next()?;
    fields.0.remove(index);
    Some(id)
}

/// Under most of these names, logs also keep what was said.
fn likely_id(fields: &Fields, names: Names) -> Option<Name> {
    let is_name = |index: usize| fields.0[index].plain.ends_with("name");
    let mut ids = ids_named(fields, names);
    let (_, id) = ids.find(|(index, id)| is_name(*index) || !id.contains(char::is_whitespace))?;
    Some(id)
}

/// Each id with the index of its field, the best name first.
fn ids_named(fields: &Fields, names: Names) -> impl Iterator<Item = (usize, Name)> {
    names.iter().flat_map(|name| {
        let all = fields.0.iter().enumerate();
        all.filter(|(_, field)| is_called(field, name))
            .filter_map(|(index, field)| Some((index, id_of(&field.value.parse().ok()?)?)))
    })
}

/// `ctx.user_id` is the line's user, and `order.user_id` may be anyone.
fn is_called(field: &Field, name: &str) -> bool {
    let Some(before) = field.plain.strip_suffix(name) else {
        return false;
    };
    before.is_empty() || names::CONTEXTS.contains(&before)
}

/// Whether `thread` and `thread_id` are what a logger says of the program, which serves many people.
fn names_thread_of_process(fields: &Fields) -> bool {
    static OF_RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)^(?:MainThread|Thread-\d|ThreadPool|ForkJoinPool|DefaultDispatcher|AnyIO |tokio-runtime|qtp\d)|-(?:exec|thread|nio|epoll)-\d";
        text::pattern(pattern)
    });
    if fields.has(&["threadname"]) {
        return true;
    }
    let Some(thread) = fields.named(&["thread"]).find_map(Field::word) else {
        return false;
    };
    if OF_RUNTIME.is_match(&thread) || fields.has(names::LOGGER) {
        return true;
    }
    // An application may also put its own `thread` on a line with a level.
    let word = plain(thread.trim_end_matches(|c: char| c.is_ascii_digit()));
    let is_bare = ["", "main", "worker", "task", "scheduling"].contains(&&*word);
    let has_other = || {
        let mut others = ids_named(fields, names::NO_THREAD_OF_PROCESS);
        others.next().is_some()
    };
    fields.has(names::LEVEL) && (is_bare || has_other())
}
