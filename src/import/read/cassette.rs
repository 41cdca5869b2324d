//! A VCR cassette's YAML as JSON records, one for each interaction.

use std::sync::LazyLock;

use regex::bytes::Regex;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};
use yaml_rust2::Yaml;
use yaml_rust2::parser::{Event, Parser, Tag};
use yaml_rust2::scanner::TScalarStyle;

use crate::limits;

/// The most that aliases may add to a cassette.
const ALIASED_BYTES: usize = limits::FREELY_DECOMPRESSED_BYTES as usize;
/// About what a value takes in memory, apart from its text.
const VALUE_BYTES: usize = 100;

pub fn is_cassette(start: &[u8]) -> bool {
    static OPENING: LazyLock<Regex> = LazyLock::new(|| {
        let preamble = r"(?:(?:---|[#%].*|version: *\d+)?[ \r]*\n)*";
        let list = r"(?:interactions|http_interactions|requests):\s*(?:- |\[\])";
        Regex::new(&format!(r"(?-u)\A{preamble}{list}")).expect("the pattern is valid")
    });
    OPENING.is_match(start)
}

/// A line's number, and what starts there or is wrong there.
pub type At<T> = (usize, T);

/// Each interaction as a cassette of its own.
pub fn interactions(yaml: &[u8]) -> Result<Vec<At<Value>>, At<String>> {
    let yaml = str::from_utf8(yaml)
        .map_err(|_| (1, "not UTF-8 text; save the file as UTF-8".to_owned()))?;
    let mut reader = Reader {
        parser: Parser::new_from_str(yaml),
        line: 1,
        anchors: FxHashMap::default(),
        bytes: 0,
        aliased: 0,
        item_lines: Vec::new(),
    };
    let mut cassette = reader
        .document()
        .map_err(|cause| (reader.line, format!("not valid YAML: {cause}")))?;
    let mut list = |key: &str| match cassette.get_mut(key).map(Value::take) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    };
    let mut interactions = list("interactions");
    interactions.extend(list("http_interactions"));
    // LangChain's serializer keeps the two halves in lists of their own.
    let mut responses = list("responses").into_iter();
    for request in list("requests") {
        interactions.push(json!({"request": request, "response": responses.next()}));
    }
    let records = interactions
        .into_iter()
        .map(|one| json!({"interactions": [one]}));
    Ok(reader.item_lines.into_iter().zip(records).collect())
}

/// yaml-rust2's own loader drops the `!!binary` tag, and has no bound on aliases.
struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    line: usize,
    /// Each anchored value, with its size.
    anchors: FxHashMap<usize, (Value, usize)>,
    /// The size of the values read so far, and the part of it that was copied for anchors and aliases.
    bytes: usize,
    aliased: usize,
    /// Where the items of the top-level lists start.
    item_lines: Vec<usize>,
}

impl Reader<'_> {
    fn next(&mut self) -> Result<Event, String> {
        match self.parser.next_token() {
            Ok((event, marker)) => {
                self.line = marker.line();
                Ok(event)
            }
            Err(error) => {
                self.line = error.marker().line();
                Err(error.info().to_owned())
            }
        }
    }

    fn document(&mut self) -> Result<Value, String> {
        loop {
            match self.next()? {
                Event::StreamStart | Event::DocumentStart => {}
                event => return self.value(event, 0),
            }
        }
    }

    fn value(&mut self, event: Event, depth: usize) -> Result<Value, String> {
        if depth > limits::JSON_DEPTH {
            return Err(format!(
                "it is nested deeper than the limit of {} levels",
                limits::JSON_DEPTH
            ));
        }
        let before = self.bytes;
        self.bytes += VALUE_BYTES;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                self.bytes += text.len();
                (scalar(text, style, tag), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.sequence(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.mapping(depth)?, anchor),
            Event::Alias(anchor) => {
                let (value, size) = self.anchors.get(&anchor).cloned().unwrap_or_default();
                self.bytes += size;
                self.count_copy(size)?;
                return Ok(value);
            }
            _ => return Err("it ends too early".into()),
        };
        if anchor != 0 {
            let size = self.bytes - before;
            self.count_copy(size)?;
            self.anchors.insert(anchor, (value.clone(), size));
        }
        Ok(value)
    }

    fn count_copy(&mut self, size: usize) -> Result<(), String> {
        self.aliased += size;
        if self.aliased > ALIASED_BYTES {
            return Err(format!(
                "its aliases expand past the limit of {}",
                limits::in_mib(ALIASED_BYTES)
            ));
        }
        Ok(())
    }

    fn sequence(&mut self, depth: usize) -> Result<Value, String> {
        let mut items = Vec::new();
        loop {
            let event = self.next()?;
            if event == Event::SequenceEnd {
                return Ok(items.into());
            }
            if depth == 1 {
                self.item_lines.push(self.line);
            }
            items.push(self.value(event, depth + 1)?);
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Value, String> {
        let mut fields = Map::new();
        loop {
            let event = self.next()?;
            if event == Event::MappingEnd {
                return Ok(fields.into());
            }
            let key = crate::provider::text_or_json(&self.value(event, depth + 1)?);
            let event = self.next()?;
            fields.insert(key, self.value(event, depth + 1)?);
        }
    }
}

/// Binary data gets the form that JSON cassettes give it.
fn scalar(text: String, style: TScalarStyle, tag: Option<Tag>) -> Value {
    match tag {
        Some(tag) if tag.suffix == "binary" => return json!({"base64_string": text}),
        Some(tag) if tag.suffix == "str" => return text.into(),
        _ if style != TScalarStyle::Plain => return text.into(),
        _ => {}
    }
    match Yaml::from_str(&text) {
        Yaml::Null => Value::Null,
        Yaml::Boolean(value) => value.into(),
        Yaml::Integer(number) => number.into(),
        // YAML writers leave text such as `1e3` or `inf` unquoted.
        Yaml::Real(_) if text.contains('.') => text.parse::<f64>().map_or(text.into(), Value::from),
        _ => text.into(),
    }
}
