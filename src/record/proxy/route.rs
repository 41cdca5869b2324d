//! Requests to `/TOKEN/ROUTE/PATH`. The route alone decides the host, never the request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use hyper::body::Incoming;
use hyper::header::{HOST, HeaderMap, HeaderValue, LOCATION};
use hyper::{Request, StatusCode, Uri};

use super::{Answer, Peer, Shared, exchange, headers, locked, refusal};
use crate::provider::service::{self, Service};
use crate::record::address::{TOKEN_HEADER, TOKEN_IN_HEADER};

const WRONG_ADDRESS: &str =
    "use the whole address that this recording gave; each run has a new one";
const MOST_UPLOADS: usize = 1000;

#[derive(Debug, Clone, Default)]
pub struct Route {
    /// Its part of the path.
    pub name: String,
    /// The scheme, host and port that its calls go to.
    pub origin: String,
    pub choice: Choice,
    pub detour: Option<Detour>,
}

/// Who chose a route's address.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Choice {
    /// The program, which would have gone there without us.
    #[default]
    Program,
    /// The user, with `--upstream URL`.
    Url,
    /// The user, with `--upstream PROVIDER`. It is that service's own address.
    Service(&'static Service),
}

/// Another address, for a client that has two and shows by a header which it would have used.
#[derive(Debug, Clone)]
pub struct Detour {
    pub header: &'static str,
    /// The start of the path that `url` takes the place of.
    pub base: String,
    pub url: &'static str,
}

impl Route {
    /// The upstream's URL for `rest`, which is a path and query.
    fn url(&self, rest: &str, headers: &HeaderMap) -> String {
        if let Some(detour) = &self.detour
            && headers.contains_key(detour.header)
            && let Some(endpoint) = rest.strip_prefix(&detour.base)
        {
            return format!("{}{endpoint}", detour.url);
        }
        match self.choice {
            Choice::Service(service) => format!("{}{}", self.origin, service.mended_path(rest)),
            _ => format!("{}{rest}", self.origin),
        }
    }

    /// The issuer of a key that is not this service's. A program may use another company's address
    /// while a variable is unset, so setting it could send that company's key to the wrong host.
    fn foreign_issuer(&self, request: &Request<impl Sized>) -> Option<&'static Service> {
        let Choice::Service(own) = self.choice else {
            return None;
        };
        let keys = headers::keys(request.headers(), request.uri());
        let mut issuers = keys.iter().filter_map(|key| service::of_key(key));
        issuers.find(|issuer| issuer.name != own.name)
    }
}

/// The addresses that replies have given for uploads, each with its route's name.
///
/// Google's SDKs put our host in such an address and keep its path, which lacks the token. Its query
/// holds an id that only the program has seen, so it may stand for the token.
#[derive(Default)]
pub struct Uploads(Mutex<VecDeque<(String, String)>>);

impl Uploads {
    fn note(&self, reply: &HeaderMap, route: &Route) {
        let given = headers::as_text(reply).filter(|(name, _)| name.ends_with("-upload-url"));
        for url in given.filter_map(|(_, url)| url.parse::<Uri>().ok()) {
            let Some(query) = url.query() else { continue };
            let mut uploads = locked(&self.0);
            uploads.push_front((format!("{}?{query}", url.path()), route.name.clone()));
            uploads.truncate(MOST_UPLOADS);
        }
    }

    fn route_name(&self, path_and_query: &str) -> Option<String> {
        let uploads = locked(&self.0);
        let (_, name) = uploads.iter().find(|(given, _)| given == path_and_query)?;
        Some(name.clone())
    }
}

pub async fn follow(mut request: Request<Incoming>, peer: &Arc<Peer>) -> Answer {
    let shared = &peer.shared;
    let uri = request.uri().clone();
    let whole = uri.path_and_query().map_or("", |whole| whole.as_str());
    let Some((route, rest)) = find(whole, request.headers(), shared) else {
        return Ok(refusal(StatusCode::FORBIDDEN, WRONG_ADDRESS));
    };
    if let Some(issuer) = route.foreign_issuer(&request) {
        let message = format!(
            "a key from {} was not sent to {}; name its address with --upstream PROVIDER=URL",
            issuer.title, route.origin
        );
        (shared.settings.warn)(message.clone());
        return Ok(refusal(StatusCode::FORBIDDEN, &message));
    }
    if address_to(route.url(rest, request.headers()), &mut request).is_none() {
        return Ok(refusal(StatusCode::BAD_REQUEST, "the path is not valid"));
    }
    let mut response = match exchange::record(request, peer).await {
        // The program knows nothing of this address, so it is told what is wrong with it.
        Err(failure) if route.choice == Choice::Url => {
            refusal(StatusCode::BAD_GATEWAY, &failure.to_string())
        }
        answer => answer?,
    };
    shared.uploads.note(response.headers(), route);
    let own_base = &whole[..whole.len() - rest.len()];
    keep_redirect_here(response.headers_mut(), &route.origin, own_base);
    Ok(response)
}

/// The route that a request may take, and the rest of its path and query.
fn find<'a>(
    whole: &'a str,
    headers: &HeaderMap,
    shared: &'a Shared,
) -> Option<(&'a Route, &'a str)> {
    let named = |name: &str| {
        let mut routes = shared.settings.routes.iter();
        routes.find(|route| route.name == name)
    };
    let (in_path, rest) = first_segment(whole);
    let (name, rest) = first_segment(rest);
    let token = match headers.get(TOKEN_HEADER) {
        Some(token) if in_path == TOKEN_IN_HEADER => token.as_bytes(),
        _ => in_path.as_bytes(),
    };
    if shared.settings.entrance.is_token(token) {
        Some((named(name)?, rest))
    } else {
        Some((named(&shared.uploads.route_name(whole)?)?, whole))
    }
}

fn address_to(url: String, request: &mut Request<Incoming>) -> Option<()> {
    let url: Uri = url.parse().ok()?;
    let host = HeaderValue::from_str(url.authority()?.as_str()).ok()?;
    request.headers_mut().insert(HOST, host);
    *request.uri_mut() = url;
    Some(())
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

    fn to_own_address(name: &str) -> Route {
        Route {
            origin: "https://api.test".into(),
            choice: Choice::Service(service::named(name).unwrap()),
            ..Route::default()
        }
    }

    #[test]
    fn another_companys_key_goes_only_where_the_user_said() {
        let issuer = |route: Route, start: &str| {
            let key = format!("Bearer {start}made-up-for-tests");
            let request = Request::builder().header("authorization", key).body(());
            Some(route.foreign_issuer(&request.unwrap())?.name.as_str())
        };
        assert_eq!(
            issuer(to_own_address("openai"), "sk-or-"),
            Some("openrouter")
        );
        assert_eq!(issuer(to_own_address("openai"), "sk-proj-"), None);
        assert_eq!(issuer(to_own_address("anthropic"), "sk-ant-"), None);
        assert_eq!(issuer(Route::default(), "sk-or-"), None);
    }

    #[test]
    fn each_client_gets_the_address_that_it_would_have_used() {
        let mut headers = HeaderMap::new();
        for (name, asked, meant) in [
            ("anthropic", "/messages", "/v1/messages"),
            ("anthropic", "/v1/messages", "/v1/messages"),
            ("groq", "/openai/v1/openai/v1/models", "/openai/v1/models"),
        ] {
            let url = to_own_address(name).url(asked, &headers);
            assert_eq!(url, format!("https://api.test{meant}"));
        }
        let mut route = to_own_address("openai");
        route.detour = Some(Detour {
            header: "account",
            base: "/v1".into(),
            url: "https://other.test/api",
        });
        assert_eq!(route.url("/v1/a", &headers), "https://api.test/v1/a");
        headers.insert("account", HeaderValue::from_static("1"));
        assert_eq!(route.url("/v1/a", &headers), "https://other.test/api/a");
    }
}
