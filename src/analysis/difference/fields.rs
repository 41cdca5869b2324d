//! Compares JSON field by field. Each side is all the values that one thing has: one in a request,
//! and maybe several in a run.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::Difference;
use crate::model::Tool;
use crate::text::likeness::{SLOT, stretches};

/// What has more variants than this in one run is taken for users' data.
const MOST_VARIANTS: usize = 4;
/// Stands between the variants of one thing.
pub const EITHER: &str = " | ";

/// A tool's definition, the same for every API and without its cache marker.
pub fn of_tool(tool: &Tool) -> Value {
    if tool.output.is_some() {
        return tool.definition.clone();
    }
    let mut fields = Map::new();
    for (key, value) in tool.definition.as_object().into_iter().flatten() {
        match value {
            Value::Object(inner) if value["name"] == *tool.name => fields.extend(inner.clone()),
            _ => drop(fields.insert(key.clone(), value.clone())),
        }
    }
    fields.retain(|key, value| {
        let is_schema = *value == tool.parameters || value.get("json") == Some(&tool.parameters);
        !is_schema && *value != "function" && !["name", "cache_control"].contains(&key.as_str())
    });
    fields.insert("description".to_owned(), tool.description.as_str().into());
    if !tool.parameters.is_null() {
        fields.insert("parameters".to_owned(), tool.parameters.clone());
    }
    fields.into()
}

/// For definitions from [`of_tool`]. A tool's own text is its description.
pub fn in_tool(section: &str, old: &[&Value], new: &[&Value]) -> Vec<Difference> {
    if old.is_empty() || new.is_empty() {
        let [old, new] = [old, new].map(|tools| under(tools, |tool| tool.get("description")));
        return differences(section, &old, &new);
    }
    let mut found = differences(section, old, new);
    for difference in &mut found {
        difference.path.take_if(|path| path == "description");
    }
    found
}

/// A side with no values lacks the thing.
pub fn differences(section: &str, old: &[&Value], new: &[&Value]) -> Vec<Difference> {
    let mut comparison = Comparison {
        section,
        found: Vec::new(),
    };
    comparison.compare("", [old, new]);
    comparison.found
}

struct Comparison<'a> {
    section: &'a str,
    found: Vec<Difference>,
}

impl Comparison<'_> {
    fn compare(&mut self, path: &str, sides: [&[&Value]; 2]) {
        let all = || sides.into_iter().flatten();
        let is_in_both = sides.iter().all(|side| !side.is_empty());
        let lengths: BTreeSet<_> = all().map(|it| it.as_array().map(Vec::len)).collect();
        if is_in_both && all().all(|value| value.is_object()) {
            self.objects(path, sides);
        } else if let [Some(length)] = Vec::from_iter(lengths)[..]
            && is_in_both
            && all().any(|items| items[0].is_object())
        {
            for index in 0..length {
                let [old, new] = sides.map(|side| under(side, |items| items.get(index)));
                self.compare(&format!("{path}[{index}]"), [&old, &new]);
            }
        } else {
            self.values(path, sides);
        }
    }

    fn objects(&mut self, path: &str, sides: [&[&Value]; 2]) {
        let orders = sides.map(|side| {
            let objects = side.iter().filter_map(|value| value.as_object());
            BTreeSet::from_iter(objects.map(|it| Vec::from_iter(it.keys().map(String::as_str))))
        });
        let keys: BTreeSet<_> = orders.iter().flatten().flatten().collect();
        let is_keyed_by_data = orders.iter().any(|side| side.len() > MOST_VARIANTS);
        for key in keys {
            let [old, new] = sides.map(|side| under(side, |object| object.get(key)));
            if !is_keyed_by_data || old.len() == sides[0].len() || new.len() == sides[1].len() {
                self.compare(
                    format!("{path}.{key}").trim_start_matches('.'),
                    [&old, &new],
                );
            }
        }
        // A model fills in a schema's properties in their order. That of other keys means nothing.
        if path.ends_with("properties") {
            self.found
                .extend(reordered(self.section, orders).map(|it| it.at_path(path)));
        }
    }

    fn values(&mut self, path: &str, sides: [&[&Value]; 2]) {
        let are_strings = sides.into_iter().flatten().all(|value| value.is_string());
        let text = |value: &&Value| match value {
            Value::String(text) if are_strings => text.clone(),
            _ => {
                let mut sorted = Value::clone(value);
                sorted.sort_all_objects();
                sorted.to_string()
            }
        };
        let [before, after] = sides.map(|side| summed_up(side.iter().map(text).collect()));
        let is_same = match (&before, &after) {
            (Some(before), Some(after)) => stretches(before, after)
                .iter()
                .all(|it| it.is_shared || it.old.contains(&SLOT) || it.new.contains(&SLOT)),
            _ => before == after,
        };
        if !is_same {
            let difference = Difference::new(self.section, before.as_deref(), after.as_deref());
            self.found.push(difference.at_path(path));
        }
    }
}

fn under<'a>(values: &[&'a Value], get: impl Fn(&'a Value) -> Option<&'a Value>) -> Vec<&'a Value> {
    values.iter().copied().filter_map(get).collect()
}

/// The texts or, if they are data, what they have in common.
fn summed_up(texts: BTreeSet<String>) -> Option<String> {
    let first = texts.first()?;
    if texts.len() <= MOST_VARIANTS {
        return Some(Vec::from_iter(texts).join(EITHER));
    }
    let common = texts.iter().fold(first.clone(), |common, text| {
        let pieces = stretches(&common, text).into_iter().map(|stretch| {
            if stretch.is_shared {
                stretch.old.concat()
            } else {
                SLOT.to_owned()
            }
        });
        pieces.collect()
    });
    // Unrelated texts share a few words by chance.
    let is_template = 2 * common.replace(SLOT, "").len() >= first.len();
    Some(if is_template { common } else { SLOT.to_owned() })
}

/// Where each side keeps the names that both have in one order, and that is another one.
pub fn reordered(section: &str, orders: [BTreeSet<Vec<&str>>; 2]) -> Option<Difference> {
    let names = orders
        .each_ref()
        .map(|side| BTreeSet::from_iter(side.iter().flatten()));
    let [before, after] = orders.each_ref().map(|side| {
        let in_both = |order: &Vec<&str>| {
            let kept = order
                .iter()
                .filter(|it| names.iter().all(|side| side.contains(it)));
            Vec::from_iter(kept.copied()).join(", ")
        };
        Vec::from_iter(BTreeSet::from_iter(side.iter().map(in_both)))
    });
    let ([before], [after]) = (&before[..], &after[..]) else {
        return None;
    };
    (before != after).then(|| Difference::new(section, Some(before), Some(after)).moved())
}
