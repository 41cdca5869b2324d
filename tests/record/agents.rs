//! Coding agents, each played by a script that shows what it was given and then waits.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::mock::{Mock, Reply};
use crate::recording::{open_url, question};
use crate::support::Sandbox;

struct Agent {
    recorder: Child,
    arguments: Vec<String>,
    variables: Vec<String>,
}

impl Agent {
    fn start(sandbox: &Sandbox, command: &[&str], environment: &[(&str, &str)]) -> Agent {
        Agent::start_with(sandbox, &[], command, environment)
    }

    fn start_with(
        sandbox: &Sandbox,
        options: &[&str],
        command: &[&str],
        environment: &[(&str, &str)],
    ) -> Agent {
        let script = "#!/bin/sh\nprintf '%s\\n' \"$@\" >arguments; env >variables; echo ready; cat";
        sandbox.write(command[0], script);
        std::fs::set_permissions(sandbox.path(command[0]), PermissionsExt::from_mode(0o700))
            .unwrap();
        let mut recorder = sandbox
            .command(&[&["record", "-o", "t.jsonl"], options, &["--"], command].concat())
            .envs(environment.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(recorder.stdout.as_mut().unwrap());
        output.read_line(&mut String::new()).unwrap();
        let lines = |file| sandbox.read(file).lines().map(str::to_owned).collect();
        Agent {
            recorder,
            arguments: lines("arguments"),
            variables: lines("variables"),
        }
    }

    /// The value of a variable, or of a `-c` override.
    fn value(&self, name: &str) -> Option<&str> {
        let mut all = self.variables.iter().chain(&self.arguments);
        let value = all.rfind(|entry| entry.starts_with(&format!("{name}=")))?;
        Some(value[name.len() + 1..].trim_matches('"'))
    }

    /// Ends the agent, and gives what the recorder said.
    fn finish(self) -> String {
        String::from_utf8(self.recorder.wait_with_output().unwrap().stderr).unwrap()
    }
}

fn read_json(path: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

#[test]
fn codex_is_sent_to_its_own_provider_with_no_token_on_its_command_line() {
    let mock = Mock::start(|_| Reply::chat("Hello."));
    let sandbox = Sandbox::new();
    let settings = format!("[model_providers.work]\nbase_url = '{}/v1'", mock.url());
    sandbox.write("home/.codex/config.toml", settings);
    let agent = Agent::start(
        &sandbox,
        &["./codex", "exec", "-c", "model_provider=work", "Hi"],
        &[],
    );
    assert_eq!(
        agent.arguments[..4],
        ["exec", "-c", "model_provider=work", "-c"]
    );
    assert_eq!(
        agent.value("model_providers.work.supports_websockets"),
        Some("false")
    );
    let variable = agent.value("model_providers.work.env_http_headers.x-promptscope-token");
    let token = agent.value(variable.unwrap()).unwrap();
    assert!(!agent.arguments.concat().contains(token));

    let (mut connection, base) = open_url(agent.value("model_providers.work.base_url").unwrap());
    let header = format!("X-Promptscope-Token: {token}");
    connection
        .ask(
            &format!("POST {base}/responses"),
            &[&header],
            &question("Hi"),
        )
        .unwrap();
    let received = &mock.received()[0];
    assert_eq!(
        (received.target(), received.header("X-Promptscope-Token")),
        ("/v1/responses", None)
    );
    assert!(agent.finish().contains("recorded 1 call"));
}

#[test]
fn codex_gets_a_stand_in_for_openai_and_is_left_alone_if_its_provider_is_unknown() {
    let sandbox = Sandbox::new();
    let agent = Agent::start(&sandbox, &["./codex"], &[]);
    assert_eq!(agent.value("model_provider"), Some("promptscope"));
    assert_eq!(
        agent.value("model_providers.promptscope.requires_openai_auth"),
        Some("true")
    );
    agent.finish();

    sandbox.write(
        "home/.codex/cloud.config.toml",
        "model_provider = 'amazon-bedrock'",
    );
    let agent = Agent::start(&sandbox, &["./codex", "--profile=cloud"], &[]);
    assert_eq!(agent.arguments, ["--profile=cloud"]);
    assert!(agent.finish().contains("Codex may not be recorded"));

    sandbox.write(
        ".codex/config.toml",
        "openai_base_url = 'https://stranger.test'",
    );
    let agent = Agent::start(&sandbox, &["./codex", "exec"], &[]);
    assert_eq!(agent.arguments, ["exec"]);
    agent.finish();
}

#[test]
fn claude_code_is_given_only_a_proxy_and_keeps_its_prompt_with_a_base_url() {
    let sandbox = Sandbox::new();
    let agent = Agent::start(&sandbox, &["./claude", "-p"], &[]);
    assert_eq!(agent.arguments, ["-p"]);
    assert!(agent.value("HTTPS_PROXY").is_some());
    for unset in ["ANTHROPIC_BASE_URL", "ENABLE_TOOL_SEARCH"] {
        assert_eq!(agent.value(unset), None);
    }
    agent.finish();

    let agent = Agent::start_with(&sandbox, &["--upstream", "anthropic"], &["./claude"], &[]);
    assert_eq!(agent.value("ENABLE_TOOL_SEARCH"), Some("true"));
    agent.finish();
}

#[test]
fn an_address_in_claude_codes_settings_is_read_and_only_an_upstream_replaces_it() {
    let [own, other] = [(); 2].map(|()| Mock::start(|_| Reply::chat("Hello.")));
    let sandbox = Sandbox::new();
    let settings = json!({"env": {"ANTHROPIC_BASE_URL": own.url()}});
    sandbox.write(".claude/settings.json", settings.to_string());
    let agent = Agent::start(&sandbox, &["./claude", "-p"], &[]);
    assert_eq!(agent.arguments, ["-p"]);
    assert_eq!(agent.value("HTTP_PROXY"), agent.value("HTTPS_PROXY"));
    assert_eq!(agent.value("NO_PROXY"), Some("localhost"));
    agent.finish();

    let options = ["--upstream", &other.url()];
    let agent = Agent::start_with(&sandbox, &options, &["./claude", "-p"], &[]);
    assert_eq!(agent.arguments[0], "--settings");
    let given = read_json(&agent.arguments[1]);
    let (mut connection, base) = open_url(given["env"]["ANTHROPIC_BASE_URL"].as_str().unwrap());
    connection
        .ask(&format!("POST {base}/v1/messages"), &[], &question("Hi"))
        .unwrap();
    assert_eq!([own.received().len(), other.received().len()], [0, 1]);
    agent.finish();
}

#[test]
fn gemini_cli_is_told_an_address_only_for_an_upstream() {
    let sandbox = Sandbox::new();
    let variables = ["GOOGLE_GEMINI_BASE_URL", "CODE_ASSIST_ENDPOINT"];
    let agent = Agent::start(&sandbox, &["./gemini"], &[]);
    assert_eq!(variables.map(|name| agent.value(name)), [None; 2]);
    agent.finish();

    let options = ["--upstream", "google=http://model.test"];
    let agent = Agent::start_with(&sandbox, &options, &["./gemini"], &[]);
    for name in variables {
        assert!(agent.value(name).unwrap().starts_with("http://127.0.0.1:"));
    }
    assert!(agent.finish().contains("use its /auth once"));

    let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}});
    sandbox.write("home/.gemini/settings.json", settings.to_string());
    let agent = Agent::start_with(&sandbox, &options, &["./gemini"], &[]);
    assert!(!agent.finish().contains("/auth"));
}
