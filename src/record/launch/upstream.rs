//! `--upstream`, the one way to change where calls go or to give a base-URL variable a value.

use std::str::FromStr;

use super::variable;
use crate::provider::service::{self, Service};
use crate::record::address::BaseUrl;

const VERSION: &str = "/v1";

#[derive(Debug, Clone)]
pub enum Upstream {
    /// `URL`: one server for every provider.
    All(BaseUrl),
    /// `PROVIDER=URL`.
    One(&'static Service, BaseUrl),
    /// `PROVIDER`: its calls come to us by its variables, and go on to its own address.
    Own(&'static Service),
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(text: &str) -> Result<Upstream, String> {
        let url =
            |text| BaseUrl::parse(text).ok_or("give a whole URL, such as http://localhost:8080/v1");
        Ok(match text.split_once('=') {
            Some((name, given)) if !name.contains('/') => Upstream::One(named(name)?, url(given)?),
            _ if text.contains([':', '.', '/']) => Upstream::All(url(text)?),
            _ => Upstream::Own(named(text)?),
        })
    }
}

fn named(name: &str) -> Result<&'static Service, String> {
    let has_variables = |service: &&Service| !service.url_variables.is_empty();
    service::named(name).filter(has_variables).ok_or_else(|| {
        let services = service::all().iter().filter(has_variables);
        let mut names: Vec<_> = services.map(|service| service.name.as_str()).collect();
        names.sort_unstable();
        format!("the providers are {}", names.join(", "))
    })
}

/// Every `--upstream`. One that names a provider wins over one that does not, and then the last.
#[derive(Clone, Copy)]
pub struct Upstreams<'a>(pub &'a [Upstream]);

impl Upstreams<'_> {
    /// Whether the user has asked for this service's unset variables to be set.
    pub fn sets_variables_of(&self, service: &Service) -> bool {
        self.naming(service).is_some() || (service.is_common && self.for_all().is_some())
    }

    /// The address that the user has given this service.
    pub fn url_for(&self, service: &Service) -> Option<BaseUrl> {
        match self.naming(service) {
            Some(Upstream::One(_, url)) => Some(url.clone()),
            Some(_) => None,
            None if service.signs_url => None,
            None => Some(as_base_of(service, self.for_all()?.clone())),
        }
    }

    fn naming(&self, service: &Service) -> Option<&Upstream> {
        self.0.iter().rfind(|upstream| match upstream {
            Upstream::One(named, _) | Upstream::Own(named) => named.name == service.name,
            Upstream::All(_) => false,
        })
    }

    fn for_all(&self) -> Option<&BaseUrl> {
        self.0.iter().rev().find_map(|upstream| match upstream {
            Upstream::All(url) => Some(url),
            _ => None,
        })
    }
}

/// One server may speak several APIs, and only some services' base URLs include the version.
fn as_base_of(service: &Service, mut url: BaseUrl) -> BaseUrl {
    let usual = service.url.clone();
    let usual = usual.or_else(|| service.all_url_variables().find_map(variable));
    if !usual.is_some_and(|usual| usual.trim_end_matches('/').ends_with(VERSION)) {
        url.rest = url.rest.trim_end_matches(VERSION).to_owned();
    } else if url.rest.is_empty() {
        url.rest = VERSION.to_owned();
    }
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_upstream_serves_every_api_with_or_without_its_version() {
        for given in ["http://gpu:8080", "http://gpu:8080/v1/"] {
            let all = ["google=http://g/v1", "ollama", given].map(|text| text.parse().unwrap());
            let urls = ["openai", "anthropic", "google", "ollama"].map(|name| {
                let url = Upstreams(&all).url_for(named(name).unwrap());
                url.map(|url| url.origin + &url.rest).unwrap_or_default()
            });
            assert_eq!(
                urls,
                ["http://gpu:8080/v1", "http://gpu:8080", "http://g/v1", ""]
            );
        }
    }
}
