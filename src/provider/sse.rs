//! The text of server-sent events, read into one JSON value for each.

use serde_json::{Value, json};

use crate::model::parse_json;

/// `None` if the text holds no event.
pub fn events(text: &str) -> Option<Value> {
    let mut reader = Reader::default();
    for line in text.lines() {
        reader.line(line);
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    events: Vec<Value>,
    /// The open event is named `error`.
    is_error: bool,
    /// The open event's data, if it takes several lines or is not JSON.
    data: String,
    /// The data of events that could not be read, such as one that was cut in half.
    unreadable: String,
    /// The lines outside any event.
    outside: String,
}

impl Reader {
    fn line(&mut self, line: &str) {
        if let Some(data) = line.strip_prefix("data:") {
            self.add_data(data.strip_prefix(' ').unwrap_or(data));
        } else if let Some(name) = line.strip_prefix("event:") {
            self.end_event();
            self.is_error = name.trim() == "error";
        } else if line.is_empty() {
            self.end_event();
        } else if !["id:", "retry:", ":"]
            .iter()
            .any(|start| line.starts_with(start))
        {
            self.outside.push_str(line);
            self.outside.push('\n');
        }
    }

    fn add_data(&mut self, data: &str) {
        // Loggers drop the empty lines between events, so a whole object is an event by itself.
        if data.starts_with('{')
            && let Ok(event) = parse_json(data)
        {
            if !self.data.is_empty() {
                self.end_event();
            }
            self.push(event);
        } else if data.trim() != "[DONE]" {
            self.data.push_str(data);
            self.data.push('\n');
        }
    }

    fn end_event(&mut self) {
        let data = std::mem::take(&mut self.data);
        if !data.trim().is_empty() {
            match parse_json(&data) {
                Ok(event) => self.push(event),
                Err(_) if self.is_error => self.push(data.trim().into()),
                Err(_) => self.unreadable.push_str(&data),
            }
        }
        self.is_error = false;
    }

    fn push(&mut self, event: Value) {
        // Gateways say that it is an error only in the event's name.
        if std::mem::take(&mut self.is_error) && event["error"].is_null() {
            self.events.push(json!({"type": "error", "error": event}));
        } else {
            self.events.push(event);
        }
    }

    fn finish(mut self) -> Option<Value> {
        self.end_event();
        if self.events.is_empty() {
            return None;
        }
        // Gemini reports a failure in mid-stream as plain JSON, outside any event.
        match parse_json::<Value>(&self.outside) {
            Ok(event) if event.is_object() => self.events.push(event),
            _ => self.unreadable.push_str(&self.outside),
        }
        if !self.unreadable.trim().is_empty() {
            self.events
                .push(json!({"unreadable": self.unreadable.trim()}));
        }
        Some(self.events.into())
    }
}
