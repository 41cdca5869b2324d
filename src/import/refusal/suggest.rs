//! A map to try on a file that was refused. Only one that finds calls in its first records is offered.

use std::cmp::Reverse;
use std::io::Cursor;
use std::path::Path;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::survey::{Field, List, Survey};
use crate::import::file::{Entry, File};
use crate::import::formats::names::{self, Names};
use crate::import::map::Map;
use crate::model::Json;
use crate::provider::role_named;
use crate::secrets::redact;
use crate::text::is_unspaced;

/// A field with more values than this does not say who speaks.
const MOST_SPEAKERS: usize = 4;
const LONGEST_SPEAKER: usize = 30;

/// `reply` is a text that seems to be the reply to a call that was found.
pub fn map_for(records: &[Json], survey: &Survey, reply: Option<&str>) -> Option<String> {
    let mut lists: Vec<_> = survey.0.iter().collect();
    lists.sort_by_key(|list| {
        let texts = spoken(list).flat_map(Field::texts);
        Reverse(texts.map(str::len).sum::<usize>())
    });
    let candidates: Vec<_> = match reply {
        Some(reply) => (lists.iter().filter_map(|list| with_reply(list, reply))).collect(),
        None => (lists.iter().flat_map(|list| {
            [
                by_speaker(list, true),
                by_speaker(list, false),
                by_field(list),
            ]
        }))
        .flatten()
        .collect(),
    };
    let mut candidates = candidates.into_iter();
    candidates.find(|map| redact::text(map) == *map && finds_calls(map, records))
}

/// The calls are found as they are, and only the reply's field must be named.
fn with_reply(list: &List, reply: &str) -> Option<String> {
    let mut fields = list.fields.iter();
    let path = &fields.find(|it| it.texts().any(|text| text == reply))?.path;
    let map = format!("if {path}? // false then del({path}) + {{response: {path}}} else . end");
    Some(on_each(list, &map))
}

/// Each item has one text, and a field that says whose it is. With `may_pair`, a question and
/// the next answer may be a call of their own.
fn by_speaker(list: &List, may_pair: bool) -> Option<String> {
    let [text] = spoken(list).collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_said = |name: &str| {
        [names::PROMPT, names::MAYBE_PROMPT]
            .concat()
            .contains(&name)
    };
    let mut fields = list.fields.iter().filter(|it| !is_said(&it.name));
    let (speaker, roles) = fields.find_map(|field| Some((field, roles_in(field)?)))?;
    let (who, text) = (&speaker.path, &text.path);
    let named = |role: &str| Some(Value::from(roles.iter().find(|it| it.1 == role)?.0));
    let are_events = roles.iter().all(|(name, _)| role_named(name).is_none());
    if may_pair && list.path.is_empty() && are_events && names::LABEL.contains(&&*speaker.name) {
        let (asks, answers) = (named("user")?, named("assistant")?);
        return Some(format!(
            "if {who} == {asks} then {{prompt: {text}}} elif {who} == {answers} then {{response: {text}}} else empty end"
        ));
    }
    let roles = Value::from_iter(roles.iter().copied());
    let message = format!("role: ({roles}[{who}] // {who}), content: {text}");
    Some(match list.path.strip_suffix("[]") {
        Some(outer) => format!("{outer} | {{conversation: map({{{message}}})}}"),
        None => {
            let thread = best(list, &[names::THREAD, names::LIKELY_THREAD]);
            let thread = thread.map(|field| format!(", thread: {}", field.path));
            format!("{{{message}{}}}", thread.unwrap_or_default())
        }
    })
}

/// Each value of a field with its role. Of those that we do not know, the first to speak asks.
fn roles_in(field: &Field) -> Option<Vec<(&str, &'static str)>> {
    let mut speakers = Vec::new();
    for text in field.texts() {
        if text.len() > LONGEST_SPEAKER || text.contains(char::is_numeric) {
            return None;
        }
        if !speakers.contains(&text) {
            speakers.push(text);
        }
    }
    if !(2..=MOST_SPEAKERS).contains(&speakers.len()) || is_spoken(field) {
        return None;
    }
    let is_free = |role: &&str| !speakers.iter().any(|it| role_named(it) == Some(*role));
    let mut free = ["user", "assistant"].into_iter().filter(is_free);
    let with_role = |it: &&'_ str| role_named(it).or_else(|| free.next());
    let roles: Vec<_> = speakers.iter().map(with_role).collect();
    let pairs = speakers.iter().zip(roles);
    Some(pairs.filter_map(|(it, role)| Some((*it, role?))).collect())
}

/// Each item is a call. A field is taken by its name or, failing that, by its place.
fn by_field(list: &List) -> Option<String> {
    let system = best(list, &[names::SYSTEM]);
    let model = best(list, &[names::MODEL]);
    let reply = best(list, &[names::REPLY, names::LIKELY_REPLY]);
    let prompt = best(list, &[names::PROMPT, names::MAYBE_PROMPT]);
    let is_taken = |field: &Field| {
        let mut taken = [system, model, prompt, reply].into_iter().flatten();
        taken.any(|it| it.path == field.path)
    };
    let mut others = spoken(list).filter(|field| !is_taken(field));
    let prompt = prompt.or_else(|| others.next())?;
    let reply = reply.or_else(|| others.next())?;
    let parts = [
        ("system", system),
        ("prompt", Some(prompt)),
        ("response", Some(reply)),
        ("model", model),
        ("thread", best(list, &[names::THREAD])),
        ("time", best(list, &[names::TIME, names::OTHER_TIME])),
    ];
    let parts = parts.map(|(key, field)| Some(format!("{key}: {}", field?.path)));
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    Some(on_each(list, &format!("{{{}}}", parts.join(", "))))
}

fn on_each(list: &List, map: &str) -> String {
    match &*list.path {
        "" => map.to_owned(),
        path => format!("{path} | {map}"),
    }
}

/// The field with one of these names or, failing that, one that ends in it, as `user_question` does.
fn best<'a>(list: &'a List, lists: &[Names]) -> Option<&'a Field> {
    let first = |fits: fn(&Field, &str) -> bool| {
        let mut names = lists.iter().copied().flatten();
        names.find_map(|name| list.fields.iter().find(|field| fits(field, name)))
    };
    first(|field, name| field.name == name).or_else(|| first(ends_in_word))
}

fn ends_in_word(field: &Field, word: &str) -> bool {
    let is_text = field.texts().next().is_some();
    let is_own = names::SYSTEM.contains(&&*field.name);
    is_text && !is_own && field.path.rsplit('_').next() == Some(word)
}

fn spoken(list: &List) -> impl Iterator<Item = &Field> {
    list.fields.iter().filter(|field| is_spoken(field))
}

/// Whether a field's values are words, as opposed to ids, names and times.
fn is_spoken(field: &Field) -> bool {
    let has_words = |text: &&str| {
        let words = text.split_whitespace();
        words.filter(|it| it.contains(char::is_alphabetic)).count() > 1
            || text.contains(is_unspaced)
    };
    3 * field.texts().filter(has_words).count() >= field.values.len() && !is_label(field)
}

/// A few short values that each come again are names, even if they have several words.
fn is_label(field: &Field) -> bool {
    let distinct: FxHashSet<_> = field.texts().collect();
    let is_short = |text: &&str| text.len() <= LONGEST_SPEAKER && !text.ends_with(['.', '?', '!']);
    (2..=MOST_SPEAKERS).contains(&distinct.len())
        && 2 * distinct.len() <= field.values.len()
        && distinct.iter().all(is_short)
}

/// Whether the map gives a call with its reply, and no complaint.
fn finds_calls(map: &str, records: &[Json]) -> bool {
    let Ok(map) = Map::new(map) else {
        return false;
    };
    let text: String = records.iter().map(|it| format!("{it}\n")).collect();
    let (mut has_reply, mut has_problem) = (false, false);
    let file = File::new(Path::new(""), Box::new(Cursor::new(text)), false);
    let read = file.through(Some(map)).read_whole(&mut |entry| {
        match entry {
            Entry::Call { call, .. } => has_reply |= call.response.is_some(),
            Entry::Problem(_) => has_problem = true,
            Entry::End(_) => {}
        }
        Ok(())
    });
    read.is_ok() && has_reply && !has_problem
}
