//! Where a request goes, and which key goes with it.
//!
//! A trace says only which API is spoken and which kind of service answered. The address is the
//! user's. Without one, only a turn that went to the API's maker may go there again.
//!
//! A service's key goes to its own host, and to the address in its base-URL variable. The maker's key
//! also goes to a server on this machine that is not another service's. Any other address gets a key
//! only if the user names a variable together with that address.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use hyper::Uri;
use hyper::header::HeaderValue;

use super::Setup;
use crate::http::{host_and_port, is_loopback, keys};
use crate::provider::service::{self, Service};
use crate::record::BaseUrl;
use crate::secrets::request::{may_be_real, taken_out};
use crate::{Error, Result};

/// A shorter key is a stand-in for a server that checks none.
const SHORTEST_SECRET: usize = 8;
const AUTHORIZATION: &str = "authorization";

pub struct Destination {
    base: BaseUrl,
    /// The service at that address.
    pub service: &'static Service,
    keys: Vec<Key>,
    /// The organisation or the project that the keys are used for.
    account: Vec<(&'static str, String)>,
    /// The model to call in place of the recorded one.
    pub model: Option<String>,
}

struct Key {
    variable: String,
    header: &'static str,
    value: String,
}

impl Destination {
    /// For a turn in the API of `maker` that was answered by `went_to`.
    pub fn of(
        maker: &'static Service,
        went_to: &'static Service,
        setup: &Setup,
    ) -> Result<Destination> {
        require_known_services(setup)?;
        let mut owners = [went_to, maker].into_iter();
        let in_settings = owners.find_map(|owner| Some((owner, setup.servers.get(&owner.name)?)));
        let server = setup.server.as_ref().map(|server| (maker, server));
        let server = server.or(in_settings);
        let chosen = match server {
            Some((owner, server)) => Some((owner, parse(owner, &server.url, "the address")?)),
            None => in_variables(maker, went_to, setup)?,
        };
        let is_chosen = chosen.is_some();
        let (owner, base) = match chosen {
            Some(chosen) => chosen,
            None => (maker, makers_own(maker, went_to)?),
        };
        let service = service::of_host(&host_of(&base)).or(service::of_path(&base.rest));
        let service = service.or(sdk_sends_to(&base, went_to, setup).then_some(went_to));
        let mut destination = Destination {
            service: service.unwrap_or(owner),
            base,
            keys: Vec::new(),
            account: Vec::new(),
            model: (setup.model.clone()).or_else(|| server?.1.model.clone()),
        };
        match server.and_then(|(_, server)| server.key_variable.as_ref()) {
            Some(variable) => destination.use_named_key(variable, maker, setup)?,
            None => destination.use_own_keys(maker, setup),
        }
        if !is_chosen && destination.keys.is_empty() && !is_local(&destination.base) {
            return Err(nothing_to_ask(maker));
        }
        Ok(destination)
    }

    fn use_named_key(
        &mut self,
        variable: &str,
        maker: &'static Service,
        setup: &Setup,
    ) -> Result<()> {
        let mut services = [self.service, maker].into_iter();
        let is_token = services.any(|it| it.token_variable.as_deref() == Some(variable));
        let header = if is_token {
            AUTHORIZATION
        } else if self.service == service::other() {
            key_header(maker)
        } else {
            key_header(self.service)
        };
        // Its name is not repeated, since it may be the key itself, given by mistake.
        let key = Key::read(variable, header, setup).ok_or_else(|| {
            Error::Usage("the variable that was named for the key is not set".into())
        })?;
        self.keys.push(key);
        Ok(())
    }

    /// Takes the keys that an SDK would send to this address.
    fn use_own_keys(&mut self, maker: &'static Service, setup: &Setup) {
        let base = &self.base;
        let is_here = |service: &&Service| sdk_sends_to(base, service, setup);
        let owners = [self.service, maker].into_iter().filter(is_here);
        let local = is_unclaimed_local(base, maker, setup).then_some(maker);
        let with_keys = |owner| Some((owner, own_keys(owner, setup))).filter(|it| !it.1.is_empty());
        let Some((owner, keys)) = owners.chain(local).find_map(with_keys) else {
            return;
        };
        self.keys = keys;
        for (header, variable) in &owner.header_variables {
            let value = value_of(variable, setup);
            self.account.extend(value.map(|value| (&**header, value)));
        }
    }

    /// The part of the address that is safe to show.
    pub fn host(&self) -> String {
        let uri = self.base.origin.parse::<Uri>();
        uri.map(|uri| host_and_port(&uri)).unwrap_or_default()
    }

    /// The variables whose keys are sent, in words.
    pub fn key_variable(&self) -> Option<String> {
        let variables: Vec<&str> = self.keys.iter().map(|key| &*key.variable).collect();
        (!variables.is_empty()).then(|| variables.join(" and "))
    }

    /// The path and the query that the user's address has.
    pub fn path_and_query(&self) -> (&str, Option<&str>) {
        match self.base.rest.split_once('?') {
            Some((path, query)) => (path.trim_end_matches('/'), Some(query)),
            None => (&self.base.rest, None),
        }
    }

    pub fn url(&self, path: &str, query: &[String]) -> String {
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{path}{mark}{}", self.base.origin, query.join("&"))
    }

    /// The headers that say who is calling.
    pub fn credentials(&self) -> Result<Vec<(&'static str, HeaderValue)>> {
        let mut headers = self.account.clone();
        let login = self.base.login.strip_suffix('@');
        if let Some(login) = login {
            let login: Vec<u8> = percent_encoding::percent_decode_str(login).collect();
            headers.push((AUTHORIZATION, format!("Basic {}", STANDARD.encode(login))));
        }
        for key in &self.keys {
            match key.header {
                AUTHORIZATION if login.is_some() => {}
                AUTHORIZATION => headers.push((AUTHORIZATION, format!("Bearer {}", key.value))),
                header => headers.push((header, key.value.clone())),
            }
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
    /// password or in its query. In a reply, a stand-in for a key is just a word.
    pub fn without_key(&self, text: &str, is_reply: bool) -> String {
        let (_, query) = self.path_and_query();
        let login = self.base.login.trim_end_matches('@');
        let (_, password) = login.split_once(':').unwrap_or_default();
        let mut secrets = keys::in_query(query.unwrap_or_default());
        secrets.extend(keys::spellings(password));
        secrets.extend(self.keys.iter().map(|key| key.value.clone()));
        secrets.retain(|it| it.len() >= SHORTEST_SECRET && (!is_reply || may_be_real(it)));
        taken_out(text.to_owned(), &secrets)
    }
}

impl Key {
    fn read(variable: &str, header: &'static str, setup: &Setup) -> Option<Key> {
        Some(Key {
            value: value_of(variable, setup)?,
            variable: variable.to_owned(),
            header,
        })
    }
}

fn key_header(service: &'static Service) -> &'static str {
    service.key_header.as_deref().unwrap_or(AUTHORIZATION)
}

fn own_keys(service: &'static Service, setup: &Setup) -> Vec<Key> {
    let mut variables = service.key_variables.iter();
    let key = variables.find_map(|name| Key::read(name, key_header(service), setup));
    let token = service.token_variable.as_ref();
    let token = token.and_then(|name| Key::read(name, AUTHORIZATION, setup));
    key.into_iter().chain(token).collect()
}

fn value_of(variable: &str, setup: &Setup) -> Option<String> {
    let value = (setup.variable)(variable)?.trim().to_owned();
    (!value.is_empty()).then_some(value)
}

fn require_known_services(setup: &Setup) -> Result<()> {
    let is_unknown = |name: &&String| service::all().iter().all(|known| known.name != **name);
    let Some(name) = setup.servers.keys().find(is_unknown) else {
        return Ok(());
    };
    let names: Vec<&str> = service::all().iter().map(|known| &*known.name).collect();
    Err(Error::UnknownName {
        what: "provider",
        name: name.clone(),
        advice: Some(format!(
            "under [ask] in the settings, use one of {}",
            names.join(", ")
        )),
    })
}

/// The URL is not repeated in the error, since it may hold a password.
fn parse(service: &Service, url: &str, what: &str) -> Result<BaseUrl> {
    BaseUrl::parse(&service.whole_url(url)).ok_or_else(|| {
        Error::Usage(format!(
            "{what} must be a whole URL, such as http://localhost:8080/v1"
        ))
    })
}

/// The first base-URL variable that is set, with the service whose it is.
fn in_variables(
    maker: &'static Service,
    went_to: &'static Service,
    setup: &Setup,
) -> Result<Option<(&'static Service, BaseUrl)>> {
    for owner in [went_to, maker] {
        for variable in &owner.url_variables {
            let Some(url) = value_of(variable, setup) else {
                continue;
            };
            let base = parse(owner, &url, variable)?;
            // A variable that only repeats the maker's address is no choice for another's turn.
            if went_to == maker || !maker.has_host(&host_of(&base)) {
                return Ok(Some((owner, base)));
            }
        }
    }
    Ok(None)
}

fn makers_own(maker: &Service, went_to: &Service) -> Result<BaseUrl> {
    let base = parse(maker, maker.url.as_deref().unwrap_or_default(), "the URL")?;
    if went_to == maker || (is_local(&base) && went_to == service::other()) {
        return Ok(base);
    }
    let url = went_to.url.as_ref().or(went_to.example_url.as_ref());
    Err(Error::Usage(format!(
        "this turn went to {}, so it is not sent to {}. Name the address and the key: --url {} --key-variable {}",
        went_to.title,
        maker.title,
        url.map_or("URL", String::as_str),
        went_to.key_variables.first().map_or("NAME", String::as_str),
    )))
}

fn nothing_to_ask(maker: &Service) -> Error {
    Error::Usage(format!(
        "there is no model to ask. For a local one, such as Ollama, llama.cpp or vLLM, give its \
         address: --url http://localhost:11434/v1, or {}, or `ask.{}.url` in the settings. \
         For {}, set {}",
        maker.url_variables[0],
        maker.name,
        maker.title,
        maker.key_variables.join(" or "),
    ))
}

fn sdk_sends_to(base: &BaseUrl, service: &Service, setup: &Setup) -> bool {
    let is_own_host = base.origin.starts_with("https:") && service.has_host(&host_of(base));
    let variables = service.url_variables.iter();
    let mut urls = variables.filter_map(|name| value_of(name, setup));
    is_own_host || urls.any(|url| is_at(base, service, &url))
}

/// Whether it is a server on this machine that is not set up as another service's.
fn is_unclaimed_local(base: &BaseUrl, maker: &Service, setup: &Setup) -> bool {
    let is_set_for = |service: &Service| {
        let server = setup.servers.get(&service.name);
        server.is_some_and(|server| is_at(base, service, &server.url))
    };
    let claims = |service: &Service| {
        let is_own = service.url.iter().any(|url| is_at(base, service, url));
        is_own || is_set_for(service) || sdk_sends_to(base, service, setup)
    };
    is_local(base) && (is_set_for(maker) || !service::all().iter().any(claims))
}

/// Names for loopback, such as `localhost` and `127.0.0.1`, count as one host.
fn is_at(base: &BaseUrl, service: &Service, url: &str) -> bool {
    let port = |url: &BaseUrl| url.origin.parse::<Uri>().ok().map(|uri| uri.port_u16());
    BaseUrl::parse(&service.whole_url(url)).is_some_and(|url| {
        url.origin.eq_ignore_ascii_case(&base.origin)
            || (is_local(&url) && is_local(base) && port(&url) == port(base))
    })
}

fn host_of(url: &BaseUrl) -> String {
    let uri = url.origin.parse::<Uri>().unwrap_or_default();
    uri.host().unwrap_or_default().to_owned()
}

fn is_local(url: &BaseUrl) -> bool {
    is_loopback(&host_of(url))
}
