//! Changes one top-level field of a TOML file, and nothing else in it.

use std::path::Path;

use toml_edit::{DocumentMut, Item, Value};

use crate::text::line_of;
use crate::{Error, Result};

/// If both the field and `value` are tables, the entries are set one by one, which keeps comments.
pub fn set(file: &str, path: &str, field: &str, value: Value) -> Result<String> {
    let mut document: DocumentMut = file.parse().map_err(|error: toml_edit::TomlError| {
        let line = error
            .span()
            .map(|span| line_of(file.as_bytes(), span.start));
        Error::invalid(
            Path::new(path),
            line,
            format!("{}; fix that first", error.message().trim_end()),
        )
    })?;
    if document.is_empty() {
        // Appended by hand: in a file of only comments, toml_edit would put the field above them.
        let gap = if file.is_empty() || file.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        return Ok(format!("{file}{gap}{field} = {value}\n"));
    }
    assign(&mut document[field], value);
    let text = document.to_string();
    Ok(if file.ends_with('\n') {
        text
    } else {
        text.trim_end_matches('\n').to_owned()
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
