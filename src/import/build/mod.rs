//! From a call to a turn. Whatever an earlier turn already holds is shared, not made again.

mod annotate;
mod infer;
mod locate;
mod outline;
mod split;
mod threads;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde_json::Value;

pub use split::{Piece, split};

use super::call::Call;
use super::dialects::{self, Answer, Dialect, Field};
use crate::model::{
    Json, Message, Name, Part, Place, Prompt, RecordedSection, Reply, Role, Section, Store, Text, Turn,
};
use crate::model::{hash_of, parse_json};
use threads::Threads;

#[derive(Default)]
pub struct Builder {
    count: usize,
    store: Store,
    threads: Threads,
    records: FxHashMap<Text, Arc<RecordedSection>>,
    /// Token counts are kept in messages and sections, so each model has its own.
    by_model: FxHashMap<(&'static str, Option<Name>), Shared>,
}

#[derive(Default)]
struct Shared {
    messages: FxHashMap<(Field, Text), Arc<Message>>,
    /// The system and tools groups, by the raw JSON they were made from.
    groups: FxHashMap<u64, Arc<Section>>,
    /// By raw JSON, number, and the message before, which names the tool of a result.
    sections: FxHashMap<(u64, u32, u64), Arc<Section>>,
}

impl Builder {
    /// `None` if the call turns out not to be to a model.
    pub fn turn(&mut self, mut call: Call, file: &Name) -> Result<Option<Turn>, String> {
        let Some(dialect) = dialects::choose(&call) else { return Ok(None) };
        let response = call.response.take().map(|response| dialects::whole_response(dialect, response));
        let mut answer = response.as_ref().map(|body| read_answer(dialect, body)).unwrap_or_default();
        call.request.iter_mut().chain(&mut call.sections).for_each(|json| json.share(&mut self.store));
        let model = call.model.or_else(|| call.request.as_ref()?.field("model")).or(answer.model);

        let records = self.records(call.sections.as_ref())?;
        let mut ids = infer::Ids::default();
        let nodes = outline::outline(&records, &mut ids);
        let shared = self.by_model.entry((dialect.name(), model.clone())).or_default();
        let prompt = match &call.request {
            Some(request) => shared.prompt(dialect, request)?,
            None => outline::implied_prompt(&nodes),
        };

        let error = call.error.or_else(|| failure(call.http_status, response.as_ref().unwrap_or(&Value::Null)));
        let answered = !answer.parts.is_empty();
        answer.parts.extend(error.as_deref().filter(|_| !answered).map(Part::text));
        let raw = response.map(|body| Text::new(body.to_string())).unwrap_or_default();
        let message = Message { raw: raw.clone(), ..Message::new(Role::Assistant, answer.parts) };
        let link = self.threads.link(call.thread, &prompt, answered.then_some(&message));
        let stop = if error.is_some() { Some("the call failed".into()) } else { answer.stop };
        let reply = (!message.parts.is_empty() || !raw.is_empty())
            .then(|| Reply { section: infer::reply(&message, stop), raw });

        let tools =
            prompt.tools.as_ref().map(|tools| shared.group(std::slice::from_ref(tools), || infer::tools(tools)));
        let messages = shared.message_sections(&prompt, &link.numbers);
        let sections = if nodes.is_empty() {
            let system = shared.group(&prompt.system, || infer::system(&prompt.system));
            let messages = Arc::new(Section::group(Turn::MESSAGES, Turn::MESSAGES, "request".into(), messages));
            [Some(system), tools, Some(messages)].into_iter().flatten().filter(|area| !area.is_leaf()).collect()
        } else {
            let tools = tools.as_ref().map_or(&[][..], |tools| &tools.children);
            annotate::merge(&nodes, ids, &annotate::Inferred { prompt: &prompt, tools, messages: &messages })
        };

        self.count += 1;
        Ok(Some(Turn {
            number: self.count,
            place: Place { file: file.clone(), line: call.line },
            thread: link.thread,
            predecessor: link.predecessor,
            time: call.time.or(answer.time),
            model,
            bot: call.bot,
            budget: call.budget,
            prompt,
            sections,
            reply,
            usage: call.usage.unwrap_or(answer.usage),
            error,
            gaps: call.gaps,
            rebuilt: call.rebuilt,
            request: call.request,
            recorded: call.sections,
            ..Turn::default()
        }))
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
            let record: Arc<RecordedSection> =
                parse_json(raw).map_err(|cause| format!("section {}: {cause}", index + 1))?;
            self.records.insert(raw.clone(), record.clone());
            Ok(record)
        };
        items.iter().enumerate().map(read).collect()
    }
}

impl Shared {
    fn prompt(&mut self, dialect: &dyn Dialect, request: &Json) -> Result<Prompt, String> {
        let mut prompt = Prompt { dialect: dialect.name(), ..Prompt::default() };
        for (key, value) in request.fields().iter().filter(|(_, value)| value.raw().is_none_or(|raw| &**raw != "null"))
        {
            let field = dialect.field(key);
            if field == Field::Setting {
                prompt.settings.push((key.clone(), value.clone()));
                continue;
            }
            for raw in value.raw().into_iter().chain(value.items()) {
                let message = self.message(dialect, field, raw)?;
                match field {
                    Field::System => prompt.system.push(message),
                    Field::Tools if message.parts.is_empty() => {}
                    Field::Tools => prompt.tools = Some(message),
                    _ => prompt.messages.push(message),
                }
            }
        }
        let opening = prompt.messages.iter().take_while(|message| message.role.instructs()).count();
        prompt.system.extend(prompt.messages.drain(..opening));
        Ok(prompt)
    }

    fn message(&mut self, dialect: &dyn Dialect, field: Field, raw: &Text) -> Result<Arc<Message>, String> {
        let key = (field, raw.clone());
        if let Some(known) = self.messages.get(&key) {
            return Ok(known.clone());
        }
        let value: Value = parse_json(raw)?;
        let message = match field {
            Field::System => Message::new(Role::System, dialect.system(&value)),
            Field::Tools => Message::new(Role::System, dialect.tools(&value)),
            _ => dialect.message(&value),
        };
        let message = Arc::new(Message { raw: raw.clone(), ..message });
        self.messages.insert(key, message.clone());
        Ok(message)
    }

    fn group(&mut self, messages: &[Arc<Message>], make: impl FnOnce() -> Arc<Section>) -> Arc<Section> {
        let key = hash_of(messages.iter().map(|message| (&message.raw, message.content)).collect::<Vec<_>>());
        self.groups.entry(key).or_insert_with(make).clone()
    }

    fn message_sections(&mut self, prompt: &Prompt, numbers: &[u32]) -> Vec<Arc<Section>> {
        let mut before = 0;
        let section = |(index, (message, number)): (usize, (&Arc<Message>, &u32))| {
            let key =
                (message.raw.fingerprint() ^ message.content, *number, std::mem::replace(&mut before, message.content));
            self.sections.entry(key).or_insert_with(|| infer::message(&prompt.messages[..=index], *number)).clone()
        };
        prompt.messages.iter().zip(numbers).enumerate().map(section).collect()
    }
}

fn read_answer(dialect: &dyn Dialect, body: &Value) -> Answer {
    match body {
        // An application may log only the text of the reply.
        Value::String(text) => Answer { parts: vec![Part::text(text.as_str())], ..Answer::default() },
        _ => dialect.answer(body),
    }
}

fn failure(http_status: Option<u64>, body: &Value) -> Option<String> {
    let message = dialects::error_message(&body["error"]);
    let Some(status) = http_status.filter(|status| *status >= 400) else { return message };
    let message = message.or_else(|| body["message"].as_str().map(str::to_owned));
    Some(message.map_or_else(|| format!("HTTP {status}"), |message| format!("HTTP {status}: {message}")))
}
