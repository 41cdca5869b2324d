//! Which of the user's proxies, if any, leads to a host.

use std::net::IpAddr;

use hyper::Uri;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use ipnet::IpNet;

use super::{bare_host, port};

pub const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// Whether a URL's host is this machine.
pub fn is_loopback(host: &str) -> bool {
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(address) => address.is_loopback() || address.is_unspecified(),
        Err(_) => host.eq_ignore_ascii_case("localhost"),
    }
}

/// The proxies that the environment names, or else the settings of macOS or Windows.
pub struct Proxies {
    named: Matcher,
    exceptions: Vec<Exception>,
}

impl Proxies {
    pub fn of_user() -> Proxies {
        Proxies {
            named: Matcher::from_system(),
            exceptions: Exception::all(),
        }
    }

    /// Loopback never has one: a proxy would look for a local model on its own machine.
    pub(super) fn leading_to(&self, uri: &Uri) -> Option<Intercept> {
        let host = bare_host(uri);
        let is_excepted = |exception: &Exception| {
            exception.covers(&host) && exception.port.is_none_or(|only| only == port(uri))
        };
        if is_loopback(&host) || self.exceptions.iter().any(is_excepted) {
            return None;
        }
        self.named.intercept(uri)
    }

    /// Whether plain HTTP goes through a proxy, as a rule.
    pub fn carry_plain_http(&self) -> bool {
        let anywhere = Uri::from_static("http://anywhere.invalid");
        self.named.intercept(&anywhere).is_some()
    }
}

/// An entry of `NO_PROXY`. No standard defines them, so this takes what any common client takes:
/// `*`, `corp`, `.corp`, `*.corp`, `host:8443`, `http://host` and `10.0.0.0/8`.
pub struct Exception {
    pub as_written: String,
    /// A domain, an address or a network, in lower case. It is empty for `*`.
    pub name: String,
    port: Option<u16>,
}

impl Exception {
    /// The entries of the variable, in both of its spellings.
    pub fn all() -> Vec<Exception> {
        let mut all: Vec<Exception> = Vec::new();
        for list in NO_PROXY.iter().filter_map(|name| std::env::var(name).ok()) {
            for entry in list.split([',', ' ']).map(str::trim) {
                if !entry.is_empty() && all.iter().all(|known| known.as_written != entry) {
                    all.push(Exception::parse(entry));
                }
            }
        }
        all
    }

    pub fn parse(entry: &str) -> Exception {
        let address = entry.rsplit("://").next().unwrap_or(entry);
        let (name, port) = match address.rsplit_once(':') {
            // The colons of a bare IPv6 address start no port.
            Some((name, port)) if !name.contains(':') || name.ends_with(']') => {
                (name, port.parse().ok())
            }
            _ => (address, None),
        };
        let name = name.trim_matches(['*', '.', '[', ']']);
        Exception {
            as_written: entry.to_owned(),
            name: name.to_ascii_lowercase(),
            port,
        }
    }

    /// Whether it covers some port of a host, whose name is in lower case.
    pub fn covers(&self, host: &str) -> bool {
        if let (Ok(network), Ok(address)) = (self.name.parse::<IpNet>(), host.parse::<IpAddr>()) {
            return network.contains(&address);
        }
        let below = host.strip_suffix(&self.name);
        self.as_written == "*" || below.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_direct(entry: &str, url: &str) -> bool {
        let proxies = Proxies {
            named: Matcher::builder().all("http://proxy.test").build_lossy(),
            exceptions: vec![Exception::parse(entry)],
        };
        proxies.leading_to(&url.parse().unwrap()).is_none()
    }

    #[test]
    fn an_exception_is_understood_however_it_is_written() {
        for entry in [
            "*",
            "corp",
            ".corp",
            "*.corp",
            "LLM.corp",
            "llm.corp:443",
            "https://llm.corp",
        ] {
            assert!(is_direct(entry, "https://llm.CORP/v1"), "{entry}");
        }
        for entry in ["orp", "*.orp", "a.llm.corp", "llm.corp:8443", "10.0.0.0/8"] {
            assert!(!is_direct(entry, "https://llm.corp/v1"), "{entry}");
        }
        assert!(is_direct("10.0.0.0/8", "http://10.1.2.3:8000"));
        assert!(is_direct("fd00::1", "http://[fd00::1]:8000"));
        assert!(is_direct("[fd00::1]:8000", "http://[fd00::1]:8000"));
    }

    #[test]
    fn loopback_never_goes_to_a_proxy() {
        for url in ["http://localhost:1", "https://127.0.0.1", "http://[::1]"] {
            assert!(is_direct("corp", url), "{url}");
        }
    }
}
