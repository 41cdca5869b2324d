//! Sections from a request's own structure. Every fact made here is marked as inferred.

use std::sync::Arc;

use super::split::{Piece, is_plain, split};
use crate::model::{
    Area, Details, Extra, Fact, Form, Ids, Message, Name, Part, Role, Section, SectionId,
    SectionKind, Sequence, Source, Status, Text, Trust, calls,
};

pub fn system(messages: &[Arc<Message>]) -> Arc<Section> {
    let mut ids = Ids::default();
    let mut children = Vec::new();
    let count: usize = messages
        .iter()
        .map(|message| message.blocks().count())
        .sum();
    let blocks = messages
        .iter()
        .flat_map(|message| message.blocks().map(move |block| (message, block)));
    let parts = blocks
        .enumerate()
        .flat_map(|(index, (message, block))| block.iter().map(move |part| (index, message, part)));
    for (index, message, part) in parts {
        let mut whole = leaf(message, part, None);
        if count > 1 && part.injected.is_none() {
            whole.source = Fact::inferred(Source::Block {
                role: message.role,
                number: index as u32 + 1,
            });
        }
        children.extend(pieces(
            whole,
            Area::System.as_str(),
            &label(part, None),
            &mut ids,
        ));
    }
    for message in messages {
        children.extend(extras(message, Area::System.as_str(), &mut ids));
    }
    Arc::new(Section::of_area(Area::System, children))
}

pub fn tools(definitions: &Message) -> Arc<Section> {
    let mut ids = Ids::default();
    let children = definitions.parts.iter().map(|part| {
        let tool = leaf(definitions, part, None);
        let id = ids.unique(&format!(
            "{}/{}",
            Area::Tools.as_str(),
            tool.tool_name()
                .map_or_else(|| label(part, None), str::to_owned)
        ));
        Arc::new(Section { id, ..tool })
    });
    let mut children: Vec<_> = children.collect();
    children.extend(extras(definitions, Area::Tools.as_str(), &mut ids));
    Arc::new(Section::of_area(Area::Tools, children))
}

pub fn schema(message: &Message, id: SectionId) -> Arc<Section> {
    Arc::new(Section {
        id,
        area: Some(Area::Schema),
        kind: SectionKind::Schema,
        source: Fact::inferred(Source::Request),
        ..leaf(message, &message.parts[0], None)
    })
}

/// The top-level fields of a request that its API does not have.
pub fn unknown_fields(fields: &[Extra]) -> Arc<Section> {
    const ID: &str = "fields";
    let mut ids = Ids::default();
    let rows = fields
        .iter()
        .map(|field| Arc::new(extra(field, ID, &mut ids)));
    Arc::new(Section {
        status: Status::Setting,
        ..Section::group(
            ID,
            SectionKind::Field,
            Source::Request,
            rows.collect::<Sequence<_>>(),
        )
    })
}

fn extras(message: &Message, parent: &str, ids: &mut Ids) -> Vec<Arc<Section>> {
    let row = |field: &Extra| {
        Arc::new(Section {
            role: message.role,
            raw: Some(message.raw.clone()),
            ..extra(field, parent, ids)
        })
    };
    message.extras.iter().map(row).collect()
}

fn extra(field: &Extra, parent: &str, ids: &mut Ids) -> Section {
    Section {
        id: ids.unique(&format!("{parent}/{}", field.name)),
        kind: SectionKind::Field,
        source: Fact::inferred(Source::Request),
        reason: Some(Fact::inferred("a field that promptscope does not know")),
        status: Status::Setting,
        text: field.text.clone(),
        ..Section::default()
    }
}

/// A message as a section: a leaf, or a group if it has several parts or splits. `calls` has for each
/// part the call that it answers.
pub fn message(message: &Message, calls: &[Option<&Arc<Part>>], number: u32) -> Arc<Section> {
    let parts = message.parts.iter().zip(calls);
    let leaves: Vec<Section> = parts
        .map(|(part, call)| leaf(message, part, *call))
        .collect();
    let title = match &leaves[..] {
        [only] if only.is_tool_result() => only.tool_name().unwrap_or("tool").to_owned(),
        [only] if only.is_tool_call() => {
            format!("call {}", only.tool_name().unwrap_or_default())
        }
        [_, ..] if leaves.iter().all(Section::is_tool_result) => Role::Tool.to_string(),
        _ => message.role.to_string(),
    };
    Arc::new(of_parts(
        &format!("{}/{number}/{title}", Area::Messages.as_str()),
        message,
        leaves,
    ))
}

/// A reply with several choices, each a row of its own. The first has the response's unknown fields.
pub fn choices(choices: &[(Message, Option<Name>)]) -> Arc<Section> {
    let rows = (1..).zip(choices).map(|(number, (message, stop))| {
        reply(
            &format!("{}/choice {number}", SectionId::REPLY),
            message,
            stop.clone(),
        )
    });
    let source = Source::Speaker {
        role: Role::Assistant,
        name: None,
    };
    Arc::new(Section {
        reason: Some(Fact::inferred(format!("{} choices", choices.len()))),
        raw: choices.first().map(|(message, _)| message.raw.clone()),
        ..Section::group(
            SectionId::REPLY,
            SectionKind::Message,
            source,
            rows.collect::<Sequence<_>>(),
        )
    })
}

pub fn reply(id: &str, message: &Message, stop: Option<Name>) -> Arc<Section> {
    let reason = Some(stop.map_or_else(
        || Fact::inferred("the model's answer"),
        |stop| Fact::recorded(format!("stop: {stop}")),
    ));
    // A tool that the provider runs has its call and its result in the reply.
    let has_result = message.parts.iter().any(|part| part.is_result());
    let messages = Sequence::from_iter(has_result.then(|| Arc::new(message.clone())));
    let leaves = message.parts.iter().enumerate().map(|(nth, part)| {
        let call = has_result.then(|| calls::answered(&messages, 0, nth));
        leaf(message, part, call.flatten())
    });
    let leaves = leaves.map(|leaf| Section {
        reason: leaf.reason.clone().or(reason.clone()),
        ..leaf
    });
    Arc::new(Section {
        reason: reason.clone(),
        ..of_parts(id, message, leaves.collect())
    })
}

fn of_parts(id: &str, message: &Message, mut leaves: Vec<Section>) -> Section {
    if let [only] = &leaves[..]
        && message.extras.is_empty()
        && is_one_text(only)
    {
        return Section {
            id: id.into(),
            ..leaves.remove(0)
        };
    }
    let mut ids = Ids::default();
    let mut children: Vec<_> = leaves
        .into_iter()
        .flat_map(|leaf| {
            let label = leaf
                .part
                .as_ref()
                .map(|part| label(part, leaf.tool_name()))
                .unwrap_or_default();
            pieces(leaf, id, &label, &mut ids)
        })
        .collect();
    if children.is_empty() && !message.extras.is_empty() {
        let empty = leaf(message, &Arc::default(), None);
        children.extend(pieces(empty, id, "text", &mut ids));
    }
    children.extend(extras(message, id, &mut ids));
    let says_no_more = |only: &Section| {
        let name = &only.id[id.len() + 1..];
        name == "text" || id.ends_with(&format!("/{name}"))
    };
    match &children[..] {
        [] => Section {
            id: id.into(),
            part: None,
            ..leaf(message, &Arc::default(), None)
        },
        [only] if says_no_more(only) => Section {
            id: id.into(),
            ..Arc::unwrap_or_clone(children.remove(0))
        },
        [first, ..] => {
            let source = if first.role == Role::Tool {
                Source::Tools
            } else {
                speaker(message)
            };
            let unread = children.iter().find(|child| child.status == Status::Unread);
            let mut group = Section::group(id, SectionKind::Message, source, children.clone());
            group.raw = Some(message.raw.clone());
            if let Some(unread) = unread
                && !children.iter().any(|child| child.is_sent())
            {
                group.status = Status::Unread;
                group.reason = unread.reason.clone();
            }
            group
        }
    }
}

/// Whether the leaf is a text with no name and no pieces, as most messages are.
fn is_one_text(leaf: &Section) -> bool {
    let is_unnamed = |part: &Arc<Part>| label(part, leaf.tool_name()) == "text";
    leaf.part.as_ref().is_some_and(is_unnamed) && (!may_split(leaf) || is_plain(&leaf.text.peek()))
}

/// A model's or a tool's text stays one row, even if it has headings.
fn may_split(leaf: &Section) -> bool {
    let is_prose = leaf
        .part
        .as_ref()
        .is_none_or(|part| matches!(part.form, Form::Text));
    is_prose && !matches!(leaf.role, Role::Assistant | Role::Tool) && !leaf.text.is_empty()
}

/// A whole part as one leaf, still without an id. `call` is the one that it answers.
pub fn leaf(message: &Message, part: &Arc<Part>, call: Option<&Arc<Part>>) -> Section {
    let role = if part.is_tool_output() {
        Role::Tool
    } else {
        message.role
    };
    let mut section = Section {
        kind: if role.instructs() {
            SectionKind::Instructions
        } else {
            SectionKind::Message
        },
        role,
        source: Fact::inferred(speaker(message)),
        trust: Fact::inferred(role.usual_trust()),
        text: part.text.clone(),
        part: Some(part.clone()),
        answers: call.cloned(),
        cache_marker: part.cache_marker,
        raw: Some(message.raw.clone()),
        ..Section::default()
    };
    if let Some(tool) = part.definition() {
        section.kind = SectionKind::Tools;
        section.source = Fact::inferred(Source::ToolList);
        section.raw = Some(part.text.clone());
        if tool.is_deferred() {
            section.reason = Some(Fact::inferred("deferred, and loaded in this conversation"));
        }
    } else if let Some(injected) = &part.injected {
        section.source = Fact::inferred(injected.source.clone());
        section.trust = Fact::inferred(injected.trust);
        if let Some(retrieval) = &injected.retrieval {
            section.source = Fact::recorded(injected.source.clone());
            section.reason = Some(Fact::matched(retrieval.reason()));
            section.details = Some(
                Details {
                    score: retrieval.score.clone(),
                    ..Details::default()
                }
                .into(),
            );
        }
    } else if part.is_result()
        && let Some(call) = &part.call
    {
        section.source = Fact::inferred(Source::Tool(section.tool().cloned()));
        let tool = section.tool_name().unwrap_or("an unknown tool");
        section.reason = Some(Fact::inferred(format!(
            "{} call to {tool}",
            if call.failed { "failed" } else { "answers" }
        )));
    } else if part.retrieved {
        section.source = Fact::inferred(Source::Tool(None));
    } else if role != Role::Tool
        && (message.has_unknown_role || matches!(part.form, Form::Unknown(_)))
    {
        section.trust = Fact::inferred(Trust::Unknown);
    }
    if let Some(why) = part.unread {
        section.status = Status::Unread;
        section.reason = Some(Fact::inferred(why.reason()));
    }
    section
}

/// `whole` split at its headings and tags, with ids under `parent`. Unnamed pieces take `label`.
pub fn pieces(whole: Section, parent: &str, label: &str, ids: &mut Ids) -> Vec<Arc<Section>> {
    if !may_split(&whole) {
        return vec![Arc::new(Section {
            id: ids.unique(&format!("{parent}/{label}")),
            ..whole
        })];
    }
    let text = whole.text.peek();
    let mut pieces = split(&text);
    if whole
        .part
        .as_ref()
        .is_some_and(|part| part.injected.is_some())
    {
        // Injected text is one row, under the name of its origin.
        let children = if pieces.len() == 1 {
            pieces.remove(0).children
        } else {
            pieces
        };
        pieces = vec![Piece {
            name: None,
            range: 0..whole.text.len(),
            children,
        }];
    }
    from_pieces(&whole, pieces, parent, label, ids)
}

fn from_pieces(
    whole: &Section,
    pieces: Vec<Piece>,
    parent: &str,
    label: &str,
    ids: &mut Ids,
) -> Vec<Arc<Section>> {
    let section = |piece: Piece| {
        let id = ids.unique(&[parent, piece.name.as_deref().unwrap_or(label)].join("/"));
        let children = from_pieces(whole, piece.children, &id, "text", ids);
        if children.is_empty() {
            let cache_marker = whole.cache_marker && piece.range.end == whole.text.len();
            return Arc::new(Section {
                id,
                text: whole.text.slice(piece.range),
                cache_marker,
                ..whole.clone()
            });
        }
        Arc::new(Section {
            id,
            children: children.into(),
            text: Text::default(),
            part: None,
            cache_marker: false,
            ..whole.clone()
        })
    };
    pieces.into_iter().map(section).collect()
}

pub fn label(part: &Part, tool: Option<&str>) -> String {
    match (&part.form, &part.injected) {
        (_, Some(injected)) => injected.label.to_string(),
        (Form::ToolCall, _) => format!("call {}", tool.unwrap_or_default()),
        _ if part.is_result() => tool.unwrap_or("tool").to_owned(),
        (Form::Thinking, _) => "thinking".to_owned(),
        (Form::Media(media), _) => media.kind.to_string(),
        (Form::Unknown(kind), _) => kind.to_string(),
        (Form::Text | Form::Definition(_), _) => "text".to_owned(),
    }
}

fn speaker(message: &Message) -> Source {
    Source::Speaker {
        role: message.role,
        name: message.name.clone(),
    }
}
