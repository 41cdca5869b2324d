//! The help page, made from the key table.

use crate::text::pad;
use crate::ui::keys::{KeyScope, TABLE};
use crate::ui::overlays::{Overlays, Page};
use crate::ui::theme::Tone;
use crate::ui::timeline::Badge;
use crate::ui::widgets::{Document, DocumentBuilder};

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

pub fn toggle(active: &[KeyScope], overlays: &mut Overlays) {
    if overlays.top_as::<Page>().is_some_and(Page::is_help) {
        overlays.close_top();
    } else {
        overlays.push(Box::new(Page::help("Keys", help(active))));
    }
}

/// The groups that apply now come first.
fn help(active: &[KeyScope]) -> Document {
    let mut groups: Vec<_> = TABLE.iter().collect();
    groups.sort_by_key(|group| !active.contains(&group.scope));
    let mut page = DocumentBuilder::default();
    for group in groups {
        page.heading(group.title);
        for binding in group.bindings {
            page.push(Tone::Key, &pad(&binding.keys.join(" "), KEYS))
                .line(Tone::Text, binding.help);
        }
    }
    page.heading("Signs in the tree");
    for (sign, meaning) in SIGNS {
        page.push(Tone::Key, &pad(sign, KEYS))
            .line(Tone::Text, meaning);
    }
    page.heading("Signs under the timeline");
    for (badge, meaning) in Badge::MEANINGS {
        let (sign, tone) = badge.look();
        page.push(tone, &pad(sign, KEYS)).line(Tone::Text, meaning);
    }
    page.finish()
}
