//! A running `promptscope record`, with the test in the place of the application.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::mock::{Connection, Message, Mock};
use crate::support::Sandbox;

pub const KEY: &str = "made-up-key-for-tests";
pub const BEARER: &str = "Authorization: Bearer made-up-key-for-tests";

/// The body of a call to OpenAI's Chat API.
pub fn question(text: &str) -> Vec<u8> {
    let body = json!({"model": "gpt-4o", "messages": [{"role": "user", "content": text}]});
    body.to_string().into()
}

pub struct Recording {
    pub sandbox: Sandbox,
    /// What it told the application to set.
    pub variables: HashMap<String, String>,
    process: Child,
    messages: BufReader<std::process::ChildStderr>,
    /// What it has said on standard error so far.
    said: String,
}

/// What a recording left.
pub struct Ended {
    pub sandbox: Sandbox,
    pub said: String,
    /// A line that is not JSON is a string.
    pub lines: Vec<Value>,
}

impl Ended {
    /// The last turn of the trace, as `show --json` gives it.
    pub fn shown(&self) -> String {
        self.sandbox.json(&["show", "t.jsonl"]).to_string()
    }
}

impl Recording {
    /// Writes `t.jsonl`, and sends every provider's calls to `upstream`.
    pub fn of(upstream: &Mock) -> Recording {
        Recording::start(
            Sandbox::new(),
            &["-o", "t.jsonl", "--upstream", &upstream.url()],
            &[],
        )
    }

    pub fn start(sandbox: Sandbox, args: &[&str], environment: &[(&str, &str)]) -> Recording {
        let mut command = sandbox.command(&[&["record"], args].concat());
        command.envs(environment.iter().copied());
        Recording::start_as(sandbox, command)
    }

    pub fn start_as(sandbox: Sandbox, mut command: Command) -> Recording {
        let mut process = command
            .stdout(std::fs::File::create(sandbox.path("exports.sh")).unwrap())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut messages = BufReader::new(process.stderr.take().unwrap());
        let mut said = String::new();
        while !said.contains("recording until") {
            assert!(messages.read_line(&mut said).unwrap() > 0, "{said}");
        }
        let words = shell_words::split(&sandbox.read("exports.sh")).unwrap();
        let assignments = words.iter().filter_map(|word| word.split_once('='));
        Recording {
            variables: assignments
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            sandbox,
            process,
            messages,
            said,
        }
    }

    /// The variables that it set, apart from those for its proxy and its authority.
    pub fn base_url_variables(&self) -> Vec<&str> {
        let is_for_proxy = |name: &str| {
            let name = name.to_uppercase();
            name.ends_with("_PROXY") || name.contains("CERT") || name.ends_with("_CA_BUNDLE")
        };
        let names = self.variables.keys().map(String::as_str);
        let mut names: Vec<_> = names.filter(|name| !is_for_proxy(name)).collect();
        names.sort_unstable();
        names
    }

    /// The header with which a program uses it as a proxy.
    pub fn login(&self) -> String {
        let url = self.variables["HTTPS_PROXY"].strip_prefix("http://");
        let (login, _) = url.unwrap().split_once('@').unwrap();
        format!("Proxy-Authorization: Basic {}", STANDARD.encode(login))
    }

    /// A tunnel to a host, on which nothing has been said yet.
    pub fn tunnel(&self, host: &str) -> Connection {
        let (mut connection, _) = self.open("HTTPS_PROXY");
        let request = format!("CONNECT {host}:443");
        connection.send(&request, &[&self.login()], b"").unwrap();
        assert_eq!(connection.head().unwrap().status(), 200);
        connection
    }

    /// The certificates in the file that a variable names.
    pub fn roots(&self, variable: &str) -> String {
        std::fs::read_to_string(&self.variables[variable]).unwrap()
    }

    /// The connection of a program that obeys `HTTPS_PROXY` and `SSL_CERT_FILE`.
    pub fn https(&self, host: &str) -> Connection {
        self.tunnel(host).secure(host, &self.roots("SSL_CERT_FILE"))
    }

    /// Waits until the trace holds this text.
    pub fn wait_for_trace(&self, text: &str) {
        let trace = || std::fs::read_to_string(self.sandbox.path("t.jsonl")).unwrap_or_default();
        let deadline = Instant::now() + Duration::from_secs(60);
        while !trace().contains(text) {
            assert!(Instant::now() < deadline, "{text} is not in {}", trace());
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// Waits until it has said this.
    pub fn wait_for_message(&mut self, text: &str) {
        while !self.said.contains(text) {
            let read = self.messages.read_line(&mut self.said).unwrap();
            assert!(read > 0, "{}", self.said);
        }
    }

    /// A connection to the URL in a variable, and that URL's path.
    pub fn open(&self, variable: &str) -> (Connection, String) {
        open_url(&self.variables[variable])
    }

    /// Posts to the Chat API, and leaves the response unread.
    pub fn begin_chat(&self, headers: &[&str], body: &[u8]) -> Connection {
        let (mut connection, base) = self.open("OPENAI_BASE_URL");
        connection
            .send(&format!("POST {base}/chat/completions"), headers, body)
            .unwrap();
        connection
    }

    pub fn post(&self, variable: &str, path: &str, headers: &[&str], body: &[u8]) -> Message {
        let (mut connection, base) = self.open(variable);
        connection
            .ask(&format!("POST {base}{path}"), headers, body)
            .unwrap()
    }

    pub fn chat(&self, text: &str) -> Message {
        self.post(
            "OPENAI_BASE_URL",
            "/chat/completions",
            &[BEARER],
            &question(text),
        )
    }

    pub fn stop(mut self) -> Ended {
        let kill = format!("kill -s TERM {}", self.process.id());
        Command::new("sh").args(["-c", &kill]).status().unwrap();
        self.messages.read_to_string(&mut self.said).unwrap();
        assert!(self.process.wait().unwrap().success(), "{}", self.said);
        let trace = std::fs::read_to_string(self.sandbox.path("t.jsonl")).unwrap_or_default();
        Ended {
            lines: trace
                .lines()
                .map(|line| serde_json::from_str(line).unwrap_or_else(|_| line.into()))
                .collect(),
            said: std::mem::take(&mut self.said),
            sandbox: std::mem::replace(&mut self.sandbox, Sandbox::new()),
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// A connection to a URL on 127.0.0.1, and its path.
pub fn open_url(url: &str) -> (Connection, String) {
    let (_, rest) = url.split_once("127.0.0.1:").unwrap();
    let (port, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    (Connection::open(port.parse().unwrap()), path.to_owned())
}
