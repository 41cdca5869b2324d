//! The picker of traces.

use std::path::Path;

use crate::import::{Discovered, discover};
use crate::text::byte_size;
use crate::ui::state::{Asks, Choice, Item, Table, Writer};
use crate::ui::theme::Tone;

pub fn traces(folder: &Path, home: Option<&Path>, to_pin: bool) -> Table {
    let item = |found: Discovered| {
        let under_home = || Some(Path::new("~").join(found.path.strip_prefix(home?).ok()?));
        let path = found
            .path
            .strip_prefix(folder)
            .map(Path::to_owned)
            .ok()
            .or_else(under_home)
            .unwrap_or(found.path.clone());
        let modified = jiff::Timestamp::try_from(found.modified)
            .ok()
            .map(|time| time.to_zoned_datetime(jiff::tz::TimeZone::system()));
        // The folders of an agent's sessions are long and say little.
        let name = if found.path.starts_with(folder) {
            path.as_os_str()
        } else {
            path.file_name().unwrap_or_default()
        };
        let cells = [
            (name.to_string_lossy().into_owned(), Tone::Text),
            (found.format.to_owned(), Tone::Accent),
            (
                modified
                    .map(|time| time.strftime("%Y-%m-%d %H:%M").to_string())
                    .unwrap_or_default(),
                Tone::Dim,
            ),
            (byte_size(found.size), Tone::Dim),
            (found.title.clone().unwrap_or_default(), Tone::Dim),
        ];
        let mut preview = Writer::default();
        preview
            .line(Tone::Text, &path.to_string_lossy())
            .line(Tone::Dim, &found.title.unwrap_or_default());
        Item::new(
            cells,
            if to_pin {
                Choice::PinFrom(found.path)
            } else {
                Choice::OpenTrace(found.path)
            },
        )
        .with_preview(preview.finish())
    };
    let mut items: Vec<Item> = discover(folder, home).into_iter().map(item).collect();
    let none = format!(
        "No trace found under {}. Try `promptscope demo`, or `promptscope init` for a workspace.",
        folder.display()
    );
    let summary = if items.is_empty() {
        vec![(none, Tone::Dim)]
    } else {
        Vec::new()
    };
    let ask = Choice::Ask(
        "Path of the trace".into(),
        String::new(),
        if to_pin {
            Asks::TraceToPin
        } else {
            Asks::TraceToOpen
        },
    );
    items.push(Item::new([("another file…", Tone::Accent)], ask));
    Table {
        headings: vec!["TRACE", "FORMAT", "MODIFIED", ">SIZE", "STARTS WITH"],
        items,
        summary,
        selected: 0,
    }
}
