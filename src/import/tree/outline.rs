//! The recorded sections of one turn in a flat list, with inherited fields filled in.

use std::sync::Arc;

use crate::model::{
    Details, Fact, Ids, Lifetime, Message, Name, Part, Prompt, RecordedSection, Role, Section,
    SectionId, SectionKind, Source, Status, Text, Trust,
};

pub struct Node<'a> {
    pub record: &'a RecordedSection,
    pub id: SectionId,
    pub parent: Option<usize>,
    pub role: Role,
    pub status: Status,
    pub kind: Option<&'a SectionKind>,
    source: Option<&'a Name>,
    trust: Option<Trust>,
    lifetime: Option<Lifetime>,
    reason: Option<&'a Name>,
}

/// Parents come before their children.
pub fn outline<'a>(roots: &'a [Arc<RecordedSection>], ids: &mut Ids) -> Vec<Node<'a>> {
    let mut nodes = Vec::new();
    for root in roots {
        add(root, None, ids, &mut nodes);
    }
    nodes
}

fn add<'a>(
    record: &'a RecordedSection,
    parent: Option<usize>,
    ids: &mut Ids,
    nodes: &mut Vec<Node<'a>>,
) {
    let above = parent.map(|index| &nodes[index]);
    let dropped_above = above.is_some_and(|above| above.status == Status::Dropped);
    let inherited_reason = if dropped_above {
        above.and_then(|above| above.reason)
    } else {
        None
    };
    let node = Node {
        record,
        id: ids.unique(&record.id),
        parent,
        role: record
            .role
            .or(above.map(|above| above.role))
            .unwrap_or_default(),
        status: if dropped_above {
            Status::Dropped
        } else {
            record.status.unwrap_or_default()
        },
        kind: record.kind.as_ref().or(above.and_then(|above| above.kind)),
        source: record
            .source
            .as_ref()
            .or(above.and_then(|above| above.source)),
        trust: record.trust.or(above.and_then(|above| above.trust)),
        lifetime: record.lifetime.or(above.and_then(|above| above.lifetime)),
        reason: record.reason.as_ref().or(inherited_reason),
    };
    let index = nodes.len();
    nodes.push(node);
    for child in &record.children {
        add(child, Some(index), ids, nodes);
    }
}

impl Node<'_> {
    pub fn is_leaf(&self) -> bool {
        self.record.children.is_empty()
    }

    /// The text to look for in the request.
    pub fn sent_text(&self) -> Option<&Text> {
        if !self.is_leaf() || self.status == Status::Dropped {
            return None;
        }
        self.record.text.as_ref().filter(|text| !text.is_empty())
    }

    pub fn is_about_tools(&self) -> bool {
        self.kind
            .map_or(self.id.starts_with("tool"), SectionKind::is_about_tools)
    }

    /// Lays the recorded facts over what was inferred from the request.
    pub fn annotate(&self, mut section: Section) -> Section {
        let record = self.record;
        section.id = self.id.clone();
        // A recorder knows what it sent, but not what the provider kept from the model.
        let is_unread = section.status == Status::Unread && self.status.reached_model();
        if !is_unread {
            section.status = self.status;
        }
        section.lifetime = self.lifetime;
        section.kind = self.kind.cloned().unwrap_or(section.kind);
        section.source = self
            .source
            .map_or(section.source, |source| Fact::recorded(&**source));
        section.trust = self.trust.map_or(section.trust, Fact::recorded);
        section.reason = self.reason.cloned().map(Fact::recorded).or(section.reason);
        let extras = [
            &record.priority,
            &record.score,
            &record.version,
            &record.meta,
        ];
        if record.original.is_some()
            || record.template.is_some()
            || extras.iter().any(|extra| !extra.is_null())
        {
            let [priority, score, version, meta] = extras.map(Clone::clone);
            let (original, template) = (record.original.clone(), record.template.clone());
            let details = Details {
                original,
                template,
                priority,
                score,
                version,
                meta,
                ..Details::default()
            };
            section.details = Some(Box::new(details));
        }
        section
    }

    /// A leaf that has no place in the request.
    pub fn unplaced(&self) -> Section {
        let mut section = self.annotate(Section {
            kind: if self.role.instructs() {
                SectionKind::Instructions
            } else {
                SectionKind::Message
            },
            role: self.role,
            source: Fact::inferred(Source::NotRecorded),
            trust: Fact::inferred(self.role.usual_trust()),
            text: self.record.text.clone().unwrap_or_default(),
            ..Section::default()
        });
        if self.sent_text().is_some() {
            section.status = Status::Missing;
        }
        if !section.is_sent() {
            let why = if section.status == Status::Missing {
                "not in the request"
            } else {
                "dropped, no reason recorded"
            };
            section.reason.get_or_insert(Fact::inferred(why));
        }
        section
    }
}

/// The request that a turn with only sections stands for: runs of one role, joined by blank lines.
pub fn implied_prompt(nodes: &[Node]) -> Prompt {
    let sent: Vec<_> = nodes
        .iter()
        .filter_map(|node| Some((node, node.sent_text()?)))
        .collect();
    let is_message = |node: &Node| node.kind == Some(&SectionKind::Message);
    let mut prompt = Prompt::default();
    for run in sent.chunk_by(|(a, _), (b, _)| a.role == b.role && !is_message(b)) {
        let role = run[0].0.role;
        let text = run
            .iter()
            .map(|(_, text)| text.as_str())
            .collect::<Vec<_>>()
            .join("\n\n");
        let message = Arc::new(Message::new(role, vec![Part::text(text)]));
        if role.instructs() && prompt.messages.is_empty() {
            prompt.system.push(message);
        } else {
            prompt.messages.push(message);
        }
    }
    prompt
}
