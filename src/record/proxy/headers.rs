//! The few headers that the proxy reads or changes.

use hyper::Uri;
use hyper::header::{
    ACCEPT_ENCODING, CONNECTION, CONTENT_ENCODING, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue,
};

use crate::http::keys;
use crate::record::trace::can_decode;

/// These are about one connection, and each side of the proxy has its own.
const HOP_BY_HOP: [&str; 6] = [
    "connection",
    "keep-alive",
    "proxy-connection",
    "proxy-authorization",
    "transfer-encoding",
    "upgrade",
];
/// Local servers take stand-ins such as `ollama`, which are ordinary words in a reply.
const SHORTEST_KEY: usize = 12;

fn text(headers: &HeaderMap, name: HeaderName) -> &str {
    let value = headers.get(name).and_then(|value| value.to_str().ok());
    value.unwrap_or_default()
}

pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = text(headers, CONNECTION).to_owned();
    for name in listed.split(',').map(str::trim).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}

pub fn encoding(headers: &HeaderMap) -> String {
    text(headers, CONTENT_ENCODING).to_owned()
}

/// Whether the body may be JSON. curl and urllib label JSON as a form unless told otherwise.
pub fn may_be_json(headers: &HeaderMap) -> bool {
    let kind = text(headers, CONTENT_TYPE).to_ascii_lowercase();
    let uploads = ["multipart/", "audio/", "video/", "image/"];
    !uploads.iter().any(|upload| kind.starts_with(upload))
}

/// Asks only for compression that the client and the trace can both undo.
pub fn accept_only_known_encodings(headers: &mut HeaderMap) {
    let offered: Vec<&str> = text(headers, ACCEPT_ENCODING)
        .split(',')
        .map(str::trim)
        .collect();
    let is_known = |offer: &&str| can_decode(offer.split(';').next().unwrap_or_default().trim());
    let mut known: Vec<&str> = offered.iter().copied().filter(is_known).collect();
    if known.len() == offered.len() || offered == [""] {
        return;
    }
    if known.is_empty() {
        known.push("identity");
    }
    if let Ok(value) = HeaderValue::try_from(known.join(", ")) {
        headers.insert(ACCEPT_ENCODING, value);
    }
}

/// The keys in a request's query and headers.
pub fn keys(headers: &HeaderMap, uri: &Uri) -> Vec<String> {
    let mut found = keys::in_query(uri.query().unwrap_or_default());
    found.extend(keys::in_headers(headers));
    found.retain(|key| key.len() >= SHORTEST_KEY);
    found
}
