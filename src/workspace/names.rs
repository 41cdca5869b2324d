//! Names that users type: finding what they mean, and keeping them fit to be file names.

use crate::text::closest;
use crate::{Error, Result};

/// Past this many, a list of what exists no longer helps.
const MOST_LISTED: usize = 16;
const LONGEST_NAME: usize = 200;

/// The item with this name, in any letter case, or an error that says what there is.
pub fn pick<'a, T>(
    what: &'static str,
    wanted: &str,
    items: &'a [T],
    name: impl Fn(&'a T) -> &'a str,
) -> Result<&'a T> {
    let exact = items.iter().find(|item| name(item) == wanted);
    let found = exact.or_else(|| {
        items
            .iter()
            .find(|item| name(item).to_lowercase() == wanted.to_lowercase())
    });
    found.ok_or_else(|| unknown(what, wanted, items.iter().map(name)))
}

pub fn unknown<'a>(
    what: &'static str,
    wanted: &str,
    known: impl Iterator<Item = &'a str>,
) -> Error {
    let known: Vec<&str> = known.collect();
    let advice = match closest(wanted, known.iter().copied()) {
        Some(near) => Some(format!("did you mean `{near}`?")),
        None if known.is_empty() => Some("the workspace has none".to_owned()),
        None if known.len() > MOST_LISTED => None,
        None => Some(format!("use one of: {}", known.join(", "))),
    };
    Error::UnknownName {
        what,
        name: wanted.to_owned(),
        advice,
    }
}

/// Refuses a name that would not be one ordinary file name on every platform.
pub fn check(what: &str, name: &str) -> Result<()> {
    let odd = |c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c);
    if name.is_empty()
        || name.len() > LONGEST_NAME
        || name.starts_with('.')
        || name.trim() != name
        || name.contains(odd)
        || (cfg!(windows) && (is_device(name) || name.ends_with('.')))
    {
        return Err(Error::Usage(format!(
            "`{name}` cannot name a {what}; use letters, digits, `-` and `_`"
        )));
    }
    Ok(())
}

/// Windows takes these for devices, in any folder and with any extension.
fn is_device(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name).to_ascii_lowercase();
    match stem.as_bytes() {
        b"con" | b"prn" | b"aux" | b"nul" => true,
        [b'c', b'o', b'm', digit] | [b'l', b'p', b't', digit] => digit.is_ascii_digit(),
        _ => false,
    }
}
