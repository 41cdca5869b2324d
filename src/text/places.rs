//! Finds every byte of a kind that is as common as the space.

/// Where the bytes are that `is_wanted`, in order. That should be a few comparisons.
///
/// A loop that stops at each such byte is mispredicted once a word, and `memchr` starts anew. This
/// tests 64 bytes at a time without a branch, which the compiler turns into vector instructions.
pub fn places(text: &str, is_wanted: impl Fn(u8) -> bool) -> impl Iterator<Item = usize> {
    let mut blocks = text.as_bytes().chunks(BLOCK).enumerate();
    let (mut start, mut bits) = (0, 0u64);
    std::iter::from_fn(move || {
        while bits == 0 {
            let (index, block) = blocks.next()?;
            (start, bits) = (index * BLOCK, bits_of(block, &is_wanted));
        }
        let at = start + bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(at)
    })
}

/// As `contains`, without a branch.
pub fn is_one_of<const N: usize>(byte: u8, bytes: &[u8; N]) -> bool {
    bytes.iter().fold(false, |is, other| is | (byte == *other))
}

const BLOCK: usize = u64::BITS as usize;

/// A bit for each byte of a block that is not empty, the first byte's lowest.
fn bits_of(block: &[u8], is_wanted: impl Fn(u8) -> bool) -> u64 {
    /// Multiplying by this moves the lowest bit of each of eight bytes into the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK];
    flags[..block.len()].copy_from_slice(block);
    for flag in &mut flags {
        *flag = u8::from(is_wanted(*flag));
    }
    let (eights, _) = flags.as_chunks::<8>();
    let gathered =
        |index: usize| (u64::from_le_bytes(eights[index]).wrapping_mul(GATHER) >> 56) as u8;
    let bits = u64::from_le_bytes(std::array::from_fn(gathered));
    bits & (u64::MAX >> (BLOCK - block.len()))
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
    }
}
