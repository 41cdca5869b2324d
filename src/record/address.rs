//! The addresses on both sides of the proxy.

use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Uri;
use hyper::header::HeaderValue;
use sha2::{Digest, Sha256};

use crate::http::{Exception, bare_host, host_and_port, is_loopback, port};
use crate::provider::service::{self, fits};
use crate::{Error, Result};

/// Carries the token for a program whose address is on its command line, where all can read it.
pub const TOKEN_HEADER: &str = "x-promptscope-token";
/// Stands in the path in place of a token that is sent in [`TOKEN_HEADER`].
pub const TOKEN_IN_HEADER: &str = "-";
pub const OWN_HOST: &str = "127.0.0.1";
const PROXY_USER: &str = "promptscope";

/// Where the proxy listens. Any user or web page on this machine can reach a port on loopback, so
/// the proxy serves only those who show this run's token.
pub struct Entrance {
    port: u16,
    token: String,
}

impl Entrance {
    pub fn new(port: u16) -> Result<Entrance> {
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(Error::system("make a token"))?;
        Ok(Entrance {
            port,
            token: format!("{:032x}", u128::from_be_bytes(random)),
        })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    /// `127.0.0.1:PORT`.
    pub fn host_and_port(&self) -> String {
        format!("{OWN_HOST}:{}", self.port)
    }

    /// The value for `HTTPS_PROXY`.
    pub fn proxy_url(&self) -> String {
        format!(
            "http://{PROXY_USER}:{}@{}",
            self.token,
            self.host_and_port()
        )
    }

    /// Hashes are compared, so the time that it takes says nothing about the token.
    pub fn is_token(&self, shown: &[u8]) -> bool {
        Sha256::digest(shown) == Sha256::digest(&self.token)
    }

    /// Whether a `Proxy-Authorization` header holds the login of [`Entrance::proxy_url`].
    pub fn is_proxy_login(&self, header: &HeaderValue) -> bool {
        let encoded = header.as_bytes().rsplit(|byte| *byte == b' ').next();
        let login = STANDARD
            .decode(encoded.unwrap_or_default())
            .unwrap_or_default();
        let password = login.rsplit(|byte| *byte == b':').next();
        self.is_token(password.unwrap_or_default())
    }
}

/// An SDK's base URL, in the parts that the proxy treats differently.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BaseUrl {
    /// The scheme, host and port: all that the proxy takes the place of.
    pub origin: String,
    /// `user:password@`, or nothing.
    pub login: String,
    /// The path and query, or nothing.
    pub rest: String,
}

impl BaseUrl {
    /// `None` unless it is a URL of HTTP or HTTPS.
    pub fn parse(text: &str) -> Option<BaseUrl> {
        let uri: Uri = text.trim().parse().ok()?;
        let scheme = uri
            .scheme_str()
            .filter(|scheme| ["http", "https"].contains(scheme))?;
        let authority = uri.authority()?.as_str();
        let (login, host) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        // A port that is no number would silently become the scheme's own.
        if uri.host()?.is_empty() || !host.eq_ignore_ascii_case(&host_and_port(&uri)) {
            return None;
        }
        let rest = uri.path_and_query().map_or("", |rest| rest.as_str());
        Some(BaseUrl {
            origin: format!("{scheme}://{host}"),
            login: login.to_owned(),
            rest: rest.trim_end_matches('/').to_owned(),
        })
    }

    pub fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// Whether it is in HTTPS at a host of a model service.
    pub fn is_at_known_host(&self) -> bool {
        let is_known = |uri: Uri| service::of_host(&bare_host(&uri)).is_some();
        self.is_https() && self.origin.parse().is_ok_and(is_known)
    }
}

/// A host whose calls are read although the program addresses it directly.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Intercepted {
    /// In lower case, and with no brackets round an IPv6 address. `*` stands for any text.
    host: String,
    /// `None` stands for every port.
    port: Option<u16>,
    /// It was given as `http://…`.
    is_plain: bool,
}

impl Intercepted {
    /// The hosts of the model services.
    pub fn known() -> impl Iterator<Item = Intercepted> {
        let hosts = service::all().iter().flat_map(|service| &service.hosts);
        hosts.map(|host| Intercepted {
            host: host.clone(),
            port: None,
            is_plain: false,
        })
    }

    pub fn covers(&self, uri: &Uri) -> bool {
        fits(&self.host, &bare_host(uri)) && self.port.is_none_or(|wanted| wanted == port(uri))
    }

    /// Whether a program may call it without TLS.
    pub fn may_be_plain(&self) -> bool {
        self.is_plain || is_loopback(&self.host)
    }

    /// Whether an entry of `NO_PROXY` would keep a program's calls to it from us.
    pub fn is_hidden_by(&self, exception: &Exception) -> bool {
        exception.covers(&self.host) || fits(&self.host, &exception.name)
    }
}

impl FromStr for Intercepted {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Intercepted, &'static str> {
        const ADVICE: &str =
            "give one host, such as api.example.com, *.example.com or http://localhost:8000";
        let uri: Uri = text.trim().parse().map_err(|_| ADVICE)?;
        let host = bare_host(&uri);
        if host.is_empty() || host.contains(',') {
            return Err(ADVICE);
        }
        Ok(Intercepted {
            host,
            port: uri.port_u16(),
            is_plain: uri.scheme_str() == Some("http"),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_url_comes_apart() {
        let url = BaseUrl::parse(" https://ada:pw@gateway.test:8443/team/v1/ ").unwrap();
        assert_eq!(
            [url.origin, url.login, url.rest],
            ["https://gateway.test:8443", "ada:pw@", "/team/v1"]
        );
        for wrong in [
            "gateway.test",
            "ftp://gateway.test",
            "http://",
            "http://a.test:eighty/",
        ] {
            assert_eq!(BaseUrl::parse(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn an_intercepted_host_covers_itself_alone() {
        let covers = |given: &str, uri: &str| {
            given
                .parse::<Intercepted>()
                .unwrap()
                .covers(&uri.parse().unwrap())
        };
        assert!(covers("API.example.test", "api.example.test:8443"));
        assert!(covers(
            "https://api.example.test/v1",
            "api.example.test:443"
        ));
        assert!(!covers("example.test", "api.example.test:443"));
        assert!(!covers("example.test:8443", "example.test:443"));
        assert!(covers("*.example.test", "api.example.test:443"));
        assert!(!covers("*.example.test", "example.test.other.test:443"));
    }
}
