//! Which key goes to which address. Nothing here opens a connection.

use std::sync::Arc;

use promptscope::internals::config::{Folders, Server};
use promptscope::internals::experiment::{Destination, Setup};
use promptscope::internals::provider::named;
use promptscope::tokens::Models;

fn variable(name: &str) -> Option<String> {
    let value = match name {
        "OPENAI_API_KEY" | "ANTHROPIC_API_KEY" | "GATEWAY_KEY" => "made-up",
        "OPENAI_BASE_URL" => "http://127.0.0.1:8000/v1",
        _ => return None,
    };
    Some(value.to_owned())
}

fn destination(
    api: &str,
    url: Option<&str>,
    key_variable: Option<&str>,
) -> promptscope::Result<Destination> {
    let folders = Folders::under("unused".as_ref());
    let models = Arc::new(Models::load(&folders).unwrap());
    let server = url.map(|url| Server {
        url: url.into(),
        key_variable: key_variable.map(Into::into),
        model: None,
    });
    let setup = Setup {
        server,
        ..Setup::new(folders, models, Default::default(), variable)
    };
    Destination::of(named(api).unwrap().endpoint().unwrap(), &setup)
}

#[test]
fn a_providers_key_goes_only_where_it_belongs() {
    for (api, url, key) in [
        ("openai-chat", None, Some("OPENAI_API_KEY")),
        ("anthropic", None, Some("ANTHROPIC_API_KEY")),
        (
            "openai-chat",
            Some("https://api.openai.com"),
            Some("OPENAI_API_KEY"),
        ),
        (
            "anthropic",
            Some("http://localhost:9000"),
            Some("ANTHROPIC_API_KEY"),
        ),
        ("anthropic", Some("https://api.openai.com/v1"), None),
        ("anthropic", Some("http://localhost:8000"), None),
        ("openai-chat", Some("http://api.openai.com"), None),
        (
            "openai-chat",
            Some("https://api.openai.com@gateway.test"),
            None,
        ),
        ("openai-chat", Some("https://gateway.test/v1"), None),
    ] {
        assert_eq!(
            destination(api, url, None).unwrap().key_variable(),
            key,
            "{api} {url:?}"
        );
    }
    let named = destination(
        "openai-chat",
        Some("https://gateway.test"),
        Some("GATEWAY_KEY"),
    );
    assert_eq!(named.unwrap().key_variable(), Some("GATEWAY_KEY"));
}

#[test]
fn with_no_key_and_no_address_it_says_how_to_use_a_local_model() {
    let error = destination("gemini", None, None).err().unwrap().to_string();
    assert!(
        error.contains("--url http://localhost") && error.contains("GEMINI_API_KEY"),
        "{error}"
    );
}

#[test]
fn an_address_may_have_its_version_or_its_whole_path() {
    for (api, given, path, whole) in [
        (
            "openai-chat",
            "",
            "/chat/completions",
            "/v1/chat/completions",
        ),
        (
            "openai-chat",
            "/v1/chat/completions",
            "/chat/completions",
            "/v1/chat/completions",
        ),
        (
            "openai-responses",
            "/openai/?v=2",
            "/responses",
            "/openai/responses?v=2",
        ),
        ("anthropic", "/team/v1/", "/messages", "/team/v1/messages"),
        (
            "gemini",
            "/v1beta",
            "/models/m:s?alt=sse",
            "/v1beta/models/m:s?alt=sse",
        ),
        ("ollama-chat", "/v1", "/chat", "/api/chat"),
    ] {
        let destination = destination(api, Some(&format!("http://a.test{given}")), None).unwrap();
        assert_eq!(destination.url(path), format!("http://a.test{whole}"));
    }
}
