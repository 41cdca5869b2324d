//! Where a request goes, and which key goes with it.
//!
//! A trace decides only which API is spoken. A provider's key goes to the provider's own address, to
//! the one in its base-URL variable, and to a server on this machine that is not another provider's.
//! Any other address gets a key only if the user names a variable together with that address.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Uri;
use hyper::header::HeaderValue;

use super::Setup;
use crate::http::{host_and_port, is_loopback, keys};
use crate::provider::Endpoint;
use crate::record::BaseUrl;
use crate::record::providers::{self, Provider};
use crate::{Error, Result};

/// A shorter key is a stand-in for a server that checks none, and may well be a word of a reply.
const SHORTEST_SECRET: usize = 8;

pub struct Destination {
    base: BaseUrl,
    endpoint: &'static Endpoint,
    /// The provider's base URLs include the API's version.
    has_version: bool,
    key: Option<Key>,
    /// The model to call in place of the recorded one.
    pub model: Option<String>,
}

struct Key {
    variable: String,
    value: String,
}

impl Destination {
    pub fn of(endpoint: &'static Endpoint, setup: &Setup) -> Result<Destination> {
        for name in setup.servers.keys() {
            provider_named(name)?;
        }
        let provider = provider_named(endpoint.provider)?;
        let server = setup.server.as_ref().or(setup.servers.get(provider.name));
        let chosen = match server {
            Some(server) => Some(parse(provider, &server.url, "the address")?),
            None => in_variable(provider, setup)?,
        };
        let is_chosen = chosen.is_some();
        let base = match chosen {
            Some(base) => base,
            None => parse(provider, provider.own_url, "the address")?,
        };
        let key = match server.and_then(|server| server.key_variable.as_ref()) {
            // Its name is not repeated, since it may be the key itself, given by mistake.
            Some(variable) => Some(Key::read(variable, setup).ok_or_else(|| {
                Error::Usage("the variable that was named for the key is not set".into())
            })?),
            None if may_have_key(provider, &base, setup) => {
                let mut variables = endpoint.key_variables.iter();
                variables.find_map(|variable| Key::read(variable, setup))
            }
            None => None,
        };
        if !is_chosen
            && key.is_none()
            && let Some(variable) = endpoint.key_variables.first()
        {
            return Err(Error::Usage(format!(
                "there is no model to ask. For a local one, such as Ollama, llama.cpp or vLLM, give its \
                 address: --url http://localhost:11434/v1, or {}, or `ask.{}.url` in the settings. \
                 For {}, set {variable}",
                provider.usual[0],
                provider.name,
                provider.issuer.unwrap_or(provider.name),
            )));
        }
        Ok(Destination {
            base,
            endpoint,
            has_version: provider.own_url.ends_with(endpoint.version),
            key,
            model: setup.model.clone().or_else(|| server?.model.clone()),
        })
    }

    /// The part of the address that is safe to show.
    pub fn host(&self) -> String {
        let uri = self.base.origin.parse::<Uri>();
        uri.map(|uri| host_and_port(&uri)).unwrap_or_default()
    }

    pub fn key_variable(&self) -> Option<&str> {
        self.key.as_ref().map(|key| &*key.variable)
    }

    /// The whole URL for a path. The base may end in the API's version, or in that very path.
    pub fn url(&self, path: &str) -> String {
        let (path, own_query) = path.split_once('?').unwrap_or((path, ""));
        let rest = &self.base.rest;
        let (base, query) = rest.split_once('?').unwrap_or((rest, ""));
        let base = base.trim_end_matches('/').trim_end_matches(path);
        let version = self.endpoint.version;
        let mut url = self.base.origin.clone();
        if self.has_version && !base.is_empty() {
            url += base;
        } else {
            url += base.trim_end_matches(version).trim_end_matches("/v1");
            url += version;
        }
        url += path;
        let queries: Vec<&str> = [query, own_query]
            .into_iter()
            .filter(|it| !it.is_empty())
            .collect();
        if !queries.is_empty() {
            url += &format!("?{}", queries.join("&"));
        }
        url
    }

    /// The headers that say who is calling.
    pub fn credentials(&self) -> Result<Vec<(&'static str, HeaderValue)>> {
        let (header, before) = self.endpoint.key_header;
        let mut headers = Vec::new();
        if let Some(login) = self.base.login.strip_suffix('@') {
            let login: Vec<u8> = percent_encoding::percent_decode_str(login).collect();
            headers.push(("authorization", format!("Basic {}", STANDARD.encode(login))));
        }
        if let Some(key) = &self.key
            && headers.iter().all(|(name, _)| *name != header)
        {
            headers.push((header, format!("{before}{}", key.value)));
        }
        let checked = |(name, value): (&'static str, String)| {
            let mut value = HeaderValue::try_from(value)
                .map_err(|_| Error::Usage("the key holds a character that no key has".into()))?;
            value.set_sensitive(true);
            Ok((name, value))
        };
        headers.into_iter().map(checked).collect()
    }

    /// Some servers repeat the key, or the URL, in an error. The address may hold a key too, as its
    /// password or in its query.
    pub fn without_key(&self, text: &str) -> String {
        let (_, query) = self.base.rest.split_once('?').unwrap_or_default();
        let login = self.base.login.trim_end_matches('@');
        let (_, password) = login.split_once(':').unwrap_or_default();
        let mut secrets = keys::in_query(query);
        secrets.extend(keys::spellings(password));
        secrets.extend(self.key.iter().map(|key| key.value.clone()));
        secrets.retain(|secret| secret.len() >= SHORTEST_SECRET);
        keys::taken_out(text.to_owned(), &secrets)
    }
}

impl Key {
    fn read(variable: &str, setup: &Setup) -> Option<Key> {
        Some(Key {
            value: value_of(variable, setup)?,
            variable: variable.to_owned(),
        })
    }
}

fn value_of(variable: &str, setup: &Setup) -> Option<String> {
    let value = (setup.variable)(variable)?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn provider_named(name: &str) -> Result<&'static Provider> {
    let found = providers::ALL.into_iter().find(|known| known.name == name);
    found.ok_or_else(|| Error::UnknownName {
        what: "provider",
        name: name.to_owned(),
        advice: Some("under [ask] in the settings, use openai, anthropic, google or ollama".into()),
    })
}

/// The URL is not repeated in the error, since it may hold a password.
fn parse(provider: &Provider, url: &str, what: &str) -> Result<BaseUrl> {
    provider.parse(url).ok_or_else(|| {
        Error::Usage(format!(
            "{what} must be a whole URL, such as http://localhost:8080/v1"
        ))
    })
}

fn in_variable(provider: &Provider, setup: &Setup) -> Result<Option<BaseUrl>> {
    let mut variables = provider.usual.iter();
    let set = variables.find_map(|name| Some((name, value_of(name, setup)?)));
    set.map(|(name, url)| parse(provider, &url, name))
        .transpose()
}

fn may_have_key(provider: &Provider, base: &BaseUrl, setup: &Setup) -> bool {
    let is_here =
        |url: &str, of: &Provider| of.parse(url).is_some_and(|url| same_server(&url, base));
    let sdk_sends_here = |of: &Provider| {
        let mut urls = of.usual.iter().filter_map(|name| value_of(name, setup));
        is_here(of.own_url, of) || urls.any(|url| is_here(&url, of))
    };
    let is_set_for = |of: &Provider| {
        let server = setup.servers.get(of.name);
        server.is_some_and(|server| is_here(&server.url, of))
    };
    if sdk_sends_here(provider) {
        return true;
    }
    let mut all = providers::ALL.into_iter();
    let is_anothers = !is_set_for(provider) && all.any(|of| sdk_sends_here(of) || is_set_for(of));
    is_local(base) && !is_anothers
}

fn is_local(url: &BaseUrl) -> bool {
    let uri = url.origin.parse::<Uri>();
    uri.is_ok_and(|uri| uri.host().is_some_and(is_loopback))
}

/// Names for loopback, such as `localhost` and `127.0.0.1`, count as one host.
fn same_server(one: &BaseUrl, other: &BaseUrl) -> bool {
    let port = |url: &BaseUrl| url.origin.parse::<Uri>().ok().map(|uri| uri.port_u16());
    one.origin.eq_ignore_ascii_case(&other.origin)
        || (is_local(one) && is_local(other) && port(one) == port(other))
}
