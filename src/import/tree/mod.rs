//! From a call to a turn. Whatever an earlier turn already holds is shared, not made again.

mod annotate;
mod brief;
mod infer;
mod injected;
mod locate;
mod messages;
mod numbering;
mod origins;
mod outline;
mod records;
mod response;
mod sections;
mod server_history;
mod split;
mod threads;
mod variants;

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Mode;
use super::call::{Call, model_in};
use super::request_ids::read_ids;
use crate::model::{
    Area, Ending, Exchange, Ids, Json, Message, Name, Place, Prompt, Role, Section, Sequence, Text,
    Turn, TurnId,
};
use crate::tokens::{self, Models};
use messages::{Messages, Reading};
use numbering::Numbering;
use origins::Origins;
use records::Records;
use response::Response;
use sections::Sections;
use server_history::{Restored, ServerHistory};
use threads::{Arrival, Link, Threads};

/// Makes the turns of one trace, in order. The default knows no model, and so counts nothing.
#[derive(Default)]
pub struct Builder {
    models: Option<Models>,
    counts: bool,
    turns: Vec<Arc<Turn>>,
    /// One for each turn.
    numberings: Vec<Numbering>,
    threads: Threads,
    server_history: ServerHistory,
    origins: Origins,
    records: Records,
    /// Messages and sections hold their token counts, so each API and model has its own.
    by_model: FxHashMap<(&'static str, Option<Name>), (Messages, Sections)>,
}

impl Builder {
    pub fn new(models: &Models, mode: Mode) -> Builder {
        Builder {
            models: Some(models.clone()),
            counts: mode != Mode::Uncounted,
            ..Builder::default()
        }
    }

    /// `None` if the call turns out not to ask a model for an answer.
    pub fn turn(&mut self, mut call: Call, file: &Name) -> Result<Option<Arc<Turn>>, String> {
        let Some((api, taken)) = Response::take(&mut call) else {
            return Ok(None);
        };
        let Response {
            body,
            mut answer,
            error,
        } = taken;
        let ending = answer.ending();
        if call.exchange.is_stale() {
            answer.stop = Some("stale, recorded for another request".into());
        }
        read_ids(&mut call);
        self.origins.add(call.injected, call.withheld);
        let mut restored = Restored::default();
        if let Some(request) = &call.request {
            let is_queued = ending == Ending::Pending && answer.parts.is_empty();
            let lacks_reply = is_queued || body.is_null() || error.is_some();
            // A format that names the API has rebuilt the whole history.
            restored = match call.api {
                None => self.server_history.follow(api, request, &body, lacks_reply),
                Some(_) if call.is_restored => Restored::written_out(api, request, &body),
                Some(_) => Restored::default(),
            };
            // Codex opens a socket with a request that only loads the history.
            if request.field("generate") == Some(false) {
                return Ok(None);
            }
        }
        let named = call
            .model
            .or_else(|| model_named(call.request.as_ref(), call.path.as_deref()));
        let entry = self
            .by_model
            .entry((api.name(), named.or_else(|| answer.model.clone())));
        let model = entry.key().1.clone();
        let (messages, rows) = entry.or_insert_with(|| {
            let name = model.as_deref().unwrap_or_default();
            let profile = self.models.as_ref().map(|models| models.profile(name));
            let counting = profile.filter(|_| self.counts).cloned();
            (Messages::new(profile), Sections::new(counting))
        });

        let records = self.records.read(call.sections.as_mut())?;
        let mut ids = Ids::default();
        let nodes = outline::outline(&records, &mut ids);
        let mut prompt = match &mut call.request {
            Some(request) => messages.prompt(
                request,
                &Reading {
                    api,
                    earlier: &restored.items,
                    origins: &self.origins,
                    is_retold: call.rebuilt,
                    items: &self.server_history.items,
                },
            )?,
            None => outline::implied_prompt(&nodes),
        };
        messages.apply_provider_rules(&mut prompt, api, &answer.parts, &body);
        let mut said = Message::new(Role::Assistant, answer.parts);
        said.extras = answer.extras;
        if !body.is_null() {
            said.raw = Text::of_json(&body);
        }
        messages.share_texts(&mut said);
        let mut reply = response::reply(
            &said,
            answer.stop,
            ending,
            answer.other_choices,
            error.as_deref(),
        );
        if let Some(reply) = &mut reply {
            rows.share_names(&mut reply.section);
            let other = answer.model.filter(|name| Some(name) != model.as_ref());
            reply.model = other.map(|name| rows.share_name(name));
        }

        if let Some(id) = body["id"].as_str().or(body["responseId"].as_str()) {
            call.exchange.ids.response = Some(id.into());
        }
        let answered = error.is_none() && !said.parts.is_empty();
        let time = call.time.or(answer.time);
        let links = call.exchange.links.as_deref().map(Json::from_value);
        let arrival = Arrival {
            thread: call.thread,
            ids: &call.exchange.ids,
            caller: &call.caller,
            bot: call.bot.as_ref(),
            time: time.as_ref(),
            links: links.as_ref().or(call.request.as_ref()),
            prompt: &prompt,
            reply: answered.then_some(&said),
            failed: error.is_some(),
        };
        let Link {
            thread,
            predecessor,
        } = self.threads.link(&arrival, &self.turns);
        let before = predecessor.map(|id| &*self.turns[id.index()]);
        let numbering = match before {
            Some(before) => {
                self.numberings[before.id.index()].next(&before.prompt.messages, &prompt.messages)
            }
            None => Numbering::default().next(&Sequence::new(), &prompt.messages),
        };
        let mut history = rows.history(&prompt, &numbering.numbers, before);
        let delegation = self.threads.delegation(&thread);
        if let Some(delegation) = &delegation {
            brief::mark(&mut history, before, delegation);
        }
        let mut held_by_provider = call
            .request
            .as_ref()
            .map(|request| api.gaps(request))
            .unwrap_or_default();

        held_by_provider.history |= restored.is_cut || messages.refers_elsewhere(&prompt);
        held_by_provider.system &= !restored.has_stored_prompt;
        // A recorded section may have taken the id.
        let schema = (prompt.schema.as_ref())
            .map(|schema| rows.schema_area(schema, ids.unique(Area::Schema.as_str())));
        let mut sections = areas(rows, &prompt, history, &nodes, ids);
        if let Some(schema) = schema {
            let place = sections.partition_point(|area| area.area < schema.area);
            sections.insert(place, schema);
        }
        sections.extend(rows.unknown_fields(api, &prompt));
        sections.shrink_to_fit();

        let mut turn = Turn {
            id: TurnId::at(self.turns.len()),
            place: Place {
                file: file.clone(),
                line: call.line,
            },
            record: call.record,
            thread,
            predecessor,
            delegation,
            time,
            exchange: Exchange {
                endpoint: call.path.map(Name::from),
                status: call.http_status.and_then(|status| status.try_into().ok()),
                ..call.exchange
            }
            .shared(),
            model,
            bot: call.bot,
            budget: call.budget,
            sections,
            prompt,
            reply,
            usage: call.usage.unwrap_or(answer.usage),
            error,
            gaps: call.gaps | held_by_provider,
            rebuilt: call.rebuilt || call.is_restored || !restored.items.is_empty(),
            is_retold: call.rebuilt,
            request: call.request,
            recorded: call.sections.map(Box::new),
            tally: None,
        };
        if let Some(profile) = rows.profile() {
            tokens::count_after(&mut turn, before, profile);
        }
        let turn = Arc::new(turn);
        self.turns.push(turn.clone());
        self.numberings.push(numbering);
        Ok(Some(turn))
    }
}

/// The model that the request or its URL names.
pub fn model_named(request: Option<&Json>, path: Option<&str>) -> Option<Name> {
    let in_request = ["model", "modelId"]
        .iter()
        .find_map(|key| request?.field(key));
    in_request.or_else(|| model_in(path?))
}

/// The turn's tree: the request's own structure, under the recorded sections if there are any.
fn areas(
    rows: &mut Sections,
    prompt: &Prompt,
    history: Sequence<Arc<Section>>,
    nodes: &[outline::Node],
    ids: Ids,
) -> Vec<Arc<Section>> {
    let tools = prompt.tools.as_ref().map(|tools| rows.tools_area(tools));
    if !nodes.is_empty() {
        let tools = tools
            .map(|tools| {
                tools
                    .children
                    .iter()
                    .filter(|row| row.part.is_some())
                    .cloned()
                    .collect::<Vec<_>>()
            })
            .unwrap_or_default();
        return annotate::merge(
            nodes,
            ids,
            &annotate::Inferred {
                prompt,
                tools: &tools,
                messages: &history.to_vec(),
            },
        );
    }
    let system = rows.system_area(&prompt.system);
    let messages = Arc::new(Section::of_area(Area::Messages, history));
    let areas = [Some(system), tools, Some(messages)].map(|it| it.filter(|area| !area.is_leaf()));
    let mut sections = Vec::with_capacity(areas.iter().flatten().count());
    sections.extend(areas.into_iter().flatten());
    sections
}
