//! The services that answer calls, as a table of data: their hosts, their variables and their keys.
//!
//! Each provider's folder has its rows in a `services.toml`. Several services may speak one API.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::mentions;
use crate::model::Turn;
use crate::text;

/// Within each, one that resells a model stands before the model's maker.
const TABLES: &[&str] = &[
    include_str!("bedrock/services.toml"),
    include_str!("openai/services.toml"),
    include_str!("google/services.toml"),
    include_str!("anthropic/services.toml"),
    include_str!("ollama/services.toml"),
    include_str!("services.toml"),
];

#[derive(Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Service {
    /// As traces, `record --upstream` and the settings name it.
    pub name: String,
    /// As a sentence names it.
    pub title: String,
    /// `*` stands for any text.
    pub hosts: Vec<String>,
    /// A piece of a path that only this service has. `*` stands for any text.
    path: Option<String>,
    /// Its own base URL, if that is the same for every customer.
    pub url: Option<String>,
    /// Otherwise, what one looks like.
    pub example_url: Option<String>,
    /// The port of an address without a scheme, if its SDKs accept such addresses.
    short_port: Option<u16>,
    /// The variables from which its own SDKs take their base URL.
    pub url_variables: Vec<String>,
    /// Those that only some libraries read.
    pub other_url_variables: Vec<String>,
    /// Whether one server often stands in for it, so that `record --upstream URL` sets its variables.
    pub is_common: bool,
    /// Whether its requests may carry a signature that covers their address.
    pub signs_url: bool,
    /// SDKs disagree on how much of the path its base URL holds. These are the starts of the paths that
    /// some then ask for, each with the start that is meant.
    mended_paths: BTreeMap<String, String>,
    /// How its keys start, where no other service's do.
    pub key_starts: Vec<String>,
    /// The header for a key. `None` stands for `Authorization: Bearer`.
    pub key_header: Option<String>,
    /// The first that is set holds the key.
    pub key_variables: Vec<String>,
    /// Holds a token for `Authorization: Bearer`, which may go beside a key.
    pub token_variable: Option<String>,
    /// Other headers that its SDKs fill from variables.
    pub header_variables: BTreeMap<String, String>,
    /// A pattern for the names of the models that it makes.
    models: Option<String>,
    /// A field that only its responses have.
    reply_field: Option<String>,
    /// A pattern for its errors that say that the account cannot pay for another call.
    pub(super) spent: Option<String>,
    /// A pattern for its errors that say that the prompt does not fit.
    pub(super) too_long: Option<String>,
}

pub fn all() -> &'static [Service] {
    #[derive(Deserialize)]
    struct Table {
        service: Vec<Service>,
    }
    static ALL: LazyLock<Vec<Service>> = LazyLock::new(|| {
        let table: Table = toml::from_str(&TABLES.join("\n")).expect("the tables are valid");
        table.service
    });
    &ALL
}

/// In any letter case.
pub fn named(name: &str) -> Option<&'static Service> {
    all()
        .iter()
        .find(|service| service.name.eq_ignore_ascii_case(name))
}

/// The row for any address that no other row knows.
pub fn other() -> &'static Service {
    named("other").expect("the table has the row")
}

pub fn of_host(host: &str) -> Option<&'static Service> {
    all().iter().find(|service| service.has_host(host))
}

pub fn of_path(path: &str) -> Option<&'static Service> {
    let has_it = |piece: &String| fits(&format!("*{piece}*"), path);
    all().iter().find(|service| service.path.iter().any(has_it))
}

/// The service that issued a key, if its start shows that.
pub fn of_key(key: &str) -> Option<&'static Service> {
    let has_it = |start: &String| key.starts_with(start);
    all()
        .iter()
        .find(|service| service.key_starts.iter().any(has_it))
}

/// The service at a whole URL, which is [`other`] if no row knows it.
pub fn at(host: &str, path: &str) -> &'static Service {
    of_host(host).or(of_path(path)).unwrap_or(other())
}

/// The service that a tracing library means by a label such as `aws.bedrock` or `vertex_ai`.
pub fn of_label(label: &str) -> Option<&'static Service> {
    let words = || label.split(|c: char| !c.is_ascii_alphanumeric());
    all()
        .iter()
        .find(|service| words().any(|word| word.eq_ignore_ascii_case(&service.name)))
}

/// The service that a turn went to. Where its log does not say, only the `maker` of the API's own
/// models is taken to have answered them.
pub fn of_turn(turn: &Turn, maker: &'static Service) -> &'static Service {
    let exchange = &turn.exchange;
    let by_reply = || {
        let reply = &turn.reply.as_ref()?.raw;
        let is_shown = |field: &String| mentions(reply, &[field]);
        all()
            .iter()
            .find(|service| service.reply_field.iter().any(is_shown))
    };
    let by_model = || match &turn.model {
        Some(model) if !maker.makes(model) => other(),
        _ => maker,
    };
    let recorded = exchange.sent_to.service.as_deref();
    let recorded = recorded.map(|name| named(name).unwrap_or(other()));
    recorded
        .or_else(|| of_path(exchange.endpoint.as_deref()?))
        .or_else(by_reply)
        .unwrap_or_else(by_model)
}

impl Service {
    pub fn has_host(&self, host: &str) -> bool {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        self.hosts.iter().any(|pattern| fits(pattern, &host))
    }

    /// Every variable that may hold its address.
    pub fn all_url_variables(&self) -> impl Iterator<Item = &str> {
        let variables = self.url_variables.iter().chain(&self.other_url_variables);
        variables.map(String::as_str)
    }

    /// An address as a whole URL. Ollama's may lack the scheme, and then the host or the port too.
    pub fn whole_url(&self, address: &str) -> String {
        let address = address.trim();
        let Some(usual_port) = self.short_port.filter(|_| !address.contains("://")) else {
            return address.to_owned();
        };
        let (place, path) = address.split_at(address.find('/').unwrap_or(address.len()));
        let (host, port) = match place.rsplit_once(':') {
            Some((host, port)) if !place.ends_with(']') => (host, port.to_owned()),
            _ => (place, usual_port.to_string()),
        };
        let host = if host.is_empty() { "127.0.0.1" } else { host };
        format!("http://{host}:{port}{path}")
    }

    /// The path that an SDK means, when it was given this service's own base URL.
    pub fn mended_path(&self, path: &str) -> String {
        let mend = |(asked, meant): (&String, &String)| {
            Some(format!("{meant}{}", path.strip_prefix(asked)?))
        };
        let mended = self.mended_paths.iter().find_map(mend);
        mended.unwrap_or_else(|| path.to_owned())
    }

    /// The path of its own base URL, such as `/openai/v1`.
    pub(super) fn own_path(&self) -> Option<&str> {
        let (_, place) = self.url.as_ref()?.split_once("://")?;
        Some(&place[place.find('/')?..])
    }

    /// One that names no models, such as Ollama, serves any.
    fn makes(&self, model: &str) -> bool {
        self.models.as_ref().is_none_or(|pattern| {
            let pattern = text::pattern(pattern);
            pattern.is_match(model)
        })
    }
}

/// Whether all of `text` fits a pattern in which `*` stands for any text.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let Some(mut text) = text.strip_prefix(start) else {
        return false;
    };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    for piece in middle.split('*') {
        match text.split_once(piece) {
            Some((_, after)) => text = after,
            None => return false,
        }
    }
    text.ends_with(end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_is_known_by_its_host_or_its_path() {
        for (host, path, name) in [
            ("API.openai.com.", "/v1/responses", "openai"),
            ("api.openai.com.gateway.test", "/v1/responses", "other"),
            ("shop.openai.azure.com", "/openai/v1/responses", "azure"),
            ("a.test", "/openai/deployments/d/chat/completions", "azure"),
            ("a.test", "/v1/projects/p/locations/l/models/m", "vertex"),
            ("europe-west1-aiplatform.googleapis.com", "/", "vertex"),
            ("bedrock-runtime.eu-west-1.amazonaws.com", "/", "bedrock"),
            ("s3.amazonaws.com", "/v1beta/models/m:go", "other"),
        ] {
            assert_eq!(at(host, path).name, name, "{host}{path}");
        }
    }

    #[test]
    fn a_label_names_the_reseller_before_the_maker() {
        for (label, name) in [
            ("azure.ai.openai", "azure"),
            ("vertex_ai-anthropic_models", "vertex"),
            ("openai.chat", "openai"),
        ] {
            assert_eq!(of_label(label).unwrap().name, name);
        }
    }

    #[test]
    fn ollamas_short_addresses_are_understood() {
        for (short, long) in [
            ("gpu", "http://gpu:11434"),
            (":9", "http://127.0.0.1:9"),
            ("[::1]/a", "http://[::1]:11434/a"),
            ("https://gpu", "https://gpu"),
        ] {
            assert_eq!(named("ollama").unwrap().whole_url(short), long);
        }
    }
}
