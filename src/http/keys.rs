//! The keys that a request carries, so that they can be taken out of a reply that repeats them.

use hyper::HeaderMap;
use hyper::header::COOKIE;
use percent_encoding::percent_decode_str;

use crate::secrets::request::{holds_key, without_scheme};

/// Without a scheme such as `Bearer`. Each cookie counts as a key.
pub fn in_headers(headers: &HeaderMap) -> Vec<String> {
    let mut keys = Vec::new();
    for (name, value) in headers {
        let Ok(value) = value.to_str() else { continue };
        if name == COOKIE {
            let cookies = value.split(';').filter_map(|cookie| cookie.split_once('='));
            keys.extend(cookies.map(|(_, value)| value.to_owned()));
        } else if holds_key(name.as_str()) {
            keys.push(without_scheme(value).to_owned());
        }
    }
    keys
}

/// The whole query comes first, since any parameter may be a key. A value alone counts only if its
/// name says so: it could be a model's name, which the reply must keep.
pub fn in_query(query: &str) -> Vec<String> {
    let mut keys = vec![query.to_owned()];
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        if holds_key(name) {
            keys.extend(spellings(value));
        }
    }
    keys
}

/// A part of a URL as it is written, and as a server reads it.
pub fn spellings(value: &str) -> [String; 2] {
    let decoded = percent_decode_str(value).decode_utf8_lossy();
    [value.to_owned(), decoded.into_owned()]
}
