//! Changes one field of a TOML file, and leaves its comments and everything else as they are.

use std::ops::Range;
use std::path::Path;

use toml_edit::{Array, ArrayOfTables, Document, DocumentMut, Item, RawString, TomlError, Value};

use crate::text::{line_of, line_start};
use crate::workspace::formats::covers;
use crate::{Error, Result};

/// An entry of a list is named by its text, which a table has under `id`, `text` or `name`.
#[derive(Debug, Clone)]
pub enum FieldEdit {
    /// If both the field and the value are tables, the entries are set one by one.
    Set(Value),
    Unset,
    /// Ends a list with this entry, unless the list has it.
    Add(Value),
    /// Gives an entry another text or, if it is a table, sets its `key`.
    Reword {
        entry: String,
        key: &'static str,
        text: String,
    },
    Remove(String),
}

impl FieldEdit {
    /// What takes `name` off a list of names, or else puts it on. A pattern that stood for it gives
    /// way to the other `known` names that it stood for.
    pub fn toggling(listed: &[String], name: &str, known: &[String]) -> Vec<FieldEdit> {
        let mut edits = Vec::new();
        for entry in listed.iter().filter(|entry| covers(entry, name)) {
            edits.push(FieldEdit::Remove(entry.clone()));
            if entry != name {
                let others = known.iter().filter(|it| *it != name && covers(entry, it));
                edits.extend(others.map(|other| FieldEdit::Add(other.into())));
            }
        }
        if edits.is_empty() {
            edits.push(FieldEdit::Add(name.into()));
        }
        edits
    }

    /// `Set`, `Add` and `Reword` also take a field of a table, as in `expect.lacks`.
    pub(super) fn apply(&self, file: &str, path: &str, field: &str) -> Result<String> {
        let missing = |entry: &str| {
            let fault = format!("has no entry `{entry}` in `{field}`; edit the file itself");
            Error::invalid(Path::new(path), None, fault)
        };
        match self {
            FieldEdit::Set(value) => set(file, path, field, value.clone()),
            FieldEdit::Unset => {
                let document = Document::parse(file).map_err(unreadable(file, path))?;
                let found = document.get_key_value(field);
                Ok(without(file, found.and_then(span_of_pair)))
            }
            FieldEdit::Add(value) => change(file, path, field, |list| {
                add(list, value.clone());
                Ok(())
            }),
            FieldEdit::Reword { entry, key, text } => change(file, path, field, |list| {
                make_list(list);
                let index = position(list, entry).ok_or_else(|| missing(entry))?;
                match &mut list[index] {
                    table if table.is_table_like() => assign(&mut table[*key], text.into()),
                    plain => assign(plain, text.into()),
                }
                Ok(())
            }),
            FieldEdit::Remove(entry) => {
                let file = change(file, path, field, |list| {
                    make_list(list);
                    Ok(())
                })?;
                let document = Document::parse(&*file).map_err(unreadable(&file, path))?;
                let list = document.get(field).ok_or_else(|| missing(entry))?;
                let index = position(list, entry).ok_or_else(|| missing(entry))?;
                Ok(without(&file, spans_of_entry(&list[index], &file)))
            }
        }
    }
}

pub fn set(file: &str, path: &str, field: &str, value: Value) -> Result<String> {
    change(file, path, field, |item| {
        assign(item, value);
        Ok(())
    })
}

pub fn assign(item: &mut Item, mut value: Value) {
    if let Some(fields) = value.as_inline_table()
        && item.is_table_like()
    {
        for (name, value) in fields {
            assign(&mut item[name], value.clone());
        }
        return;
    }
    *value.decor_mut() = item
        .as_value()
        .map(|old| old.decor().clone())
        .unwrap_or_default();
    *item = Item::Value(value);
}

fn change(
    file: &str,
    path: &str,
    field: &str,
    change: impl FnOnce(&mut Item) -> Result<()>,
) -> Result<String> {
    let mut document = parse(file, path)?;
    // In a file of only comments, toml_edit would put the field above them.
    let mut heading = String::new();
    if document.is_empty() {
        document = DocumentMut::new();
        heading = file.lines().map(|line| format!("{line}\n")).collect();
    }
    change(match field.split_once('.') {
        Some((name, inner)) => {
            let table = document.entry(name).or_insert(toml_edit::table());
            let fault = format!("`{name}` must be a table; fix that first");
            let found = table.get_mut(inner);
            found.ok_or_else(|| Error::invalid(Path::new(path), None, fault))?
        }
        None => &mut document[field],
    })?;
    let text = heading + &document.to_string();
    Ok(if file.is_empty() || file.ends_with('\n') {
        text
    } else {
        text.trim_end_matches('\n').to_owned()
    })
}

pub fn parse(file: &str, path: &str) -> Result<DocumentMut> {
    file.parse().map_err(unreadable(file, path))
}

fn unreadable<'a>(file: &'a str, path: &'a str) -> impl FnOnce(TomlError) -> Error + 'a {
    move |error| {
        let start = error.span().map(|span| span.start);
        let line = start.map(|start| line_of(file.as_bytes(), start));
        let fault = format!("{}; fix that first", error.message().trim_end());
        Error::invalid(Path::new(path), line, fault)
    }
}

/// A single entry may stand for a list of one.
fn make_list(item: &mut Item) {
    match item {
        Item::Value(Value::Array(_)) | Item::ArrayOfTables(_) | Item::None => {}
        Item::Table(only) => *item = ArrayOfTables::from_iter([only.clone()]).into(),
        Item::Value(only) => {
            let list = Array::from_iter([only.clone().decorated("", "")]);
            assign(item, list.into());
        }
    }
}

fn name_of(entry: &Item) -> Option<&str> {
    let text = ["id", "text", "name"].iter().find_map(|key| entry.get(key));
    text.unwrap_or(entry).as_str()
}

fn position(list: &Item, name: &str) -> Option<usize> {
    let mut entries = (0_usize..).map_while(|index| list.get(index));
    entries.position(|entry| name_of(entry) == Some(name))
}

fn add(list: &mut Item, entry: Value) {
    make_list(list);
    let entry = Item::Value(entry);
    if name_of(&entry).is_some_and(|name| position(list, name).is_some()) {
        return;
    }
    if list.is_none() && entry.is_table_like() {
        *list = toml_edit::array();
    }
    match (list.or_insert(Array::new().into()), entry) {
        (Item::ArrayOfTables(tables), entry) => {
            let as_table = |text| toml_edit::Table::from_iter([("text", text)]);
            tables.push(entry.into_table().unwrap_or_else(as_table));
        }
        (Item::Value(Value::Array(values)), Item::Value(value)) => push(values, value),
        _ => {}
    }
}

/// In a list of one entry a line, the new one gets a line, and the last one keeps its comment.
fn push(list: &mut Array, value: Value) {
    let text = |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or("").to_owned();
    let (mut tail, mut indent) = (text(Some(list.trailing())), "  ".to_owned());
    if let Some(last) = list.iter_mut().last() {
        tail.insert_str(0, &text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
        if let Some((_, own)) = text(last.decor().prefix()).rsplit_once('\n') {
            indent = own.to_owned();
        }
    }
    match tail.rsplit_once('\n') {
        Some((comments, before_bracket)) => {
            list.push_formatted(value.decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing(format!("\n{before_bracket}"));
        }
        None => list.push(value),
    }
}

fn span_of_pair((key, item): (&toml_edit::Key, &Item)) -> Option<Range<usize>> {
    Some(key.span()?.start..item.span()?.end)
}

/// A table's header and fields, or a value with one of the commas beside it.
fn spans_of_entry(entry: &Item, file: &str) -> Vec<Range<usize>> {
    let Some(Range { start, end }) = entry.span() else {
        return Vec::new();
    };
    if let Some(table) = entry.as_table() {
        let header = file[start..].find("]]").map(|at| start..start + at + 2);
        let pairs = table.iter().filter_map(|(key, _)| table.get_key_value(key));
        return header
            .into_iter()
            .chain(pairs.filter_map(span_of_pair))
            .collect();
    }
    let after = file[end..].trim_start().strip_prefix(',');
    let before = file[..start].trim_end_matches(' ').strip_suffix(',');
    let span = match (after, before) {
        (Some(rest), _) => start..file.len() - rest.trim_start_matches(' ').len(),
        (None, Some(rest)) => rest.len()..end,
        (None, None) => start..end,
    };
    vec![span]
}

/// The text without these ascending spans, and without the lines that they leave blank. toml_edit
/// would take the comments beside them along.
fn without(
    file: &str,
    spans: impl IntoIterator<Item = Range<usize>, IntoIter: DoubleEndedIterator>,
) -> String {
    let mut text = file.to_owned();
    for Range { start, end } in spans.into_iter().rev() {
        let line_start = line_start(&text, start);
        let line_end = text[end..].find('\n').map_or(text.len(), |at| end + at + 1);
        let rest = text[end..line_end].trim_start();
        let gone = match text[line_start..start].trim() {
            "" if rest.is_empty() => line_start..line_end,
            "" => start..line_end - rest.len(),
            _ => start..end,
        };
        text.replace_range(gone, "");
    }
    text
}

#[cfg(test)]
mod tests {
    use super::FieldEdit::*;

    #[test]
    fn every_form_of_a_list_is_edited_and_keeps_its_comments() {
        let lines = "x = [\n    'a', # one\n    'b' # two\n]\n";
        let tables = "# Top.\n[[x]]\ntext = 'a' # one\ntopic = 't'\n\n[[x]]\ntext = 'b'\n";
        let reword = Reword {
            entry: "a".into(),
            key: "text",
            text: "z".into(),
        };
        let [add, add_again] = ["c", "a"].map(|name| Add(name.into()));
        let [remove_a, remove_b] = ["a", "b"].map(|name| Remove(name.into()));
        for (file, edit, wanted) in [
            ("# Only.\n", &add, "# Only.\nx = [\"c\"]\n"),
            ("x = 'a' # one\n", &add, "x = ['a', \"c\"] # one\n"),
            ("x = ['a']\n", &add_again, "x = ['a']\n"),
            (
                lines,
                &add,
                "x = [\n    'a', # one\n    'b', # two\n    \"c\"\n]\n",
            ),
            (tables, &add, &format!("{tables}\n[[x]]\ntext = \"c\"\n")),
            (lines, &reword, &lines.replace("'a'", "\"z\"")),
            (tables, &reword, &tables.replace("'a'", "\"z\"")),
            ("x = 'a' # one\n", &remove_a, "x = [] # one\n"),
            ("x = ['a', 'b']\n", &remove_a, "x = ['b']\n"),
            ("x = ['a', 'b']\n", &remove_b, "x = ['a']\n"),
            (lines, &remove_a, "x = [\n    # one\n    'b' # two\n]\n"),
            (tables, &remove_a, "# Top.\n# one\n\n[[x]]\ntext = 'b'\n"),
            (
                "# Why.\nx = 1 # one\ny = 2\n",
                &Unset,
                "# Why.\n# one\ny = 2\n",
            ),
            ("x = 1\ny = 2\n", &Unset, "y = 2\n"),
        ] {
            assert_eq!(edit.apply(file, "f", "x").unwrap(), wanted, "{edit:?}");
        }
    }
}
