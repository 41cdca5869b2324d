//! The help page, made from the key table.

use crate::text::pad;
use crate::ui::keys::{Scope, TABLE};
use crate::ui::state::{Document, Mark, Writer};
use crate::ui::theme::Tone;

const KEYS: usize = 16;

const SIGNS: [(&str, &str); 7] = [
    ("?value", "inferred from the request's structure: a guess"),
    (
        "=value",
        "matched to a file; a value with no sign was recorded",
    ),
    ("~123", "an estimate: the model's tokenizer is not public"),
    (
        "+ - ~ ↕",
        "added, removed, changed, moved since the previous call",
    ),
    ("! *", "the section has a finding, a note"),
    ("¤", "a cache marker follows the section"),
    ("┄static", "the long-lived prefix of the prompt ends here"),
];

/// The groups that apply now come first.
pub fn help(active: &[Scope]) -> Document {
    let mut groups: Vec<_> = TABLE.iter().collect();
    groups.sort_by_key(|group| !active.contains(&group.scope));
    let mut writer = Writer::default();
    for group in groups {
        writer.heading(group.title);
        for binding in group.bindings {
            writer
                .push(Tone::Key, &pad(&binding.keys.join(" "), KEYS))
                .line(Tone::Text, binding.help);
        }
    }
    writer.heading("Signs in the tree");
    for (sign, meaning) in SIGNS {
        writer
            .push(Tone::Key, &pad(sign, KEYS))
            .line(Tone::Text, meaning);
    }
    writer.heading("Signs under the timeline");
    for (mark, meaning) in Mark::ALL {
        let (sign, tone) = mark.look();
        writer
            .push(tone, &pad(sign, KEYS))
            .line(Tone::Text, meaning);
    }
    writer.finish()
}
