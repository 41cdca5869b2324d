//! Looks at many bytes of a text at once.

use std::ops::Range;

/// Where the bytes are that `is_wanted`, in order. That should be a few comparisons.
///
/// A loop that stops at each such byte is mispredicted once a word, and `memchr` starts anew. This
/// tests 64 bytes at a time without a branch, which the compiler turns into vector instructions.
pub fn places(text: &str, is_wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = usize> {
    places_within(text, 0..text.len(), is_wanted)
}

/// As [`places`], for those in a range. That is quicker than a slice, whose end must be copied out.
pub fn places_within(
    text: &str,
    range: Range<usize>,
    is_wanted: impl Fn(u8) -> bool,
) -> impl Iterator<Item = usize> {
    let end = range.end;
    let mut blocks = range.step_by(BLOCK);
    let (mut start, mut bits) = (0, 0u64);
    std::iter::from_fn(move || {
        while bits == 0 {
            start = blocks.next()?;
            bits = bits_of(text.as_bytes(), start..end, &is_wanted);
        }
        let at = start + bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(at)
    })
}

/// Where the first `length` wanted bytes in a row start. That should be far fewer than 64.
pub fn first_run(bytes: &[u8], length: usize, is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    // The blocks overlap, so that each run lies within one.
    let mut starts = (0..=bytes.len().checked_sub(length)?).step_by(BLOCK + 1 - length);
    starts.find_map(|start| {
        let bits = bits_of(bytes, start..bytes.len(), &is_wanted);
        let runs = (1..length).fold(bits, |runs, by| runs & (bits >> by));
        (runs != 0).then(|| start + runs.trailing_zeros() as usize)
    })
}

/// The bytes of a range as one number, if they are 1 to 15. A loop over a word, or a hash of its
/// bytes, branches on its length, and that cannot be predicted.
#[inline]
pub fn as_number(bytes: &[u8], range: Range<usize>) -> Option<u128> {
    if !(1..16).contains(&range.len()) {
        return None;
    }
    let (window, before) = window_at(bytes, range.start);
    Some((u128::from_le_bytes(window) >> (8 * before)) & ((1 << (8 * range.len())) - 1))
}

/// As `contains`, without a branch.
pub fn is_one_of<const N: usize>(byte: u8, bytes: &[u8; N]) -> bool {
    bytes.iter().fold(false, |is, other| is | (byte == *other))
}

const BLOCK: usize = u64::BITS as usize;

/// `N` bytes that hold all from `start` on that fit, and how many of them come before `start`.
#[inline]
fn window_at<const N: usize>(bytes: &[u8], start: usize) -> ([u8; N], usize) {
    let first = start.min(bytes.len().saturating_sub(N));
    let mut window = [0; N];
    match bytes[first..].first_chunk() {
        Some(whole) => window = *whole,
        None => window[..bytes.len()].copy_from_slice(bytes),
    }
    (window, start - first)
}

/// A bit for each of the first 64 bytes of a range that is not empty, the first byte's lowest.
#[inline]
fn bits_of(bytes: &[u8], range: Range<usize>, is_wanted: impl Fn(u8) -> bool) -> u64 {
    /// Multiplying by this moves the lowest bit of each of eight bytes into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (mut flags, before) = window_at::<BLOCK>(bytes, range.start);
    for flag in &mut flags {
        *flag = u8::from(is_wanted(*flag));
    }
    let (eights, _) = flags.as_chunks::<8>();
    let gathered =
        |index: usize| (u64::from_le_bytes(eights[index]).wrapping_mul(GATHER) >> 56) as u8;
    let bits = u64::from_le_bytes(std::array::from_fn(gathered)) >> before;
    bits & (u64::MAX >> BLOCK.saturating_sub(range.len()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn it_finds_what_a_loop_finds(text in "[a \\x00部]{0,200}", least in any::<u8>()) {
            for is_wanted in [&(|byte| byte < least) as &dyn Fn(u8) -> bool, &|byte| byte == b' '] {
                let expected = (0..text.len()).filter(|at| is_wanted(text.as_bytes()[*at]));
                prop_assert!(places(&text, is_wanted).eq(expected));
            }
        }

        #[test]
        fn a_range_reads_as_its_own_bytes(text in "[ab ]{0,200}", start in 0..200usize, length in 0..90usize) {
            let range = start.min(text.len())..text.len().min(start + length);
            let bytes = text.as_bytes();
            let spaces = range.clone().filter(|at| bytes[*at] == b' ');
            prop_assert!(places_within(&text, range.clone(), |byte| byte == b' ').eq(spaces));
            let number = bytes[range.clone()].iter().rfold(0, |sum, byte| sum << 8 | u128::from(*byte));
            let expected = (1..16).contains(&range.len()).then_some(number);
            prop_assert_eq!(as_number(bytes, range), expected);
        }

        #[test]
        fn the_first_run_is_found_across_blocks(text in "(a{0,12} ){0,30}a{0,12}", length in 1..14usize) {
            let run = first_run(text.as_bytes(), length, |byte| byte == b'a');
            prop_assert_eq!(run, text.find(&"a".repeat(length)));
        }
    }
}
