//! Which key goes to which address. Nothing here opens a connection.

use std::sync::Arc;

use promptscope::internals::config::{Folders, Server};
use promptscope::internals::experiment::{Destination, Setup};
use promptscope::internals::provider::named;
use promptscope::internals::provider::service;
use promptscope::tokens::Models;

fn variable(name: &str) -> Option<String> {
    let value = match name {
        "OPENAI_API_KEY" | "ANTHROPIC_API_KEY" | "GATEWAY_KEY" | "GROQ_API_KEY" => "made-up",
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
    let maker = named(api).unwrap().endpoint().unwrap().maker();
    Destination::of(maker, maker, &setup)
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
        (
            "anthropic",
            Some("https://api.openai.com/v1"),
            Some("OPENAI_API_KEY"),
        ),
        ("anthropic", Some("http://localhost:8000"), None),
        ("openai-chat", Some("http://api.openai.com"), None),
        (
            "openai-chat",
            Some("https://api.openai.com@gateway.test"),
            None,
        ),
        ("openai-chat", Some("https://gateway.test/v1"), None),
        (
            "openai-chat",
            Some("https://api.groq.com"),
            Some("GROQ_API_KEY"),
        ),
    ] {
        assert_eq!(
            destination(api, url, None)
                .unwrap()
                .key_variable()
                .as_deref(),
            key,
            "{api} {url:?}"
        );
    }
    let named = destination(
        "openai-chat",
        Some("https://gateway.test"),
        Some("GATEWAY_KEY"),
    );
    assert_eq!(
        named.unwrap().key_variable().as_deref(),
        Some("GATEWAY_KEY")
    );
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
fn a_variable_with_the_makers_own_address_is_no_choice_for_anothers_turn() {
    let variable = |name: &str| match name {
        "OPENAI_BASE_URL" => Some("https://api.openai.com/v1".to_owned()),
        "OPENAI_API_KEY" => Some("made-up".to_owned()),
        _ => None,
    };
    let folders = Folders::under("unused".as_ref());
    let setup = Setup::new(
        folders,
        Models::builtin().into(),
        Default::default(),
        variable,
    );
    let [openai, azure] = ["openai", "azure"].map(|name| service::named(name).unwrap());
    assert!(Destination::of(openai, openai, &setup).is_ok());
    assert!(Destination::of(openai, azure, &setup).is_err());
}
