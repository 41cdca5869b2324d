//! The first thing that a client says in a tunnel, which shows whether we can answer it.

use std::io::{self, Cursor};

use rustls::CipherSuite;
use rustls::server::{Acceptor, ClientHello};
use tokio::io::AsyncReadExt;

use crate::http::Stream;

/// The first byte of every TLS connection.
pub const TLS_HANDSHAKE: u8 = 0x16;
const PLAIN_HTTP_2: &[u8] = b"PRI * HTTP/2";
const BUFFER_BYTES: usize = 4096;

pub enum Hello {
    /// Node asks for a tunnel for plain HTTP too.
    Plain,
    Tls(Fingerprint),
    /// It speaks no HTTP/1.1, as gRPC does not.
    Foreign,
}

/// The ciphers that a client offers, which tell one TLS library from another.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fingerprint(Vec<u16>);

/// The hello, and the connection as if nothing had been read from it.
pub async fn overhear(mut line: Stream) -> io::Result<(Hello, Stream)> {
    let mut said = Vec::with_capacity(BUFFER_BYTES);
    let hello = loop {
        if line.read_buf(&mut said).await? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        if let Some(hello) = parse(&said) {
            break hello;
        }
    };
    let (reading, writing) = tokio::io::split(line);
    let rewound = tokio::io::join(Cursor::new(said).chain(reading), writing);
    Ok((hello, Box::new(rewound)))
}

/// `None` until enough has been said.
fn parse(mut said: &[u8]) -> Option<Hello> {
    if said.starts_with(PLAIN_HTTP_2) {
        return Some(Hello::Foreign);
    }
    if !said.starts_with(&[TLS_HANDSHAKE]) {
        return Some(Hello::Plain);
    }
    let mut acceptor = Acceptor::default();
    while !said.is_empty() {
        match (acceptor.read_tls(&mut said), acceptor.accept()) {
            (Ok(_), Ok(Some(accepted))) => return Some(of_tls(&accepted.client_hello())),
            (Ok(1..), Ok(None)) => {}
            _ => return Some(Hello::Foreign),
        }
    }
    None
}

fn of_tls(hello: &ClientHello) -> Hello {
    if let Some(mut offered) = hello.alpn()
        && !offered.any(|protocol| protocol == b"http/1.1")
    {
        return Hello::Foreign;
    }
    // Some clients add a made-up cipher that changes with each connection.
    let ciphers = hello.cipher_suites().iter();
    let known = ciphers.filter(|cipher| !matches!(cipher, CipherSuite::Unknown(_)));
    Hello::Tls(Fingerprint(known.map(|cipher| (*cipher).into()).collect()))
}
