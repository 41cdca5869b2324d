//! JSON in which every value knows its [`Position`], so that a part can say where it was read.

use std::ops::{Deref, Index, Range};

use serde_json::Value;

use crate::model::Position;

/// The values of one JSON document in the order in which they are written.
pub struct Outline<'a>(Vec<Entry<'a>>);

struct Entry<'a> {
    value: &'a Value,
    /// `None` for the root and for an item of an array.
    key: Option<&'a str>,
    parent: Option<usize>,
    /// The index after the last value inside this one.
    end: usize,
}

impl<'a> Outline<'a> {
    pub fn of(value: &'a Value) -> Outline<'a> {
        let mut outline = Outline(Vec::with_capacity(32));
        outline.add(value, None, None);
        outline
    }

    fn add(&mut self, value: &'a Value, key: Option<&'a str>, parent: Option<usize>) {
        let index = self.0.len();
        self.0.push(Entry {
            value,
            key,
            parent,
            end: index,
        });
        match value {
            Value::Array(items) => {
                for item in items {
                    self.add(item, None, Some(index));
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.add(field, Some(key), Some(index));
                }
            }
            _ => {}
        }
        self.0[index].end = self.0.len();
    }

    pub fn root(&self) -> Node<'_> {
        self.at(Position::at(0))
    }

    pub fn at(&self, position: Position) -> Node<'_> {
        Node {
            entries: &self.0,
            index: position.index().unwrap_or(ABSENT),
        }
    }
}

const ABSENT: usize = usize::MAX;

/// One value of an [`Outline`]. A field that is not there is a node too, and reads as `null`.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    entries: &'a [Entry<'a>],
    index: usize,
}

impl<'a> Node<'a> {
    fn entry(self) -> Option<&'a Entry<'a>> {
        self.entries.get(self.index)
    }

    fn moved_to(self, index: usize) -> Node<'a> {
        Node { index, ..self }
    }

    pub fn value(self) -> &'a Value {
        self.entry().map_or(&Value::Null, |entry| entry.value)
    }

    /// Whether the JSON has this value, even if it is `null`.
    pub fn exists(self) -> bool {
        self.entry().is_some()
    }

    pub fn position(self) -> Position {
        if self.exists() {
            Position::at(self.index)
        } else {
            Position::NOWHERE
        }
    }

    /// The positions of this value and of all inside it.
    pub fn extent(self) -> Range<Position> {
        let end = self.entry().map(|entry| Position::at(entry.end));
        self.position()..end.unwrap_or(Position::NOWHERE)
    }

    /// Its name in the object that holds it.
    pub fn key(self) -> Option<&'a str> {
        self.entry()?.key
    }

    pub fn parent(self) -> Option<Node<'a>> {
        Some(self.moved_to(self.entry()?.parent?))
    }

    /// The next field or item of the same parent.
    pub fn next_sibling(self) -> Option<Node<'a>> {
        let entry = self.entry()?;
        let next = self.moved_to(entry.end);
        (next.entry()?.parent == entry.parent).then_some(next)
    }

    /// The fields of an object, or the items of an array.
    pub fn children(self) -> impl Iterator<Item = Node<'a>> {
        let end = self.entry().map_or(0, |entry| entry.end);
        let mut next = self.index.saturating_add(1);
        std::iter::from_fn(move || {
            let child = (next < end).then(|| self.moved_to(next))?;
            next = self.entries[next].end;
            Some(child)
        })
    }

    /// The items of an array. Anything else has none.
    pub fn items(self) -> impl Iterator<Item = Node<'a>> {
        self.children().filter(|child| child.key().is_none())
    }

    /// The items of an array, or else the value itself.
    pub fn one_or_many(self) -> Vec<Node<'a>> {
        if self.is_array() {
            self.items().collect()
        } else {
            vec![self]
        }
    }

    pub fn field(self, key: &str) -> Node<'a> {
        self.field_where(|own| own == key)
    }

    pub fn field_where(self, is_wanted: impl Fn(&str) -> bool) -> Node<'a> {
        let found = self
            .children()
            .find(|child| child.key().is_some_and(&is_wanted));
        found.unwrap_or(self.moved_to(ABSENT))
    }

    /// The first of these fields that is not `null`.
    pub fn first_of(self, keys: &[&str]) -> Node<'a> {
        let mut fields = keys.iter().map(|key| self.field(key));
        let found = fields.find(|field| !field.is_null());
        found.unwrap_or(self.moved_to(ABSENT))
    }

    /// This value if the JSON has it, or else `other`.
    pub fn or(self, other: Node<'a>) -> Node<'a> {
        if self.exists() { self } else { other }
    }

    /// As [`Value::as_str`], for as long as the document lives.
    pub fn string(self) -> Option<&'a str> {
        self.value().as_str()
    }

    /// The value that a JSON pointer, such as `/properties/city`, names.
    pub fn pointed_at(self, pointer: &str) -> Option<Node<'a>> {
        let wanted = self.value().pointer(pointer)?;
        let mut inside = (self.index..self.entry()?.end).map(|index| self.moved_to(index));
        inside.find(|node| std::ptr::eq(node.value(), wanted))
    }
}

impl Deref for Node<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value()
    }
}

/// An object has few fields, so looking through them is quicker than hashing the key.
impl Index<&str> for Node<'_> {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        self.field(key).value()
    }
}
