//! The layout of a vocabulary's table, which `build.rs` writes and the program reads in place.

use twox_hash::XxHash3_64;

/// The rank of each token, by its [`key`].
pub struct Ranks;

/// Stands for a token's bytes. A text that is no token has one chance in 10^14 to be taken for one.
#[inline]
pub fn key(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

impl odht::Config for Ranks {
    type Key = u64;
    type Value = u32;
    type EncodedKey = [u8; 8];
    type EncodedValue = [u8; 4];
    type H = odht::UnHashFn;

    #[inline]
    fn encode_key(key: &u64) -> [u8; 8] {
        key.to_le_bytes()
    }

    #[inline]
    fn encode_value(rank: &u32) -> [u8; 4] {
        rank.to_le_bytes()
    }

    #[inline]
    fn decode_key(bytes: &[u8; 8]) -> u64 {
        u64::from_le_bytes(*bytes)
    }

    #[inline]
    fn decode_value(bytes: &[u8; 4]) -> u32 {
        u32::from_le_bytes(*bytes)
    }
}
