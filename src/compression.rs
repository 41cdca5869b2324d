//! Undoes the compression of a file or of an HTTP body.

use std::io::{self, BufRead, Read};

use brotli_decompressor::Decompressor;
use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::limits;

const BROTLI_BUFFER_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum Compression {
    Gzip,
    Deflate,
    Brotli,
    Zstd,
}

/// As much of a body as could be read.
pub struct Expanded {
    pub bytes: Vec<u8>,
    /// What stopped the rest.
    fault: Option<io::Error>,
}

impl Compression {
    /// Only gzip and zstd say what they are in their first bytes.
    pub fn of_start(bytes: &[u8]) -> Option<Compression> {
        match bytes {
            [0x1F, 0x8B, ..] => Some(Compression::Gzip),
            // `pzstd` starts with a frame that decoders skip.
            [0x28, 0xB5, 0x2F, 0xFD, ..] | [0x50, 0x2A, 0x4D, 0x18, ..] => Some(Compression::Zstd),
            _ => None,
        }
    }

    fn of_header(encoding: &str) -> io::Result<Option<Compression>> {
        match encoding.trim().to_ascii_lowercase().as_str() {
            "" | "identity" => Ok(None),
            "gzip" | "x-gzip" => Ok(Some(Compression::Gzip)),
            "deflate" => Ok(Some(Compression::Deflate)),
            "br" => Ok(Some(Compression::Brotli)),
            "zstd" => Ok(Some(Compression::Zstd)),
            _ => Err(io::Error::other(
                "its compression is not gzip, deflate, Brotli or zstd",
            )),
        }
    }

    pub fn decoder<'a>(
        self,
        bytes: impl BufRead + Send + 'a,
    ) -> io::Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Compression::Gzip => Box::new(MultiGzDecoder::new(bytes)),
            Compression::Deflate => Box::new(ZlibDecoder::new(bytes)),
            Compression::Brotli => Box::new(Decompressor::new(bytes, BROTLI_BUFFER_BYTES)),
            Compression::Zstd => Box::new(zstd::Decoder::with_buffer(bytes)?),
        })
    }
}

impl Expanded {
    /// A body as it travelled, with its `Content-Encoding`.
    pub fn of_sent(body: Vec<u8>, encoding: &str) -> Expanded {
        let compression = Compression::of_header(encoding);
        Expanded::of(body, compression, limits::RECORDED_BODY_BYTES)
    }

    /// A body in somebody's log. A recorder may have dropped the header, or expanded the body and
    /// kept the header, so the bytes have the first word.
    pub fn of_logged(body: Vec<u8>, encoding: &str) -> Expanded {
        let is_binary = |byte: &u8| *byte < b' ' && !byte.is_ascii_whitespace();
        let compression = match Compression::of_start(&body) {
            Some(known) => Ok(Some(known)),
            None if body.iter().any(is_binary) => Compression::of_header(encoding),
            None => Ok(None),
        };
        let limit = limits::FREELY_DECOMPRESSED_BYTES as usize;
        Expanded::of(body, compression, limit)
    }

    fn of(body: Vec<u8>, compression: io::Result<Option<Compression>>, limit: usize) -> Expanded {
        let Some(compression) = compression.transpose().filter(|_| !body.is_empty()) else {
            return Expanded {
                bytes: body,
                fault: None,
            };
        };
        let mut bytes = Vec::new();
        let read = compression
            .and_then(|compression| compression.decoder(&body[..]))
            .and_then(|decoder| decoder.take(limit as u64 + 1).read_to_end(&mut bytes));
        let fault = match read {
            Ok(length) if length > limit => Some(io::Error::other(format!(
                "it expands to over {}",
                limits::in_mib(limit)
            ))),
            read => read.err(),
        };
        Expanded { bytes, fault }
    }

    /// The error of a call that has this as its reply.
    pub fn error_of_reply(&self) -> Option<String> {
        let fault = self.fault.as_ref()?;
        Some(format!("the reply cannot be read: {fault}"))
    }
}
