//! Whether two requests are the same, clocks and fresh ids aside.

use std::sync::Arc;

use serde_json::Value;

use super::outline::{Item, Outline};
use super::ticks::Moments;
use super::written::Written;
use crate::model::{Text, parse_json};

/// These tie a result to its call. The model makes nothing of their values.
const LINKS: [&str; 5] = ["id", "call_id", "tool_call_id", "tool_use_id", "toolUseId"];

#[derive(Debug, Default)]
pub struct Sameness {
    /// The first field that really differs, such as `messages` or `temperature`.
    pub mismatch: Option<String>,
    /// Each id of the recorded request that the new one has made anew, with the new one.
    pub fresh_ids: Vec<(String, String)>,
    /// Whether any clock or id was set aside.
    pub has_ticks: bool,
}

struct Comparison<'a> {
    moments: Moments,
    written: &'a Written,
    sameness: Sameness,
}

impl Sameness {
    pub(super) fn of(
        old: &Outline,
        new: &Outline,
        moments: Moments,
        written: &Written,
    ) -> Sameness {
        let mut comparison = Comparison {
            moments,
            written,
            sameness: Sameness::default(),
        };
        if old.whole != new.whole {
            comparison.requests(old, new);
        }
        comparison.sameness
    }
}

impl Comparison<'_> {
    /// It goes on past a mismatch, to learn every fresh id.
    fn requests(&mut self, old: &Outline, new: &Outline) {
        let is_same = self.items(&old.instructions, &new.instructions);
        self.note(is_same, "system");
        let mut tools = old.tools.iter().zip(&new.tools);
        let is_same = tools.all(|(old, new)| self.json(old, new, false));
        self.note(is_same && old.tools.len() == new.tools.len(), "tools");
        let is_same = self.items(&old.history, &new.history);
        self.note(is_same, "messages");
        for (name, _) in old.settings.iter().chain(&new.settings) {
            let values = [old, new].map(|call| call.settings.iter().find(|(own, _)| own == name));
            let is_same = match values {
                [Some((_, old)), Some((_, new))] if name == "model" => old == new,
                [Some((_, old)), Some((_, new))] => self.json(old, new, false),
                _ => false,
            };
            self.note(is_same, name);
        }
    }

    fn note(&mut self, is_same: bool, field: &str) {
        if !is_same && self.sameness.mismatch.is_none() {
            self.sameness.mismatch = Some(field.to_owned());
        }
    }

    fn items(&mut self, old: &[Arc<Item>], new: &[Arc<Item>]) -> bool {
        let mut is_same = old.len() == new.len();
        for (old, new) in old.iter().zip(new) {
            let is_twin = old.is_interchangeable && old.said == new.said;
            is_same &= is_twin || self.json(&old.raw, &new.raw, new.is_result);
        }
        is_same
    }

    fn json(&mut self, old: &Text, new: &Text, is_result: bool) -> bool {
        if old == new {
            return true;
        }
        let [old, new] = [old, new].map(|json| parse_json::<Value>(&json.peek()));
        matches!((old, new), (Ok(old), Ok(new)) if self.values("", &old, &new, is_result))
    }

    fn values(&mut self, key: &str, old: &Value, new: &Value, is_result: bool) -> bool {
        match (old, new) {
            // A model fills in a schema's properties in their order.
            (Value::Object(old), Value::Object(new))
                if key == "properties" && !old.keys().eq(new.keys()) =>
            {
                false
            }
            (Value::Object(old), Value::Object(new)) => {
                let mut is_same = old.len() == new.len();
                for (key, old) in old {
                    let new = new.get(key);
                    is_same &= new.is_some_and(|new| self.values(key, old, new, is_result));
                }
                is_same
            }
            (Value::Array(old), Value::Array(new)) => {
                let mut is_same = old.len() == new.len();
                for (old, new) in old.iter().zip(new) {
                    is_same &= self.values(key, old, new, is_result);
                }
                is_same
            }
            _ if old == new => true,
            (Value::String(old), Value::String(new)) => {
                self.texts(old, new, is_result) || LINKS.contains(&key)
            }
            (Value::Number(old), Value::Number(new)) => {
                self.texts(&old.to_string(), &new.to_string(), is_result)
            }
            _ => false,
        }
    }

    fn texts(&mut self, old: &str, new: &str, is_result: bool) -> bool {
        let ticks = self.moments.compare(old, new, is_result);
        let is_edit = |[old, new]: &[String; 2]| {
            // A mere time of day may stand in any table by chance.
            let is_telling = new.len() > "00:00:00".len() || !self.written.has(old);
            self.written.has(new) && is_telling
        };
        if ticks.unproven.iter().any(is_edit) {
            return false;
        }
        self.sameness.has_ticks |= ticks.is_all;
        self.sameness.fresh_ids.extend(ticks.fresh_ids);
        ticks.is_all
    }
}
