//! Finds the piece of a request that each message was read from, and puts changed pieces back.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};

use super::patch::{self, Change, Changes, parsed};
use super::plan::{MessagePlan, Plan};
use super::{Edit, NewMessage, refusal};
use crate::model::{Json, Message, MessageAt, Name, Prompt, Role, Text};
use crate::provider::node::Outline;
use crate::provider::values::role;
use crate::provider::{Api, Field, mentions};
use crate::{Error, Result};

/// A top-level field of a request by its index, or an item of the history.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Piece {
    Field(usize),
    Item(usize),
}

pub struct Body<'a> {
    api: &'a dyn Api,
    request: &'a Json,
    prompt: &'a Prompt,
    /// The index of the field that holds the history.
    history: Option<usize>,
    items: Vec<&'a Text>,
    /// `None` removes the piece.
    replaced: BTreeMap<Piece, Option<Text>>,
}

/// An item of the new history, and whether an edit changed which item comes before it.
struct Item {
    json: Text,
    has_new_neighbour: bool,
}

impl<'a> Body<'a> {
    pub fn new(api: &'a dyn Api, request: &'a Json, prompt: &'a Prompt) -> Body<'a> {
        let fields = request.fields();
        let history = fields
            .iter()
            .rposition(|(key, _)| api.field(key) == Field::Messages && request.has(key));
        let mut items = Vec::new();
        if let Some(index) = history {
            items.extend(fields[index].1.raw());
            items.extend(fields[index].1.items());
        }
        Body {
            api,
            request,
            prompt,
            history,
            items,
            replaced: BTreeMap::new(),
        }
    }

    pub fn replace(&mut self, piece: Piece, json: Option<Text>) {
        self.replaced.insert(piece, json);
    }

    /// The piece that a message was read from, with the message and its plan. There are several only
    /// where the prompt's tools come from several lists.
    pub fn pieces_of(
        &self,
        at: MessageAt,
        plan: &MessagePlan,
    ) -> Result<Vec<(Piece, Arc<Message>, MessagePlan)>> {
        let message = self.prompt.message(at).ok_or_else(held_elsewhere)?;
        let piece = match at {
            MessageAt::History(index) => self
                .field_beside_history(&message.raw)
                .or_else(|| self.item_of(index).map(Piece::Item)),
            MessageAt::System(index) => {
                let mut pieces = self.before_history(Field::System);
                let mut found = None;
                for message in &self.prompt.system[..=index] {
                    found = pieces.find(|(_, json)| **json == message.raw);
                }
                found.map(|(piece, _)| piece)
            }
            MessageAt::Schema => {
                let setting = self.prompt.schema_place().map(|place| place.setting);
                let mut fields = self.request.fields().iter();
                let index = fields.rposition(|(key, _)| Some(&**key) == setting);
                index.map(Piece::Field)
            }
            MessageAt::Tools => {
                let mut pieces = self.before_history(Field::Tools);
                match pieces.find(|(_, json)| **json == message.raw) {
                    Some((piece, _)) => Some(piece),
                    None => return self.tool_lists(plan),
                }
            }
        };
        let piece = piece.ok_or_else(held_elsewhere)?;
        Ok(vec![(piece, message.clone(), plan.clone())])
    }

    /// The index in the request of the prompt's message `index`. It counts from the end, since the
    /// two lists start differently: the prompt adds the messages that the provider holds, and
    /// leaves out the opening instructions.
    fn item_of(&self, index: usize) -> Option<usize> {
        (self.items.len() + index).checked_sub(self.prompt.messages.len())
    }

    /// The field that is this message by itself, as Ollama's `prompt` is when `images` follows it.
    fn field_beside_history(&self, message: &Text) -> Option<Piece> {
        let earlier = &self.request.fields()[..self.history?];
        let index = earlier.iter().position(|(key, value)| {
            self.api.field(key) == Field::Messages && value.raw() == Some(message)
        });
        index.map(Piece::Field)
    }

    /// The fields of one kind, then the items that open the history with instructions or tools.
    fn before_history(&self, kind: Field) -> impl Iterator<Item = (Piece, &'a Text)> {
        let fields = self.request.fields().iter().enumerate();
        let fields = fields
            .filter(move |(_, (key, _))| self.api.field(key) == kind)
            .filter_map(|(index, (_, value))| Some((Piece::Field(index), value.raw()?)));
        let opening = &self.items[..self.item_of(0).unwrap_or(0)];
        fields.chain((0..).map(Piece::Item).zip(opening.iter().copied()))
    }

    /// Splits a plan for the prompt's tools into one for each list that they came from.
    fn tool_lists(&self, plan: &MessagePlan) -> Result<Vec<(Piece, Arc<Message>, MessagePlan)>> {
        let mut lists = Vec::new();
        let mut first = 0;
        for (piece, json) in self.before_history(Field::Tools) {
            let field = match piece {
                Piece::Field(_) => Field::Tools,
                Piece::Item(_) => Field::Messages,
            };
            let mut list = self.api.read(field, &parsed(json)?);
            if !list.lists_tools() {
                continue;
            }
            list.raw = json.clone();
            let own = plan.parts.range(first..first + list.parts.len());
            let own_plan = MessagePlan {
                is_removed: plan.is_removed,
                parts: own
                    .map(|(index, part)| (index - first, part.clone()))
                    .collect(),
            };
            first += list.parts.len();
            lists.push((piece, Arc::new(list), own_plan));
        }
        if self
            .prompt
            .tools
            .as_ref()
            .is_some_and(|tools| tools.parts.len() == first)
        {
            Ok(lists)
        } else {
            Err(held_elsewhere())
        }
    }

    /// The whole new body.
    pub fn finish(self, plan: &Plan, edits: &[Edit]) -> Result<Json> {
        let mut fields = Vec::new();
        let mut opening = None;
        let mut system = None;
        if !plan.new_system.is_empty() {
            let paragraphs: Vec<&str> = plan.new_system.iter().map(Text::as_str).collect();
            let text = paragraphs.join("\n\n");
            system = self.api.system_field(&text);
            if system.is_none() {
                opening = Some(self.text_message(Role::System, &text)?);
            }
        }
        for (index, (key, value)) in self.request.fields().iter().enumerate() {
            let value = match self.replaced.get(&Piece::Field(index)) {
                Some(Some(json)) => Json::Raw(json.clone()),
                Some(None) => continue,
                None if self.history == Some(index) => {
                    self.new_history(value, opening.take(), edits)?
                }
                None => value.clone(),
            };
            fields.push((key.clone(), value));
        }
        self.drop_tool_settings(&mut fields, plan)?;
        let mut body = Json::Object(fields);
        if let Some((key, value)) = system {
            body.set(key, Json::Raw(Text::of_json(&value)));
        }
        for edit in edits {
            if let Edit::SetModel(model) = edit
                && let Some(key) = self.model_field()
            {
                body.set(key, Json::from_value(&json!(model)));
            }
        }
        Ok(body)
    }

    /// The field that names the model, unless only the URL does.
    fn model_field(&self) -> Option<&'static str> {
        let mut keys = ["model", "modelId"].into_iter();
        let named = keys.find(|key| self.request.has(key));
        named.or(self.api.spec().grammar.model_field)
    }

    fn text_message(&self, role: Role, text: &str) -> Result<Text> {
        if text.trim().is_empty() {
            return Err(refusal("a new message is empty"));
        }
        let message = self.api.text_message(role, text);
        let message = message.ok_or_else(|| refusal(&format!("its API has no {role} messages")))?;
        Ok(message.to_string().into())
    }

    fn new_history(&self, old: &Json, opening: Option<Text>, edits: &[Edit]) -> Result<Json> {
        let mut inserted: BTreeMap<usize, Vec<Text>> = BTreeMap::new();
        if let Some(opening) = opening {
            inserted.insert(0, vec![opening]);
        }
        for edit in edits {
            if let Edit::InsertMessage { before, message } = edit {
                let json = match message {
                    NewMessage::Text { role, text } => self.text_message(*role, text)?,
                    NewMessage::Recorded(message) => message.raw.clone(),
                };
                let item = self.item_of(*before).ok_or_else(held_elsewhere)?;
                inserted
                    .entry(item.min(self.items.len()))
                    .or_default()
                    .push(json);
            }
        }
        if inserted.is_empty() && self.replaced.range(Piece::Item(0)..).next().is_none() {
            return Ok(old.clone());
        }

        let mut items = Vec::new();
        let mut has_new_neighbour = false;
        for index in 0..=self.items.len() {
            for json in inserted.remove(&index).unwrap_or_default() {
                has_new_neighbour = true;
                items.push(Item {
                    json,
                    has_new_neighbour,
                });
            }
            let Some(&recorded) = self.items.get(index) else {
                break;
            };
            match self.replaced.get(&Piece::Item(index)).cloned() {
                Some(None) => has_new_neighbour = true,
                changed => {
                    let json = changed.flatten().unwrap_or_else(|| recorded.clone());
                    items.push(Item {
                        json,
                        has_new_neighbour,
                    });
                    has_new_neighbour = false;
                }
            }
        }
        self.check_ends(&items, has_new_neighbour)?;
        if let (Json::Raw(_), [only]) = (old, &items[..]) {
            return Ok(Json::Raw(only.json.clone()));
        }
        let mut list: Vec<Text> = Vec::new();
        for mut item in items {
            // A history that was one string becomes a list of messages.
            if old.raw().is_some()
                && let Value::String(text) = parsed(&item.json)?
            {
                item.json = self.text_message(Role::User, &text)?;
            }
            match list.last_mut() {
                Some(last) if self.must_join(last, &item)? => {
                    *last = self.joined(last, &item.json)?
                }
                _ => list.push(item.json),
            }
        }
        Ok(Json::List(list.into()))
    }

    fn role_of(&self, item: &Text) -> Result<Role> {
        Ok(self.api.read(Field::Messages, &parsed(item)?).role)
    }

    /// The history must still have something to answer, and start as its API wants.
    fn check_ends(&self, items: &[Item], has_new_end: bool) -> Result<()> {
        let (Some(first), Some(last)) = (items.first(), items.last()) else {
            return Err(refusal("no message would be left"));
        };
        if has_new_end && self.role_of(&last.json)? == Role::Assistant {
            return Err(refusal("the model would have nothing to answer"));
        }
        if self.api.spec().grammar.alternates
            && first.has_new_neighbour
            && self.role_of(&first.json)? == Role::Assistant
        {
            return Err(refusal("its API wants the user to speak first"));
        }
        Ok(())
    }

    fn must_join(&self, before: &Text, item: &Item) -> Result<bool> {
        if !self.api.spec().grammar.alternates || !item.has_new_neighbour {
            return Ok(false);
        }
        Ok(role(&parsed(before)?["role"]) == role(&parsed(&item.json)?["role"]))
    }

    /// The first message, with the blocks of the second after its own.
    fn joined(&self, first: &Text, second: &Text) -> Result<Text> {
        let key = self.api.spec().grammar.blocks_field;
        let value = parsed(first)?;
        let outline = Outline::of(&value);
        let blocks = outline.root().field(key);
        let more = patch::field_json(second, key)?;
        let more = more
            .strip_prefix('[')
            .and_then(|list| list.strip_suffix(']'));
        let (true, Some(more)) = (blocks.is_array(), more) else {
            return Err(refusal("two messages of one role would follow each other"));
        };
        let changes = Changes::from([(blocks.position(), Change::Append(more.to_owned()))]);
        Ok(patch::changed(first, outline.root(), &changes)?.into())
    }

    /// Removes the settings that would name a removed tool, or that need a tool when none is left.
    fn drop_tool_settings(&self, fields: &mut Vec<(Name, Json)>, plan: &Plan) -> Result<()> {
        let Some(tools) = plan.messages.get(&MessageAt::Tools) else {
            return Ok(());
        };
        let grammar = &self.api.spec().grammar;
        let offered = self
            .prompt
            .tools
            .iter()
            .flat_map(|list| list.parts.iter().enumerate());
        let removed: Vec<&str> = offered
            .filter(|(index, _)| tools.removes(*index))
            .filter_map(|(_, part)| Some(&*part.definition()?.name))
            .collect();
        let none_left = removed.len() == self.prompt.tools().count();
        let mut parts = self.prompt.parts();
        if none_left
            && grammar.calls_need_tools
            && parts.any(|(at, part)| part.is_call() && !plan.removes(at))
        {
            return Err(refusal(
                "its API wants a tool on offer while the history calls one",
            ));
        }
        fields.retain(|(key, value)| {
            if grammar.tool_choice.contains(&&**key) {
                !none_left && !mentions(&value.to_string(), &removed)
            } else {
                !(none_left && grammar.tool_settings.contains(&&**key))
            }
        });
        Ok(())
    }
}

fn held_elsewhere() -> Error {
    refusal("the provider holds the changed message, and the request only refers to it")
}
