//! Numbers as people read them.

/// `7912` as `7,912`.
pub fn thousands(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A count of tokens, with `~` if it is an estimate.
pub fn marked_count(tokens: i64, is_estimate: bool) -> String {
    format!(
        "{}{}",
        if is_estimate { "~" } else { "" },
        thousands(tokens)
    )
}

/// A difference, always with its sign.
pub fn signed(number: i64) -> String {
    format!("{}{}", if number < 0 { "" } else { "+" }, thousands(number))
}

/// `part` as a whole percentage of `whole`.
pub fn percent(part: i64, whole: i64) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// `5.0 MB`.
pub fn byte_size(bytes: u64) -> String {
    match bytes {
        0..1_000 => format!("{bytes} B"),
        1_000..1_000_000 => format!("{:.1} kB", bytes as f64 / 1e3),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    }
}

/// `1 turn`, `2 turns`.
pub fn counted(count: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        thousands(count as i64),
        if count == 1 { "" } else { "s" }
    )
}

/// Ascending numbers as `1-13, 15` or, if that would be long, as `40 of 1-120`.
pub fn ranges(numbers: &[usize]) -> String {
    const MOST_RUNS: usize = 6;
    let runs = || numbers.chunk_by(|a, b| a + 1 == *b);
    let span = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    match runs().nth(MOST_RUNS) {
        Some(_) => format!("{} of {}", numbers.len(), span(numbers)),
        None => runs().map(span).collect::<Vec<_>>().join(", "),
    }
}

/// `turn 3`, `turns 1-13, 15` or `40 of turns 1-120`.
pub fn turns_named(turns: &[usize]) -> String {
    let listed = ranges(turns);
    match listed.split_once(" of ") {
        Some((count, span)) => format!("{count} of turns {span}"),
        None => format!("turn{} {listed}", if turns.len() == 1 { "" } else { "s" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [0, 999, 7912, -1_234_567].map(thousands),
            ["0", "999", "7,912", "-1,234,567"]
        );
        assert_eq!([12, -3].map(signed), ["+12", "-3"]);
        assert_eq!(ranges(&[1, 2, 3, 5, 7, 8]), "1-3, 5, 7-8");
        assert_eq!(
            [&[3][..], &[1, 2], &[1, 3, 5, 7, 9, 11, 13]].map(turns_named),
            ["turn 3", "turns 1-2", "7 of turns 1-13"]
        );
    }
}
