//! How a redactor learns the credentials of a text, of JSON, and of a whole run.

use serde_json::Value;

use super::{Redactor, under_label, wherever};
use crate::model::{Form, Json, Message, Text, Trace, Turn, hash_of, parse_json};
use crate::parallel::in_stretches;
use crate::secrets::credentials::{as_written, credentials, private_key};
use crate::secrets::fields::Field;
use crate::text::escapes::{base64_text, decoded};

impl Redactor {
    /// The redactor for a run: one turn may say that a word is a password, and another repeat it.
    pub fn of(trace: &Trace) -> Redactor {
        let mut redactor = Redactor::default();
        redactor.learn_run(trace);
        redactor
    }

    pub fn learn_run(&mut self, trace: &Trace) {
        const FEWEST_FOR_A_THREAD: usize = 256;
        // Each thread holds megabytes for the patterns.
        const MOST_THREADS: usize = 4;
        let turns: Vec<&Turn> = trace.turns.iter().map(|turn| &**turn).collect();
        let fewest = turns.len().div_ceil(MOST_THREADS).max(FEWEST_FOR_A_THREAD);
        let learnt = in_stretches(&turns, fewest, |turns| {
            let mut redactor = Redactor::default();
            for turn in turns {
                redactor.learn_turn(trace, turn);
            }
            redactor.known
        });
        for known in learnt {
            self.known.add_all(known);
        }
    }

    /// Reads what is new in a turn. What it shares with its predecessor is read with that.
    pub fn learn_turn(&mut self, trace: &Trace, turn: &Turn) {
        let prompt = &turn.prompt;
        let shared = trace
            .predecessor(turn)
            .map_or(0, |before| prompt.shared_messages(&before.prompt));
        let history = prompt.messages.iter().skip(shared);
        for message in prompt.system.iter().chain(&prompt.tools).chain(history) {
            self.learn_message(message);
        }
        for (name, setting) in prompt.settings.iter() {
            self.learn_pieces(name, setting);
        }
        if let Some(sections) = &turn.recorded {
            self.learn_pieces("", sections);
        }
        for (name, value) in &turn.exchange.metadata {
            self.learn_piece(name, value);
        }
        for leaf in turn.reply.iter().flat_map(|reply| reply.section.leaves()) {
            // A reply comes again as history, and is then known.
            if may_be_json(&leaf.text) {
                self.learn_piece("", &leaf.text);
            } else if self.read.is_new(leaf.text.fingerprint()) {
                self.learn(&leaf.text);
            }
        }
        if let Some(error) = &turn.error {
            self.learn(error);
        }
    }

    /// Remembers the credentials in `text`.
    pub fn learn(&mut self, text: &str) {
        self.learn_text(Field::default(), text);
    }

    /// Remembers the credentials in `value`.
    pub fn learn_json(&mut self, value: &Value) {
        self.learn_under("", value);
    }

    fn learn_message(&mut self, message: &Message) {
        for block in message.blocks() {
            match block {
                [part] if matches!(part.form, Form::Text) && !part.is_result() => {
                    self.learn_paragraphs(&part.text);
                }
                [part] => self.learn_piece("", &part.text),
                _ => {
                    let whole: String = block.iter().map(|part| part.text.peek()).collect();
                    self.learn_paragraphs(&whole.into());
                }
            }
        }
        for extra in &message.extras {
            self.learn_piece("", &extra.text);
        }
    }

    /// Prompts that differ in one line are many, so only new paragraphs are read, each after the one
    /// before it. A text that is all new is read whole.
    pub fn learn_paragraphs(&mut self, text: &Text) {
        if !self.read.is_new(text.fingerprint()) {
            return;
        }
        let text = text.peek();
        if memchr::memchr(b'\n', text.as_bytes()).is_none() {
            return self.learn(&text);
        }
        let breaks = memchr::memmem::find_iter(text.as_bytes(), "\n\n");
        let mut previous = 0..0;
        let mut unread = None;
        for end in breaks.chain([text.len()]) {
            if self.read.is_new(hash_of(&text[previous.start..end])) {
                unread.get_or_insert(previous.start);
            } else if let Some(start) = unread.take() {
                self.learn(&text[start..previous.end]);
            }
            previous = previous.end..end;
        }
        if let Some(start) = unread {
            self.learn(&text[start..]);
        }
    }

    fn learn_pieces(&mut self, name: &str, json: &Json) {
        match json {
            Json::Raw(piece) => self.learn_piece(name, piece),
            Json::List(items) => items.iter().for_each(|item| self.learn_piece("", item)),
            Json::Object(fields) => {
                for (name, json) in fields {
                    self.learn_pieces(name, json);
                }
            }
        }
    }

    /// For the value of the field `name`, which may be JSON.
    fn learn_piece(&mut self, name: &str, piece: &Text) {
        if self.read.is_new(hash_of((name, piece.fingerprint()))) {
            let text = piece.peek();
            match may_be_json(&text).then(|| parse_json(&text)) {
                Some(Ok(value)) => self.learn_under(name, &value),
                _ => self.learn_text(Field::named(name), &text),
            }
        }
    }

    fn learn_under(&mut self, name: &str, value: &Value) {
        self.learn_value(Field::named(name), value);
        // A tool may return a file as a list of lines, and then no one string holds a whole key.
        if !value.is_string() {
            self.learn_key_lines(&value.to_string());
        }
    }

    fn learn_value(&mut self, field: Field, value: &Value) {
        match value {
            Value::String(text) => self.learn_text(field, text),
            Value::Array(items) => items.iter().for_each(|item| self.learn_value(field, item)),
            Value::Object(object) => {
                for (key, value) in object {
                    self.learn_value(field.child(object, key), value);
                }
            }
            _ => {}
        }
    }

    fn learn_text(&mut self, field: Field, text: &str) {
        if let Some(data) = field.file_in(text) {
            return self.learn(&base64_text(data).unwrap_or_default());
        }
        let text = under_label(field.label, text);
        if credentials(&text).is_empty() {
            return;
        }
        // Each is learnt as it reads at the level of decoding where it shows.
        wherever(&text, |text| {
            for found in as_written(text) {
                self.known.add(&text[found.range.clone()]);
                self.learn_key_lines(&text[found.range]);
            }
            Vec::new()
        });
    }

    /// Another tool may show some lines of a private key without its markers.
    fn learn_key_lines(&mut self, text: &str) {
        if text.contains(private_key::SIGN) {
            for line in private_key::lines(&decoded(text)) {
                self.known.add(line);
            }
        }
    }
}

fn may_be_json(text: &str) -> bool {
    text.starts_with(['{', '[', '"'])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::import::load_lines;
    use crate::tokens::Models;

    #[test]
    fn a_password_is_learnt_from_every_stretch_of_a_long_run() {
        let line = |turn: usize| {
            let said = match turn % 199 {
                0 => format!("password: madeup{turn}x"),
                _ => format!("Hello {turn}"),
            };
            json!({"model": "m", "messages": [{"role": "user", "content": said}]}).to_string()
                + "\n"
        };
        let log: String = (0..600).map(line).collect();
        let trace = load_lines("log", &log, &Models::builtin()).unwrap();
        assert_eq!(
            Redactor::of(&trace).text("madeup0x madeup199x madeup398x madeup597x madeup1x"),
            "[redacted] [redacted] [redacted] [redacted] madeup1x"
        );
    }
}
