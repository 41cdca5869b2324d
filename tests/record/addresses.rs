//! Who may use the proxy, and where a call may go.

use crate::mock::{Mock, Reply};
use crate::recording::{BEARER, Recording, question};
use crate::support::Sandbox;

fn answering() -> Mock {
    Mock::start(|_| Reply::chat("Hello."))
}

#[test]
fn each_providers_calls_go_to_the_address_that_its_variable_had() {
    let [openai, anthropic, google, ollama] = [(); 4].map(|()| answering());
    let environment = [
        ("OPENAI_BASE_URL", &*format!("{}/team/v1/", openai.url())),
        ("ANTHROPIC_BASE_URL", &anthropic.url()),
        ("GOOGLE_GEMINI_BASE_URL", &google.url()),
        ("OLLAMA_HOST", &format!("127.0.0.1:{}", ollama.port())),
    ];
    let recording = Recording::start(Sandbox::new(), &["-o", "t.jsonl"], &environment);
    let calls = [
        ("OPENAI_BASE_URL", "chat/completions", &openai, "/team/v1/"),
        ("ANTHROPIC_BASE_URL", "/v1/messages", &anthropic, ""),
        (
            "GOOGLE_GEMINI_BASE_URL",
            "/v1beta/models/g:generateContent",
            &google,
            "",
        ),
        ("OLLAMA_HOST", "/api/chat", &ollama, ""),
    ];
    for (variable, path, mock, base) in calls {
        recording.post(variable, path, &[], &question("Hi"));
        let targets: Vec<_> = mock
            .received()
            .iter()
            .map(|request| request.target().to_owned())
            .collect();
        assert_eq!(targets, [format!("{base}{path}")]);
    }
    assert_eq!(recording.stop().lines.len(), 4);
}

#[test]
fn an_upstream_for_one_provider_leaves_the_others_where_they_were() {
    let [before, after] = [(); 2].map(|()| answering());
    let environment = [
        ("OPENAI_BASE_URL", &*before.url()),
        ("ANTHROPIC_BASE_URL", &before.url()),
    ];
    let args = ["--upstream", &format!("OpenAI={}", after.url())];
    let recording = Recording::start(Sandbox::new(), &args, &environment);
    recording.chat("Hi");
    recording.post("ANTHROPIC_BASE_URL", "/v1/messages", &[], &question("Hi"));
    assert_eq!(after.received()[0].target(), "/chat/completions");
    assert_eq!(before.received()[0].target(), "/v1/messages");
}

#[test]
fn without_this_runs_token_nothing_is_relayed() {
    let mock = answering();
    let recording = Recording::of(&mock);
    let (mut connection, base) = recording.open("OPENAI_BASE_URL");
    let (_, route) = base[1..].split_once('/').unwrap();
    let other_run = Recording::of(&mock).open("OPENAI_BASE_URL").1;
    let requests = [
        "POST /v1/chat/completions".to_owned(),
        format!("POST {other_run}/chat/completions"),
        format!("POST /-/{route}/chat/completions"),
        format!("OPTIONS //{route}/chat/completions"),
        format!("POST {}/v1/chat/completions", mock.url()),
        format!("CONNECT 127.0.0.1:{}", mock.port()),
    ];
    for request in requests {
        let response = connection
            .ask(&request, &["Origin: http://page.test"], b"")
            .unwrap();
        assert!([403, 407].contains(&response.status()), "{request}");
        assert_eq!(response.header("Access-Control-Allow-Origin"), None);
    }
    assert!(mock.received().is_empty());
}

#[test]
fn nothing_in_a_request_chooses_its_host() {
    let [chosen, other] = [(); 2].map(|()| answering());
    let recording = Recording::of(&chosen);
    let there = format!("127.0.0.1:{}", other.port());
    for path in [
        format!("@{there}/a"),
        format!("//{there}/a"),
        format!("/../../{there}"),
        format!("?@{there}"),
    ] {
        recording.post(
            "ANTHROPIC_BASE_URL",
            &path,
            &[BEARER, &format!("Host: {there}")],
            &question("Hi"),
        );
    }
    assert!(other.received().is_empty() && !chosen.received().is_empty());
}

#[test]
fn any_services_variable_that_has_a_value_is_followed_and_no_other_is_set() {
    for variable in [
        "GROQ_API_BASE",
        "AZURE_OPENAI_ENDPOINT",
        "LITELLM_PROXY_API_BASE",
    ] {
        let mock = answering();
        let environment = [(variable, &*mock.url()), ("OPENAI_BASE_URL", " ")];
        let recording = Recording::start(Sandbox::new(), &["-o", "t.jsonl"], &environment);
        assert_eq!(recording.base_url_variables(), [variable]);
        recording.post(variable, "/chat/completions", &[], &question("Hi"));
        assert_eq!(mock.received()[0].target(), "/chat/completions");
        assert_eq!(recording.stop().lines.len(), 1);
    }
}

#[test]
fn an_address_that_is_signed_keeps_its_value_and_is_recorded_by_the_proxy() {
    let mock = answering();
    let environment = [("ANTHROPIC_BEDROCK_BASE_URL", &*mock.url())];
    let recording = Recording::start(Sandbox::new(), &["-o", "t.jsonl"], &environment);
    assert_eq!(recording.base_url_variables(), [""; 0]);
    let (mut connection, _) = recording.open("HTTP_PROXY");
    let request = format!("POST {}/model/m/invoke", mock.url());
    let headers = [&*recording.login(), "X-First: 1", "X-Second: 2"];
    connection.ask(&request, &headers, &question("Hi")).unwrap();
    let received = mock.received().remove(0);
    let names: Vec<_> = received.headers.iter().map(|(name, _)| name).collect();
    assert_eq!(names, ["Host", "X-First", "X-Second", "Content-Length"]);
    assert_eq!(recording.stop().lines.len(), 1);
}

#[test]
fn an_upload_follows_the_address_that_its_reply_gave() {
    let given = "https://files.test/upload/v1beta/files?upload_id=made-up-id";
    let mock = Mock::start(move |_| Reply::bytes("{}").header("X-Goog-Upload-URL", given));
    let environment = [("GOOGLE_GEMINI_BASE_URL", &*mock.url())];
    let recording = Recording::start(Sandbox::new(), &[], &environment);
    let started = recording.post("GOOGLE_GEMINI_BASE_URL", "/upload/v1beta/files", &[], b"{}");
    assert_eq!(started.header("X-Goog-Upload-URL"), Some(given));
    // The SDK puts its base URL's host in that address, and none of its path.
    let (mut connection, _) = recording.open("GOOGLE_GEMINI_BASE_URL");
    let mut upload = |id| {
        let request = format!("POST /upload/v1beta/files?upload_id={id}");
        connection.ask(&request, &[], b"A file.").unwrap().status()
    };
    assert_eq!([upload("made-up-id"), upload("a-guess")], [200, 403]);
    assert_eq!(mock.received()[1].text(), "A file.");
}

#[test]
fn naming_a_provider_sets_its_variables_and_no_others() {
    let recording = Recording::start(Sandbox::new(), &["--upstream", "openai"], &[]);
    assert_eq!(
        recording.base_url_variables(),
        ["OPENAI_API_BASE", "OPENAI_BASE_URL"]
    );
    assert!(recording.variables["OPENAI_BASE_URL"].ends_with("/v1"));
}

#[test]
fn naming_a_provider_hides_no_address_that_the_program_would_find_elsewhere() {
    let sandbox = Sandbox::new();
    sandbox.write(
        ".env",
        "\u{FEFF}export OPENAI_BASE_URL = \"https://gateway.test/v1\"\r\n# OLLAMA_HOST=gpu\r\n",
    );
    let environment = [
        ("ANTHROPIC_API_BASE", "https://other.test"),
        ("GOOGLE_GEMINI_BASE_URL", "nonsense"),
    ];
    let args = ["openai", "anthropic", "google", "ollama"].map(|name| ["--upstream", name]);
    let recording = Recording::start(sandbox, args.as_flattened(), &environment);
    assert_eq!(
        recording.base_url_variables(),
        ["ANTHROPIC_API_BASE", "OLLAMA_HOST"]
    );
    let said = recording.stop().said;
    assert!(
        said.contains(".env sets OPENAI_BASE_URL") && said.contains("--upstream openai=URL"),
        "{said}"
    );
    assert!(
        said.contains("GOOGLE_GEMINI_BASE_URL is not an http"),
        "{said}"
    );
}

#[test]
fn a_proxy_that_only_a_dotenv_file_names_is_not_hidden() {
    let sandbox = Sandbox::new();
    sandbox.write(".env", "https_proxy=http://proxy.test:3128");
    let recording = Recording::start(sandbox, &[], &[]);
    assert!(!recording.variables.contains_key("HTTPS_PROXY"));
    assert!(recording.stop().said.contains("export HTTPS_PROXY"));
}

#[test]
fn a_dotenv_file_counts_however_it_was_saved() {
    let line = "OPENAI_BASE_URL=https://gateway.test/v1\n";
    let utf16 = format!("\u{FEFF}{line}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1 = [b"# caf\xE9\n", line.as_bytes()].concat();
    for content in [utf16, latin1, line.replace('=', ": ").into()] {
        let sandbox = Sandbox::new();
        sandbox.write(".env.local", content);
        let recording = Recording::start(sandbox, &["--upstream", "openai"], &[]);
        assert!(!recording.variables.contains_key("OPENAI_BASE_URL"));
    }
}

#[test]
fn calls_leave_by_the_users_proxy_and_the_program_bypasses_it_for_us() {
    let proxy = answering();
    let url = format!("http://ada:pw@127.0.0.1:{}", proxy.port());
    let environment = [("HTTP_PROXY", &*url), ("NO_PROXY", "intranet.test")];
    let recording = Recording::start(
        Sandbox::new(),
        &["--upstream", "http://model.test"],
        &environment,
    );
    assert_eq!(
        recording.variables["no_proxy"],
        "intranet.test,localhost,127.0.0.1"
    );
    assert_eq!(recording.chat("Hi").status(), 200);
    let received = &proxy.received()[0];
    assert_eq!(received.target(), "http://model.test/v1/chat/completions");
    assert_eq!(
        received.header("Proxy-Authorization"),
        Some("Basic YWRhOnB3")
    );
}

#[test]
fn loopback_never_goes_to_the_users_proxy() {
    let [proxy, model] = [(); 2].map(|()| answering());
    let environment = [
        ("ALL_PROXY", &*proxy.url()),
        ("OPENAI_BASE_URL", &model.url()),
    ];
    let recording = Recording::start(Sandbox::new(), &[], &environment);
    recording.chat("Hi");
    assert_eq!([proxy.received().len(), model.received().len()], [0, 1]);
}

#[test]
fn the_program_bypasses_us_for_loopback_and_its_own_exceptions_but_for_no_models_host() {
    for (own, given) in [
        ("", "localhost,127.0.0.1"),
        ("*", "localhost,127.0.0.1"),
        (
            "*.corp, .openai.com,db:5432",
            "*.corp,db:5432,localhost,127.0.0.1",
        ),
        ("shop.openai.azure.com,localhost", "localhost,127.0.0.1"),
    ] {
        let recording = Recording::start(Sandbox::new(), &[], &[("NO_PROXY", own)]);
        assert_eq!(recording.variables["no_proxy"], given);
        assert!(!recording.variables.contains_key("HTTP_PROXY"));
    }
}

#[test]
fn mistakes_in_the_options_say_what_to_give() {
    let taken = answering();
    for (args, advice) in [
        (["--upstream", "localhost:8080"], "a whole URL"),
        (
            ["--upstream", "openia=http://a.test"],
            "the providers are anthropic, azure",
        ),
        (["--upstream", "azure"], "--upstream azure=URL"),
        (["--intercept", "a test"], "one host"),
        (["--port", &taken.port().to_string()], "cannot listen"),
    ] {
        let run = Sandbox::new().run(&["record", args[0], args[1], "--", "true"]);
        assert!(run.code == 2 && run.stderr.contains(advice), "{run:?}");
    }
}
