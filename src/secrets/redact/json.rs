//! Redacting JSON so that it keeps its structure.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::Redactor;
use crate::secrets::fields::Field;

impl Redactor {
    /// As [`Redactor::text`], for every string and key. Returns whether anything changed.
    pub fn json(&self, value: &mut Value) -> bool {
        self.json_under("", value)
    }

    /// As [`Redactor::json`], for the value of the field `name`.
    pub fn json_under(&self, name: &str, value: &mut Value) -> bool {
        let Some(clean) = self.clean_value(Field::named(name), value) else {
            return false;
        };
        *value = clean;
        true
    }

    /// `None` if there is nothing to take out.
    pub(super) fn clean_value(&self, field: Field, value: &Value) -> Option<Value> {
        match value {
            Value::String(text) => self.changed(field, text).map(Value::String),
            Value::Number(number) if !field.is_bookkeeping() => {
                let field = Field {
                    is_structure: true,
                    ..field
                };
                self.changed(field, &number.to_string()).map(Value::String)
            }
            Value::Array(items) => self.clean_array(field, items).map(Value::Array),
            Value::Object(object) => self.clean_object(field, object).map(Value::Object),
            _ => None,
        }
    }

    fn clean_array(&self, field: Field, items: &[Value]) -> Option<Vec<Value>> {
        let mut copy = None;
        for (index, item) in items.iter().enumerate() {
            if let Some(clean) = self.clean_value(field, item) {
                copy.get_or_insert_with(|| items.to_vec())[index] = clean;
            }
        }
        copy
    }

    fn clean_object(
        &self,
        field: Field,
        object: &Map<String, Value>,
    ) -> Option<Map<String, Value>> {
        let mut copy = None;
        for (index, (key, value)) in object.iter().enumerate() {
            if let Some(clean) = self.clean_value(field.child(object, key), value) {
                copy.get_or_insert_with(|| object.clone())[key] = clean;
            }
            if let Some(clean) = self.clean_key(key) {
                rename(
                    copy.get_or_insert_with(|| object.clone()),
                    index,
                    key,
                    &clean,
                );
            }
        }
        copy
    }

    /// A JSON key is redacted only if it is itself a credential, not if it merely contains a learnt
    /// one.
    fn clean_key(&self, key: &str) -> Option<String> {
        let field = Field {
            label: "",
            is_structure: !self.known.contains(key),
        };
        self.changed(field, key)
    }

    fn changed(&self, field: Field, text: &str) -> Option<String> {
        match self.clean_text(field, text) {
            Cow::Owned(clean) => Some(clean),
            Cow::Borrowed(_) => None,
        }
    }
}

/// Gives the field at `index` a new name. Two fields never become one.
fn rename(object: &mut Map<String, Value>, index: usize, old: &str, new: &str) {
    let name = if object.contains_key(new) {
        format!("{new} {}", index + 1)
    } else {
        new.to_owned()
    };
    if let Some(value) = object.shift_remove(old) {
        object.shift_insert(index, name, value);
    }
}
