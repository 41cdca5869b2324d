//! What the fixed text round a slot says about its values.

use super::routine::RETRIEVAL_LABELS;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Setting {
    /// Without a value the sentence has a hole in it, as in `for {} days` or `up to ${}.`
    Needed,
    /// It is all that follows a label, as in `Allergies: {}`.
    Field,
    /// The sentence is whole without it, as in `You are an assistant{}.`
    Addition,
    /// It is a passage under a label such as `Context:` or `<documents>`.
    Retrieved,
    Other,
}

impl Setting {
    /// For a slot within a sentence.
    pub fn between(before: &str, after: &str) -> Setting {
        let is_unspaced = |c: char| matches!(c, '\u{3040}'..='\u{9FFF}');
        let is_between_words = before.ends_with(' ')
            && after.starts_with([' ', '%'])
            && after
                .trim_start()
                .starts_with(|c: char| c.is_alphabetic() || c == '%');
        if is_between_words
            || before.ends_with(['$', '€', '£', '¥', '₹'])
            || (before.ends_with(is_unspaced) && after.starts_with(is_unspaced))
        {
            Setting::Needed
        } else if before.trim_end().ends_with([':', '：']) && !after.starts_with(' ') {
            Setting::Field
        } else if before.ends_with(|c: char| c.is_ascii_alphabetic()) && !after.is_empty() {
            Setting::Addition
        } else {
            Setting::Other
        }
    }

    /// For a passage, by the line above it.
    pub fn under(line: &str) -> Setting {
        let label = line.rsplit(". ").next().unwrap_or_default().trim();
        let is_tag = label.starts_with('<') && !label.starts_with("</");
        if !is_tag && !label.starts_with('#') && !label.ends_with([':', '：']) {
            return Setting::Other;
        }
        let label = label.to_lowercase();
        let mut words = label.split(|c: char| !c.is_alphanumeric());
        if words.any(|word| RETRIEVAL_LABELS.contains(&word)) {
            Setting::Retrieved
        } else {
            Setting::Field
        }
    }
}
