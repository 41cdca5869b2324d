//! The few headers that the proxy reads or takes out. The rest pass in their order and letter case.

use hyper::Uri;
use hyper::header::{CONTENT_ENCODING, HeaderMap, HeaderName};

use crate::http::keys;
use crate::record::address::TOKEN_HEADER;
use crate::secrets::request::may_be_real;

/// A program sends these only because of us.
const FOR_US: [&str; 3] = ["proxy-authorization", "proxy-connection", TOKEN_HEADER];

pub fn remove_those_for_us(headers: &mut HeaderMap) {
    let is_for_us = |name: &HeaderName| FOR_US.contains(&name.as_str());
    // `remove` would move the last header into the gap.
    if headers.keys().any(is_for_us) {
        let others = headers.iter().filter(|(name, _)| !is_for_us(name));
        *headers = others
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
    }
}

/// The names and values of those that are text.
pub fn as_text(headers: &HeaderMap) -> impl Iterator<Item = (&str, &str)> {
    let all = headers.iter();
    all.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)))
}

pub fn encoding(headers: &HeaderMap) -> String {
    let value = headers.get(CONTENT_ENCODING).map(|value| value.as_bytes());
    String::from_utf8_lossy(value.unwrap_or_default()).into_owned()
}

/// The keys in a request's query and headers.
pub fn keys(headers: &HeaderMap, uri: &Uri) -> Vec<String> {
    let mut found = keys::in_query(uri.query().unwrap_or_default());
    found.extend(keys::in_headers(headers));
    found.retain(|key| may_be_real(key));
    found
}
