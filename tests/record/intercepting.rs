//! `--intercept`. The made-up hosts are reached through a mock that stands for the user's proxy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::mock::{Connection, Mock, Reply};
use crate::recording::{BEARER, Recording, question};
use crate::support::Sandbox;

/// A recording that intercepts `model.test`, and the user's proxy, which leads only to `server`.
fn intercepting(server: &Mock, is_trusted: bool) -> (Recording, Mock) {
    let tunnel = Reply::tunnel_to(server);
    let proxy = Mock::start(move |_| tunnel());
    let sandbox = Sandbox::new();
    sandbox.write("company.pem", server.certificate.as_ref().unwrap());
    let url = proxy.url();
    let roots = sandbox.path("company.pem");
    let mut environment = vec![("HTTPS_PROXY", &*url), ("NO_PROXY", "intranet.test")];
    if is_trusted {
        environment.push(("REQUESTS_CA_BUNDLE", roots.to_str().unwrap()));
    }
    let args = ["-o", "t.jsonl", "--intercept", "model.test"];
    (Recording::start(sandbox, &args, &environment), proxy)
}

fn login(recording: &Recording) -> String {
    let url = recording.variables["HTTPS_PROXY"]
        .strip_prefix("http://")
        .unwrap();
    let (login, _) = url.split_once('@').unwrap();
    format!("Proxy-Authorization: Basic {}", STANDARD.encode(login))
}

fn tunnel(recording: &Recording, host: &str) -> Connection {
    let (mut connection, _) = recording.open("HTTPS_PROXY");
    connection
        .send(&format!("CONNECT {host}:443"), &[&login(recording)], b"")
        .unwrap();
    assert_eq!(connection.head().unwrap().status(), 200);
    connection
}

fn roots(recording: &Recording, variable: &str) -> String {
    std::fs::read_to_string(&recording.variables[variable]).unwrap()
}

#[test]
fn a_fixed_address_is_recorded_and_no_key_of_the_authority_is_written() {
    let server = Mock::start_tls("model.test", |_| Reply::chat_stream("Over TLS."));
    let (recording, proxy) = intercepting(&server, true);
    for variable in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"] {
        let roots = roots(&recording, variable);
        assert!(!roots.contains("PRIVATE"));
        let mut connection = tunnel(&recording, "model.test").secure("model.test", &roots);
        let headers = [BEARER, "Host: model.test"];
        let response = connection.ask("POST /v1/chat/completions", &headers, &question("Hi"));
        assert!(response.unwrap().text().contains("TLS."));
    }
    assert_eq!(proxy.received()[0].target(), "model.test:443");
    assert_eq!(server.received()[0].header("Proxy-Authorization"), None);

    let file = recording.variables["SSL_CERT_FILE"].clone();
    let ended = recording.stop();
    assert_eq!(ended.lines.len(), 3);
    assert!(ended.shown().contains("Over TLS."));
    assert!(!std::path::Path::new(&file).exists());
}

#[test]
fn another_host_passes_unread_and_is_suggested() {
    let server = Mock::start_tls("other.test", |_| Reply::chat("Private."));
    let (recording, proxy) = intercepting(&server, true);
    // The program still trusts what it did before, and sees the host's own certificate.
    let own = server.certificate.as_ref().unwrap();
    assert!(roots(&recording, "REQUESTS_CA_BUNDLE").contains(own));
    let mut connection = tunnel(&recording, "other.test").secure("other.test", own);
    let response = connection.ask("POST /v1/chat/completions", &[], &question("Hi"));
    assert!(response.unwrap().text().contains("Private."));
    assert_eq!(proxy.received()[0].target(), "other.test:443");
    let ended = recording.stop();
    assert!(ended.lines.is_empty());
    assert!(
        ended.said.contains("The program reached: other.test"),
        "{}",
        ended.said
    );
}

#[test]
fn an_upstream_with_an_unknown_or_a_wrong_certificate_gets_nothing() {
    for (name, is_trusted) in [("model.test", false), ("other.test", true)] {
        let server = Mock::start_tls(name, |_| Reply::chat("Hello."));
        let (recording, _proxy) = intercepting(&server, is_trusted);
        let roots = roots(&recording, "SSL_CERT_FILE");
        let mut connection = tunnel(&recording, "model.test").secure("model.test", &roots);
        let response = connection
            .ask("POST /v1/chat/completions", &[BEARER], &question("Hi"))
            .unwrap();
        assert!(
            response.status() == 502 && response.text().contains("certificate"),
            "{}",
            response.text()
        );
        assert!(server.received().is_empty());
    }
}

#[test]
fn only_this_runs_login_opens_a_tunnel() {
    let server = Mock::start_tls("model.test", |_| Reply::chat("Hello."));
    let (recording, proxy) = intercepting(&server, true);
    let wrong = format!(
        "Proxy-Authorization: Basic {}",
        STANDARD.encode("promptscope:guess")
    );
    for request in [
        "CONNECT model.test:443",
        "CONNECT other.test:443",
        "GET https://other.test/",
    ] {
        for headers in [&[][..], &[&*wrong]] {
            let (mut connection, _) = recording.open("HTTPS_PROXY");
            assert_eq!(connection.ask(request, headers, b"").unwrap().status(), 407);
        }
    }
    assert!(proxy.received().is_empty());
}

#[test]
fn a_local_model_with_a_fixed_plain_address_is_recorded() {
    let server = Mock::start(|_| Reply::chat("Local."));
    let args = ["-o", "t.jsonl", "--intercept", &server.url()];
    let recording = Recording::start(
        Sandbox::new(),
        &args,
        &[("no_proxy", "127.0.0.1,intranet.test")],
    );
    assert_eq!(recording.variables["NO_PROXY"], "intranet.test");
    let (mut connection, _) = recording.open("HTTP_PROXY");
    let request = format!("POST {}/v1/chat/completions", server.url());
    let response = connection.ask(&request, &[&login(&recording)], &question("Hi"));
    assert!(response.unwrap().text().contains("Local."));
    assert_eq!(server.received()[0].header("Proxy-Authorization"), None);
    assert_eq!(recording.stop().lines.len(), 1);
}
