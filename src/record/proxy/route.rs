//! Requests to `/TOKEN/ROUTE/PATH`. The route alone decides the host, never the request.

use hyper::body::Incoming;
use hyper::header::{HOST, HeaderMap, HeaderValue, LOCATION};
use hyper::{Request, Response, StatusCode};

use super::{Shared, headers, refusal, relay};
use crate::http::Body;
use crate::record::address::{Entrance, TOKEN_HEADER, TOKEN_IN_HEADER};

/// Key prefixes, each with its issuer. The first match counts.
const ISSUERS: [(&str, &str); 11] = [
    ("sk-ant-", "Anthropic"),
    ("sk-or-", "OpenRouter"),
    ("sk-proj-", "OpenAI"),
    ("sk-svcacct-", "OpenAI"),
    ("AIza", "Google"),
    ("gsk_", "Groq"),
    ("xai-", "xAI"),
    ("pplx-", "Perplexity"),
    ("hf_", "Hugging Face"),
    ("nvapi-", "NVIDIA"),
    ("ghp_", "GitHub"),
];
/// Codex sends this header when it is signed in with ChatGPT, whose calls have another address.
const CHATGPT_HEADER: &str = "chatgpt-account-id";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const WRONG_ADDRESS: &str =
    "use the whole address that this recording gave; each run has a new one";

#[derive(Debug, Clone, Default)]
pub struct Route {
    /// Its part of the path.
    pub name: String,
    /// The scheme, host and port that its calls go to.
    pub origin: String,
    /// Set where nobody named an address, so that the calls go to the provider itself.
    pub own_api: Option<OwnApi>,
    /// The path prefix to replace with ChatGPT's address, if Codex is signed in with ChatGPT.
    pub chatgpt_base: Option<String>,
}

#[derive(Debug, Clone, Copy)]
pub struct OwnApi {
    /// As [`ISSUERS`] names it.
    pub issuer: &'static str,
}

impl Route {
    /// The upstream's URL for `rest`, which is a path and query.
    fn url(&self, rest: &str, headers: &HeaderMap) -> String {
        if headers.contains_key(CHATGPT_HEADER)
            && let Some(base) = &self.chatgpt_base
            && let Some(endpoint) = rest.strip_prefix(base)
        {
            return format!("{CHATGPT_URL}{endpoint}");
        }
        // Vercel's SDK expects `/v1` in Anthropic's base URL, and Anthropic's own does not.
        if self.own_api.is_some() && rest.starts_with("/messages") {
            return format!("{}/v1{rest}", self.origin);
        }
        format!("{}{rest}", self.origin)
    }

    /// The issuer of a key that is not this provider's. A program may use another company's address
    /// while our variable is unset, so setting it could send that company's key to the wrong host.
    fn foreign_issuer(&self, keys: &[String]) -> Option<&'static str> {
        let own = self.own_api?.issuer;
        let issuer_of = |key: &String| ISSUERS.iter().find(|(start, _)| key.starts_with(start));
        let mut issuers = keys.iter().filter_map(issuer_of).map(|(_, issuer)| *issuer);
        issuers.find(|issuer| *issuer != own)
    }
}

pub async fn follow(mut request: Request<Incoming>, shared: &Shared) -> Response<Body> {
    let uri = request.uri().clone();
    let whole = uri.path_and_query().map_or("", |whole| whole.as_str());
    let (token, rest) = first_segment(whole);
    let (name, rest) = first_segment(rest);
    let in_header = request.headers_mut().remove(TOKEN_HEADER);
    if !is_admitted(&shared.settings.entrance, token, in_header) {
        return refusal(StatusCode::FORBIDDEN, WRONG_ADDRESS);
    }
    let Some(route) = shared
        .settings
        .routes
        .iter()
        .find(|route| route.name == name)
    else {
        return refusal(StatusCode::NOT_FOUND, WRONG_ADDRESS);
    };
    if let Some(issuer) = route.foreign_issuer(&headers::keys(request.headers(), &uri)) {
        let message = format!(
            "a key from {issuer} was not sent to {}; name its address with --upstream",
            route.origin
        );
        (shared.settings.warn)(message.clone());
        return refusal(StatusCode::FORBIDDEN, &message);
    }
    let Ok(upstream) = route.url(rest, request.headers()).parse() else {
        return refusal(StatusCode::BAD_REQUEST, "the path is not valid");
    };
    *request.uri_mut() = upstream;
    request.headers_mut().remove(HOST);
    let mut response = relay::record(request, shared).await;
    let own_base = format!("/{token}/{name}");
    keep_redirect_here(response.headers_mut(), &route.origin, &own_base);
    response
}

fn is_admitted(entrance: &Entrance, in_path: &str, in_header: Option<HeaderValue>) -> bool {
    match in_header {
        Some(token) if in_path == TOKEN_IN_HEADER => entrance.is_token(token.as_bytes()),
        _ => entrance.is_token(in_path.as_bytes()),
    }
}

/// `a` and `/b?c` for `/a/b?c`. The rest starts with `/` or `?`, so it cannot change a host.
fn first_segment(path: &str) -> (&str, &str) {
    let path = path.strip_prefix('/').unwrap_or(path);
    path.split_at(path.find(['/', '?']).unwrap_or(path.len()))
}

/// A redirect within the upstream must come back through us, or the client would drop its key.
fn keep_redirect_here(headers: &mut HeaderMap, origin: &str, own_base: &str) {
    let Some(location) = headers.get(LOCATION).and_then(|value| value.to_str().ok()) else {
        return;
    };
    let path = location.strip_prefix(origin).unwrap_or(location);
    if path.starts_with('/')
        && !path.starts_with("//")
        && let Ok(here) = HeaderValue::try_from(format!("{own_base}{path}"))
    {
        headers.insert(LOCATION, here);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(issuer: &'static str) -> Route {
        Route {
            origin: "https://api.test".into(),
            own_api: Some(OwnApi { issuer }),
            ..Route::default()
        }
    }

    #[test]
    fn another_companys_key_goes_only_where_the_user_said() {
        let keys = |start: &str| [format!("{start}made-up")];
        assert_eq!(
            own("OpenAI").foreign_issuer(&keys("sk-or-")),
            Some("OpenRouter")
        );
        assert_eq!(own("OpenAI").foreign_issuer(&keys("sk-proj-")), None);
        assert_eq!(own("Anthropic").foreign_issuer(&keys("sk-ant-")), None);
        assert_eq!(Route::default().foreign_issuer(&keys("sk-or-")), None);
    }

    #[test]
    fn each_client_gets_the_address_that_it_would_have_used() {
        let mut headers = HeaderMap::new();
        for path in ["/messages", "/v1/messages"] {
            assert_eq!(
                own("Anthropic").url(path, &headers),
                "https://api.test/v1/messages"
            );
        }
        let codex = Route {
            chatgpt_base: Some("/v1".into()),
            ..own("OpenAI")
        };
        assert_eq!(
            codex.url("/v1/responses", &headers),
            "https://api.test/v1/responses"
        );
        headers.insert(CHATGPT_HEADER, HeaderValue::from_static("1"));
        assert_eq!(
            codex.url("/v1/responses", &headers),
            format!("{CHATGPT_URL}/responses")
        );
    }
}
