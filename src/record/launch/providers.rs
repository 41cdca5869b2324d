//! The variables from which each provider's SDKs take their address.

use std::str::FromStr;

use crate::record::address::BaseUrl;

pub struct Provider {
    /// As `--upstream` names it.
    pub name: &'static str,
    /// The provider's own base URL.
    pub own_url: &'static str,
    /// Who issues its keys, if it needs any.
    pub issuer: Option<&'static str>,
    /// Set for every program, unless one of the provider's variables has a value already.
    pub usual: &'static [&'static str],
    /// Changed only if they have a value. Setting one would change which service a program uses.
    pub others: &'static [&'static str],
}

pub const OPENAI: Provider = Provider {
    name: "openai",
    own_url: "https://api.openai.com/v1",
    issuer: Some("OpenAI"),
    usual: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
    others: &["AZURE_OPENAI_ENDPOINT"],
};

pub const ANTHROPIC: Provider = Provider {
    name: "anthropic",
    own_url: "https://api.anthropic.com",
    issuer: Some("Anthropic"),
    usual: &["ANTHROPIC_BASE_URL"],
    others: &["ANTHROPIC_API_URL", "ANTHROPIC_API_BASE"],
};

pub const GOOGLE: Provider = Provider {
    name: "google",
    own_url: "https://generativelanguage.googleapis.com",
    issuer: Some("Google"),
    usual: &["GOOGLE_GEMINI_BASE_URL"],
    others: &["GEMINI_API_BASE"],
};

/// Its host depends on a region that a program may choose in code, so there is none to assume.
const VERTEX: Provider = Provider {
    name: "vertex",
    own_url: "",
    issuer: None,
    usual: &["GOOGLE_VERTEX_BASE_URL"],
    others: &["ANTHROPIC_VERTEX_BASE_URL"],
};

const OLLAMA: Provider = Provider {
    name: "ollama",
    own_url: "http://127.0.0.1:11434",
    issuer: None,
    usual: &["OLLAMA_HOST"],
    others: &["OLLAMA_API_BASE"],
};

pub const ALL: [&Provider; 5] = [&OPENAI, &ANTHROPIC, &GOOGLE, &VERTEX, &OLLAMA];

impl Provider {
    pub fn variables(&self) -> impl Iterator<Item = &'static str> {
        self.usual.iter().chain(self.others).copied()
    }

    /// A variable's value. Ollama's may lack the scheme, and then the host or the port too.
    pub fn parse(&self, value: &str) -> Option<BaseUrl> {
        if self.name != OLLAMA.name || value.contains("://") {
            return BaseUrl::parse(value);
        }
        let value = value.trim();
        let (address, path) = value.split_at(value.find('/').unwrap_or(value.len()));
        let (host, port) = match address.rsplit_once(':') {
            Some(parts) if !address.ends_with(']') => parts,
            _ => (address, "11434"),
        };
        let host = if host.is_empty() { "127.0.0.1" } else { host };
        BaseUrl::parse(&format!("http://{host}:{port}{path}"))
    }

    /// The address that `--upstream` gives this provider. One that names it wins.
    pub fn upstream(&self, upstreams: &[Upstream]) -> Option<BaseUrl> {
        let last_for = |provider| upstreams.iter().rfind(|given| given.provider == provider);
        if let Some(named) = last_for(Some(self.name)) {
            return Some(named.url.clone());
        }
        // One server may speak several APIs, and only OpenAI's base URL includes the version.
        let mut url = last_for(None)?.url.clone();
        if self.name != OPENAI.name {
            url.rest = url.rest.trim_end_matches("/v1").to_owned();
        } else if url.rest.is_empty() {
            url.rest = "/v1".to_owned();
        }
        Some(url)
    }
}

/// `URL` or `PROVIDER=URL`.
#[derive(Debug, Clone)]
pub struct Upstream {
    /// `None` stands for every provider.
    provider: Option<&'static str>,
    url: BaseUrl,
}

impl FromStr for Upstream {
    type Err = String;

    fn from_str(text: &str) -> Result<Upstream, String> {
        let names = ALL.map(|provider| provider.name);
        let (provider, url) = match text.split_once('=') {
            Some((name, url)) if !name.contains('/') => {
                let known = names.iter().find(|known| name.eq_ignore_ascii_case(known));
                let advice = || format!("the providers are {}", names.join(", "));
                (Some(*known.ok_or_else(advice)?), url)
            }
            _ => (None, text),
        };
        let url =
            BaseUrl::parse(url).ok_or("give a whole URL, such as http://localhost:8080/v1")?;
        Ok(Upstream { provider, url })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn whole(url: BaseUrl) -> String {
        url.origin + &url.rest
    }

    #[test]
    fn ollamas_short_addresses_are_understood() {
        for (short, long) in [
            ("gpu", "http://gpu:11434"),
            (":9", "http://127.0.0.1:9"),
            ("[::1]/a", "http://[::1]:11434/a"),
            ("https://gpu", "https://gpu"),
        ] {
            assert_eq!(whole(OLLAMA.parse(short).unwrap()), long);
        }
    }

    #[test]
    fn one_upstream_serves_every_api_with_or_without_its_version() {
        for given in ["http://gpu:8080", "http://gpu:8080/v1/"] {
            let upstreams = ["google=http://g/v1", given].map(|text| text.parse().unwrap());
            let urls =
                [OPENAI, ANTHROPIC, GOOGLE].map(|api| whole(api.upstream(&upstreams).unwrap()));
            assert_eq!(
                urls,
                ["http://gpu:8080/v1", "http://gpu:8080", "http://g/v1"]
            );
        }
    }
}
