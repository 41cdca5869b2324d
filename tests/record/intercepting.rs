//! `record` as the program's HTTPS proxy. Every host is played by a mock, which is reached through
//! another that stands for the user's own proxy.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::mock::{Connection, Mock, Reply};
use crate::recording::{BEARER, Recording, open_url, question};
use crate::support::Sandbox;

const CHAT: &str = "POST /v1/chat/completions";

/// A recording that also intercepts `model.test`, and the user's proxy, which leads only to `server`.
fn intercepting(server: &Mock, is_trusted: bool) -> (Recording, Mock) {
    let sandbox = Sandbox::new();
    let roots = if is_trusted {
        "company.pem"
    } else {
        "absent.pem"
    };
    let args = ["--intercept", "model.test"];
    behind_proxy(sandbox, server, &args, &[("REQUESTS_CA_BUNDLE", roots)])
}

fn behind_proxy(
    sandbox: Sandbox,
    server: &Mock,
    args: &[&str],
    more: &[(&str, &str)],
) -> (Recording, Mock) {
    let tunnel = Reply::tunnel_to(server);
    let proxy = Mock::start(move |_| tunnel());
    sandbox.write("company.pem", server.certificate.as_ref().unwrap());
    let url = proxy.url();
    let usual = [
        ("HTTPS_PROXY", &*url),
        ("REQUESTS_CA_BUNDLE", "company.pem"),
    ];
    let args = [&["-o", "t.jsonl"], args].concat();
    let recording = Recording::start(sandbox, &args, &[&usual, more].concat());
    (recording, proxy)
}

fn by_default(server: &Mock) -> (Recording, Mock) {
    behind_proxy(Sandbox::new(), server, &[], &[])
}

#[test]
fn a_model_service_is_recorded_with_no_base_url_and_gets_the_bytes_that_it_gets_directly() {
    for (host, path, service) in [
        ("made-up.api.openai.com", "/v1/chat/completions", "openai"),
        ("made-up.openai.azure.com", "/openai/v1/responses", "azure"),
        (
            "bedrock-runtime.made-up.amazonaws.com",
            "/model/m%3A0/invoke",
            "bedrock",
        ),
    ] {
        let server = Mock::start_tls(host, |_| {
            Reply::chat("Hello.").header("Keep-Alive", "timeout=5")
        });
        let (recording, proxy) = by_default(&server);
        assert_eq!(recording.base_url_variables(), [""; 0]);
        // A signature may cover any of these.
        let headers = [
            "X-Amz-Date: 20260301T101500Z",
            &format!("Host: {host}"),
            "Connection: keep-alive",
            "accept-encoding: gzip, deflate, br, made-up",
            BEARER,
        ];
        let own = server.certificate.as_ref().unwrap();
        let direct = Connection::open(server.port()).secure(host, own);
        let [without, with] = [direct, recording.https(host)].map(|mut connection| {
            let response = connection.ask(&format!("POST {path}"), &headers, &question("Hi"));
            format!("{:?}", response.unwrap())
        });
        assert_eq!(without, with);
        let received = server.received();
        assert_eq!(format!("{:?}", received[0]), format!("{:?}", received[1]));
        assert_eq!(proxy.received()[0].target(), format!("{host}:443"));
        assert_eq!(recording.stop().lines[0]["sent_to"]["service"], service);
    }
}

#[test]
fn a_gateways_address_stays_in_https_so_that_a_proxy_in_the_code_reads_no_key() {
    let server = Mock::start_tls("llm.corp.test", |_| Reply::chat("Hello."));
    let gateway = [("OPENAI_BASE_URL", "https://llm.corp.test/v1")];
    let (recording, _proxy) = behind_proxy(Sandbox::new(), &server, &[], &gateway);
    let local = recording.variables["OPENAI_BASE_URL"].strip_prefix("https://");
    let (connection, base) = open_url(&format!("http://{}", local.unwrap()));
    let mut connection = connection.secure("127.0.0.1", &recording.roots("SSL_CERT_FILE"));
    let request = format!("POST {base}/chat/completions");
    let answer = connection.ask(&request, &[BEARER], &question("Hi"));
    assert_eq!(answer.unwrap().status(), 200);
    assert_eq!(server.received()[0].target(), "/v1/chat/completions");
    assert_eq!(recording.stop().lines.len(), 1);

    let asked = Recording::start(Sandbox::new(), &["--upstream", "openai"], &gateway);
    assert!(asked.variables["OPENAI_BASE_URL"].starts_with("http://127.0.0.1:"));

    // Here the program is not given our certificate.
    let sandbox = Sandbox::new();
    sandbox.write(".env", "HTTPS_PROXY=http://proxy.test:3128");
    let untrusting = Recording::start(sandbox, &[], &gateway);
    assert_eq!(untrusting.base_url_variables(), [""; 0]);
}

#[test]
fn a_turn_keeps_its_version_and_beta_headers_and_no_other() {
    let server = Mock::start_tls("model.test", |_| Reply::chat("Hello."));
    let (recording, _proxy) = intercepting(&server, true);
    let headers = [
        "Anthropic-Version: 2023-06-01",
        "anthropic-beta: a-1,b-2",
        "X-Team: blue",
        BEARER,
    ];
    let mut connection = recording.https("model.test");
    connection
        .ask("POST /v1/messages", &headers, &question("Hi"))
        .unwrap();
    let kept = json!({"anthropic-version": "2023-06-01", "anthropic-beta": "a-1,b-2"});
    assert_eq!(
        recording.stop().lines[0]["sent_to"],
        json!({"service": "other", "headers": kept})
    );
}

#[test]
fn the_settings_and_a_dotenv_file_add_hosts() {
    for (file, content) in [
        (
            "config/promptscope/config.toml",
            "intercept = ['*.corp.test']",
        ),
        (".env", "OPENAI_BASE_URL='https://llm.corp.test/v1' # ours"),
    ] {
        let server = Mock::start_tls("llm.corp.test", |_| Reply::chat("Hello."));
        let sandbox = Sandbox::new();
        sandbox.write(file, content);
        let (recording, _proxy) = behind_proxy(sandbox, &server, &[], &[]);
        assert_eq!(recording.base_url_variables(), [""; 0]);
        let mut connection = recording.https("llm.corp.test");
        connection.ask(CHAT, &[], &question("Hi")).unwrap();
        assert_eq!(recording.stop().lines[0]["sent_to"]["service"], "other");
    }
}

#[test]
fn a_variable_at_a_known_host_keeps_its_value_unless_its_provider_is_named() {
    let server = Mock::start_tls("made-up.openai.azure.com", |_| Reply::chat("Hello."));
    let environment = [(
        "OPENAI_BASE_URL",
        "https://made-up.openai.azure.com/openai/v1",
    )];
    let (recording, _proxy) = behind_proxy(Sandbox::new(), &server, &[], &environment);
    assert_eq!(recording.base_url_variables(), [""; 0]);
    let said = recording.stop().said;
    assert!(
        said.contains("promptscope record -o t.jsonl --upstream openai\n"),
        "{said}"
    );

    let args = ["--upstream", "openai"];
    let (recording, proxy) = behind_proxy(Sandbox::new(), &server, &args, &environment);
    assert_eq!(recording.chat("Hi").status(), 200);
    assert_eq!(proxy.received()[0].target(), "made-up.openai.azure.com:443");
}

#[test]
fn a_client_that_rejects_our_certificate_is_let_through_from_then_on() {
    let server = Mock::start_tls("model.test", |_| Reply::chat("Pinned."));
    let (mut recording, _proxy) = intercepting(&server, true);
    let own = server.certificate.as_ref().unwrap();
    let ask = |recording: &Recording| {
        let mut connection = recording.tunnel("model.test").secure("model.test", own);
        connection.ask(CHAT, &[], &question("Hi"))
    };
    assert!(ask(&recording).is_err());
    recording.wait_for_message("did not accept our certificate for model.test");
    assert!(ask(&recording).unwrap().text().contains("Pinned."));
    assert!(recording.stop().lines.is_empty());
}

#[test]
fn a_client_that_speaks_only_http_2_is_let_through() {
    let server = Mock::start_tls("model.test", |_| Reply::chat("Unread."));
    let (recording, _proxy) = intercepting(&server, true);
    let own = server.certificate.as_ref().unwrap();
    let tunnel = recording.tunnel("model.test");
    let mut connection = tunnel.secure_with("model.test", own, |config| {
        config.alpn_protocols = vec![b"h2".into()];
    });
    assert_eq!(
        connection.ask(CHAT, &[], &question("Hi")).unwrap().status(),
        200
    );
    let said = recording.stop().said;
    assert!(
        said.contains("gRPC or other HTTP/2 to model.test"),
        "{said}"
    );
}

#[test]
fn a_web_socket_to_a_model_service_works() {
    let server = Mock::start(|_| Reply::echo_socket());
    let recording = Recording::start(Sandbox::new(), &["--intercept", &server.url()], &[]);
    let (mut connection, _) = recording.open("HTTPS_PROXY");
    let request = format!("CONNECT 127.0.0.1:{}", server.port());
    connection
        .ask(&request, &[&recording.login()], b"")
        .unwrap();
    let headers = ["Connection: Upgrade", "Upgrade: websocket"];
    let response = connection.ask("GET /v1/realtime", &headers, b"");
    assert_eq!(response.unwrap().status(), 101);
    connection.write(b"ping\n").unwrap();
    assert_eq!(connection.line().unwrap(), "ping");
}

#[test]
fn a_server_whose_own_certificate_the_user_trusts_is_accepted() {
    // As `openssl req -x509` makes them, with and without other names than the common one.
    for (other_names, common_name, status) in [
        (vec!["localhost".to_owned()], "made up", 200),
        (vec![], "localhost", 200),
        (vec![], "other.test", 502),
        (vec!["other.test".to_owned()], "localhost", 502),
    ] {
        let mut parameters = rcgen::CertificateParams::new(other_names).unwrap();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        parameters
            .distinguished_name
            .push(rcgen::DnType::CommonName, common_name);
        let server = Mock::start_tls_with(&parameters, |_| Reply::chat("Hello."));
        let sandbox = Sandbox::new();
        sandbox.write("own.pem", server.certificate.as_ref().unwrap());
        let args = [
            "--upstream",
            &format!("https://localhost:{}", server.port()),
        ];
        let recording = Recording::start(sandbox, &args, &[("SSL_CERT_FILE", "own.pem")]);
        assert_eq!(recording.chat("Hi").status(), status, "{common_name}");
    }
}

#[test]
fn a_fixed_address_is_recorded_and_no_key_of_the_authority_is_written() {
    let server = Mock::start_tls("model.test", |_| Reply::chat_stream("Over TLS."));
    let (recording, proxy) = intercepting(&server, true);
    for variable in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"] {
        let roots = recording.roots(variable);
        assert!(!roots.contains("PRIVATE"));
        let mut connection = recording.tunnel("model.test").secure("model.test", &roots);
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
fn a_gateway_in_the_programs_code_gets_its_own_calls_unread_and_is_suggested() {
    let server = Mock::start_tls("other.test", |_| Reply::chat("Private."));
    let (recording, proxy) = by_default(&server);
    // The program still trusts what it did before, and sees the host's own certificate.
    let own = server.certificate.as_ref().unwrap();
    assert!(recording.roots("REQUESTS_CA_BUNDLE").contains(own));
    let mut connection = recording.tunnel("other.test").secure("other.test", own);
    let response = connection.ask("POST /v1/chat/completions", &[], &question("Hi"));
    assert!(response.unwrap().text().contains("Private."));
    assert_eq!(proxy.received()[0].target(), "other.test:443");
    let ended = recording.stop();
    assert!(ended.lines.is_empty());
    assert!(
        ended
            .said
            .contains("promptscope record -o t.jsonl --intercept other.test\n"),
        "{}",
        ended.said
    );
}

#[test]
fn an_upstream_with_an_unknown_or_a_wrong_certificate_gets_nothing() {
    for (name, is_trusted) in [("model.test", false), ("other.test", true)] {
        let server = Mock::start_tls(name, |_| Reply::chat("Hello."));
        let (recording, _proxy) = intercepting(&server, is_trusted);
        let roots = recording.roots("SSL_CERT_FILE");
        let mut connection = recording.tunnel("model.test").secure("model.test", &roots);
        assert!(connection.ask(CHAT, &[BEARER], &question("Hi")).is_err());
        assert!(server.received().is_empty());
        let ended = recording.stop();
        assert!(
            ended.lines[0]["error"]
                .as_str()
                .unwrap()
                .contains("certificate")
        );
        assert!(
            ended.said.contains("no answer from model.test"),
            "{}",
            ended.said
        );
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
    assert_eq!(recording.variables["NO_PROXY"], "intranet.test,localhost");
    let (mut connection, _) = recording.open("HTTP_PROXY");
    let request = format!("POST {}/v1/chat/completions", server.url());
    let response = connection.ask(&request, &[&recording.login()], &question("Hi"));
    assert!(response.unwrap().text().contains("Local."));
    assert_eq!(server.received()[0].header("Proxy-Authorization"), None);
    assert_eq!(recording.stop().lines.len(), 1);
}
