//! Undoes a body's `Content-Encoding`.

use std::io::{self, Read};

use brotli_decompressor::Decompressor;
use flate2::read::{MultiGzDecoder, ZlibDecoder};

use crate::limits;

const BROTLI_BUFFER_BYTES: usize = 4096;

/// As much of the body as can be read, and what stopped the rest.
pub fn decode(body: Vec<u8>, encoding: &str) -> (Vec<u8>, Option<io::Error>) {
    let mut plain = Vec::new();
    let outcome = match encoding.trim().to_ascii_lowercase().as_str() {
        _ if body.is_empty() => Ok(()),
        "" | "identity" => return (body, None),
        "gzip" | "x-gzip" => read(MultiGzDecoder::new(&body[..]), &mut plain),
        "deflate" => read(ZlibDecoder::new(&body[..]), &mut plain),
        "br" => read(
            Decompressor::new(&body[..], BROTLI_BUFFER_BYTES),
            &mut plain,
        ),
        "zstd" => zstd::Decoder::new(&body[..]).and_then(|decoder| read(decoder, &mut plain)),
        _ => Err(io::Error::other(
            "its compression is not gzip, deflate, Brotli or zstd",
        )),
    };
    (plain, outcome.err())
}

fn read(decoder: impl Read, plain: &mut Vec<u8>) -> io::Result<()> {
    let limit = limits::RECORDED_BODY_BYTES;
    if decoder.take(limit as u64 + 1).read_to_end(plain)? > limit {
        let limit = limits::in_mib(limit);
        return Err(io::Error::other(format!("it expands to over {limit}")));
    }
    Ok(())
}
