//! From a call to a turn. Whatever an earlier turn already holds is shared, not made again.

mod annotate;
mod infer;
mod injected;
mod locate;
mod outline;
mod server_history;
mod shared;
mod split;
mod threads;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

use super::call::{Call, model_in};
use crate::model::{
    Area, Gaps, Json, Message, Name, Part, Place, Prompt, RecordedSection, Reply, Role, Section,
    Store, Text, Turn, TurnId, parse_json,
};
use crate::provider::{self, Answer, Dialect, OpenAiResponses};
use crate::tokens::{self, Models, Profile};
use injected::Origins;
use server_history::{Restored, ServerHistory};
use shared::{Request, Shared};
use threads::Threads;

pub struct Builder {
    models: Models,
    count: usize,
    store: Store,
    threads: Threads,
    server_history: ServerHistory,
    origins: Origins,
    records: FxHashMap<Text, Arc<RecordedSection>>,
    /// Token counts are kept in messages and sections, so each model has its own.
    by_model: FxHashMap<(&'static str, Option<Name>), Shared>,
}

impl Builder {
    pub fn new(models: &Models) -> Builder {
        Builder {
            models: models.clone(),
            count: 0,
            store: Default::default(),
            threads: Default::default(),
            server_history: Default::default(),
            origins: Default::default(),
            records: Default::default(),
            by_model: Default::default(),
        }
    }

    /// `None` if the call turns out not to ask a model for an answer.
    pub fn turn(&mut self, mut call: Call, file: &Name) -> Result<Option<Turn>, String> {
        let says_done = call
            .response
            .as_ref()
            .and_then(Value::as_str)
            .is_some_and(|text| text.trim_end().ends_with("[DONE]"));
        call.response = call.response.map(provider::unpack);
        let Some(dialect) = call.api() else {
            return Ok(None);
        };
        let was_streamed = call
            .response
            .as_ref()
            .and_then(Value::as_array)
            .is_some_and(|events| !events.is_empty());
        let (response, answer) = call
            .response
            .map(|response| read_response(response, dialect))
            .unwrap_or_default();
        call.request
            .iter_mut()
            .chain(&mut call.sections)
            .for_each(|json| json.share(&mut self.store));
        self.origins.extend(call.injected);
        let request = call.request.as_ref();
        let restored = match request
            .filter(|_| dialect.name() == OpenAiResponses.name() && call.dialect.is_none())
        {
            Some(request) => self.server_history.follow(request, &response),
            None => Restored::default(),
        };
        // Codex opens a socket with a request that only loads the history.
        if request.and_then(|request| request.field("generate")) == Some(false) {
            return Ok(None);
        }
        let named = || {
            ["model", "modelId"]
                .iter()
                .find_map(|key| request?.field(key))
        };
        let model = call
            .model
            .or_else(named)
            .or_else(|| model_in(call.path.as_deref()?))
            .or(answer.model);

        let records = self.records(call.sections.as_ref())?;
        let mut ids = infer::Ids::default();
        let nodes = outline::outline(&records, &mut ids);
        let profile = self.models.profile(model.as_deref().unwrap_or_default());
        let shared = self
            .by_model
            .entry((dialect.name(), model.clone()))
            .or_default();
        let prompt = match request {
            Some(body) => shared.prompt(&Request {
                dialect,
                body,
                earlier: &restored.items,
                origins: &self.origins,
                profile,
            })?,
            None => outline::implied_prompt(&nodes),
        };
        let is_cut = was_streamed
            && !says_done
            && answer
                .stop
                .as_deref()
                .is_none_or(|stop| stop == "in_progress");
        let cut = || is_cut.then(|| "the stream ends before the reply does".to_owned());
        let error = call
            .error
            .or_else(|| failure(call.http_status, &response))
            .or_else(cut);
        let raw = if response.is_null() {
            Text::default()
        } else {
            Text::new(response.to_string())
        };
        let message = shared.with_shared_texts(Message {
            raw,
            ..Message::new(Role::Assistant, answer.parts)
        });
        let answered = error.is_none() && !message.parts.is_empty();
        let link = self
            .threads
            .link(call.thread, &prompt, answered.then_some(&message));
        let sections = sections(shared, &prompt, &link.numbers, &nodes, ids, profile);
        let held_by_provider = request
            .map(|request| dialect.gaps(request))
            .unwrap_or_default();

        self.count += 1;
        let mut turn = Turn {
            id: TurnId::at(self.count - 1),
            place: Place {
                file: file.clone(),
                line: call.line,
            },
            thread: link.thread,
            predecessor: link.predecessor,
            time: call.time.or(answer.time),
            model,
            bot: call.bot,
            budget: call.budget,
            prompt,
            sections,
            reply: reply(&message, answer.stop, error.as_deref()),
            usage: call.usage.unwrap_or(answer.usage),
            error,
            gaps: call.gaps
                | held_by_provider
                | Gaps {
                    history: restored.is_cut,
                    ..Gaps::default()
                },
            rebuilt: call.rebuilt || !restored.items.is_empty(),
            request: call.request,
            recorded: call.sections,
            ..Turn::default()
        };
        tokens::count(&mut turn, &self.models);
        Ok(Some(turn))
    }

    fn records(&mut self, sections: Option<&Json>) -> Result<Vec<Arc<RecordedSection>>, String> {
        let items = match sections {
            Some(Json::List(items)) => items,
            Some(_) => return Err("`sections` must be an array".into()),
            None => return Ok(Vec::new()),
        };
        let read = |(index, raw): (usize, &Text)| {
            if let Some(known) = self.records.get(raw) {
                return Ok(known.clone());
            }
            let mut record =
                parse_json(raw).map_err(|cause| format!("section {}: {cause}", index + 1))?;
            share_texts(&mut record, &mut self.store);
            let record = Arc::new(record);
            self.records.insert(raw.clone(), record.clone());
            Ok(record)
        };
        items.iter().enumerate().map(read).collect()
    }
}

/// A group that has changed is read again, though most of its texts have not.
fn share_texts(record: &mut RecordedSection, store: &mut Store) {
    let template = record
        .template
        .iter_mut()
        .flat_map(|template| &mut template.text);
    record
        .text
        .iter_mut()
        .chain(&mut record.original)
        .chain(template)
        .for_each(|text| store.share(text));
    record
        .children
        .iter_mut()
        .for_each(|child| share_texts(child, store));
}

/// The turn's tree: the request's own structure, under the recorded sections if there are any.
fn sections(
    shared: &mut Shared,
    prompt: &Prompt,
    numbers: &[u32],
    nodes: &[outline::Node],
    ids: infer::Ids,
    profile: &Profile,
) -> Vec<Arc<Section>> {
    let tools = prompt
        .tools
        .as_ref()
        .map(|tools| shared.group(std::slice::from_ref(tools), profile, || infer::tools(tools)));
    let messages = shared.message_sections(prompt, numbers, profile);
    if !nodes.is_empty() {
        let tools = &tools
            .map(|tools| tools.children.to_vec())
            .unwrap_or_default();
        return annotate::merge(
            nodes,
            ids,
            &annotate::Inferred {
                prompt,
                tools,
                messages: &messages,
            },
        );
    }
    let system = shared.group(&prompt.system, profile, || infer::system(&prompt.system));
    let messages = Arc::new(Section::of_area(Area::Messages, messages));
    [Some(system), tools, Some(messages)]
        .into_iter()
        .flatten()
        .filter(|area| !area.is_leaf())
        .collect()
}

/// The response as one value, whether or not it was streamed, and what it says.
fn read_response(response: Value, asked_in: &dyn Dialect) -> (Value, Answer) {
    let dialect = provider::of_response(&response).unwrap_or(asked_in);
    let body = match response {
        Value::Array(events) => dialect.join_stream(events),
        body => body,
    };
    let answer = match &body {
        // An application may log only the text of the reply.
        Value::String(text) => Answer {
            parts: vec![Part::text(text.as_str())],
            ..Answer::default()
        },
        _ => dialect.answer(&body),
    };
    (body, answer)
}

/// The reply's section, which for a failed call without one holds the error.
fn reply(answer: &Message, stop: Option<Name>, error: Option<&str>) -> Option<Reply> {
    let stop = if error.is_some() {
        Some("the call failed".into())
    } else {
        stop
    };
    let section = match error.filter(|_| answer.parts.is_empty()) {
        Some(error) => infer::reply(
            &Message {
                parts: vec![Arc::new(Part::text(error))],
                ..answer.clone()
            },
            stop,
        ),
        None if answer.parts.is_empty() && answer.raw.is_empty() => return None,
        None => infer::reply(answer, stop),
    };
    Some(Reply {
        section,
        raw: answer.raw.clone(),
    })
}

fn failure(http_status: Option<u64>, body: &Value) -> Option<String> {
    let message = provider::error_message(&body["error"]);
    let Some(status) = http_status.filter(|status| *status >= 400) else {
        return message;
    };
    let message = message.or_else(|| body["message"].as_str().map(str::to_owned));
    Some(message.map_or_else(
        || format!("HTTP {status}"),
        |message| format!("HTTP {status}: {message}"),
    ))
}
