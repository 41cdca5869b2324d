//! What a failed call's status and error mean. Gateways pass on each provider's own words, so all
//! of them are looked for, wherever the call went.

use std::sync::LazyLock;

use regex::Regex;

use super::service::{self, Service};
use crate::text;

/// Why a call failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The same request may well succeed later.
    Passing,
    /// The account cannot pay for another call.
    Spent,
    /// The server does not take this body.
    Body,
    /// The key, the address or the model's name is wrong.
    Setup,
}

impl Fault {
    /// `error` is the response's body, or as much of the error as a log has.
    pub fn of(status: Option<u16>, error: &str) -> Fault {
        static SPENT: LazyLock<Regex> = LazyLock::new(|| any_services(|row| &row.spent));
        // Without a status, there are only the words of SDKs' exceptions.
        static PASSING: LazyLock<Regex> = LazyLock::new(|| {
            let words = r"(?i)rate.?limit|too many requests|overloaded|throttl|timed? ?out|unavailable|server.error|connection|cancel|abort|interrupt";
            text::pattern(words)
        });
        match status {
            Some(402) => Fault::Spent,
            _ if SPENT.is_match(error) => Fault::Spent,
            Some(408 | 409 | 429 | 499..) => Fault::Passing,
            Some(400 | 413 | 422) => Fault::Body,
            Some(300..) => Fault::Setup,
            _ if PASSING.is_match(error) => Fault::Passing,
            _ => Fault::Body,
        }
    }
}

/// Whether an error says that the prompt does not fit.
pub fn says_too_long(error: &str) -> bool {
    static TOO_LONG: LazyLock<Regex> = LazyLock::new(|| any_services(|row| &row.too_long));
    TOO_LONG.is_match(error)
}

fn any_services(pattern: fn(&Service) -> &Option<String>) -> Regex {
    let rows = service::all().iter();
    let patterns: Vec<&str> = rows.filter_map(|row| pattern(row).as_deref()).collect();
    text::pattern(&format!("(?i){}", patterns.join("|")))
}
