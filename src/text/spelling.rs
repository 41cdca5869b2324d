//! Guesses which name was meant.

/// The name that `typed` misspells, if any is near enough.
pub fn closest<'a>(typed: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let length = typed.chars().count();
    let most_mistakes = (length / 3).min(2);
    known
        .filter(|name| name.chars().count().abs_diff(length) <= most_mistakes)
        .map(|name| (strsim::osa_distance(&typed, &name.to_lowercase()), name))
        .filter(|(mistakes, _)| *mistakes <= most_mistakes)
        .min()
        .map(|(_, name)| name)
}
