//! A test in the place of the application that `record` or `rerun` runs.

use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::mock::{Message, Mock, Reply};
use crate::recording::open_url;
use crate::support::{Run, Sandbox};

/// Tells its base URL and its key, and runs until its input is closed. It fails if there is a file `crash`.
const PROGRAM: [&str; 4] = [
    "--",
    "sh",
    "-c",
    "echo \"AT $OPENAI_BASE_URL $OPENAI_API_KEY\" >&2; cat; test ! -e crash",
];
pub const RULES: &str = "You help the customers of a shop.\nRefund up to 50 euros at once.\n";

pub struct Application {
    process: Child,
    messages: BufReader<std::process::ChildStderr>,
    pub base: String,
    pub key: String,
}

impl Application {
    pub fn start(sandbox: &Sandbox, mock: &Mock, line: &str) -> Application {
        let mut words: Vec<&str> = line.split(' ').collect();
        if !line.contains("--yes") || line.contains("--live") {
            words.extend(PROGRAM);
        }
        let mut command = sandbox.command(&words);
        command.env("OPENAI_BASE_URL", mock.url() + "/v1");
        command.env("OPENAI_API_KEY", "the-users-own-key");
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = piped.stderr(Stdio::piped()).spawn().unwrap();
        let mut messages = BufReader::new(process.stderr.take().unwrap());
        let mut said = String::new();
        while !said.lines().any(|line| line.starts_with("AT ")) {
            assert!(messages.read_line(&mut said).unwrap() > 0, "{said}");
        }
        let words: Vec<&str> = said.lines().last().unwrap().split(' ').collect();
        Application {
            base: words[1].to_owned(),
            key: words[2].to_owned(),
            process,
            messages,
        }
    }

    pub fn post(&self, route: &str, body: &Value) -> Message {
        let (mut connection, base) = open_url(&self.base);
        let request = format!("POST {base}{route}");
        connection
            .ask(&request, &[], body.to_string().as_bytes())
            .unwrap()
    }

    /// The texts alternate between the user and the model.
    pub fn chat(&self, system: &str, said: &[&str]) -> Message {
        self.post("/chat/completions", &chat(system, said))
    }

    /// Holds a conversation, and returns the replies.
    pub fn talk(&self, system: &str, questions: &[&str]) -> Vec<String> {
        let mut said: Vec<String> = Vec::new();
        for question in questions {
            said.push((*question).to_owned());
            let reply = self.chat(system, &Vec::from_iter(said.iter().map(String::as_str)));
            said.push(text_of(&reply));
        }
        said.into_iter().skip(1).step_by(2).collect()
    }

    pub fn finish(mut self) -> Run {
        drop(self.process.stdin.take());
        let mut stderr = String::new();
        self.messages.read_to_string(&mut stderr).unwrap();
        let output = self.process.wait_with_output().unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr,
        }
    }

    pub fn finish_json(self) -> (i32, Value) {
        let run = self.finish();
        (
            run.code,
            serde_json::from_str(&run.stdout).expect(&run.stderr),
        )
    }
}

pub fn chat(system: &str, said: &[&str]) -> Value {
    let mut messages = vec![json!({"role": "system", "content": system})];
    let roles = ["user", "assistant"].iter().cycle();
    messages.extend(
        roles
            .zip(said)
            .map(|(role, text)| json!({"role": role, "content": text})),
    );
    json!({"model": "gpt-4o", "messages": messages})
}

pub fn text_of(reply: &Message) -> String {
    let text = &reply.json()["choices"][0]["message"]["content"];
    text.as_str()
        .unwrap_or_else(|| panic!("{}", reply.text()))
        .to_owned()
}

/// A model whose every reply is a new one.
pub fn counting() -> Mock {
    let count = AtomicUsize::new(1);
    Mock::start(move |_| Reply::chat(&format!("Reply {}.", count.fetch_add(1, Ordering::SeqCst))))
}

pub fn recorded(mock: &Mock, program: impl FnOnce(&Application)) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("app/rules.md", RULES);
    let application = Application::start(&sandbox, mock, "record -o t.jsonl --sources app");
    program(&application);
    assert_eq!(application.finish().code, 0);
    sandbox
}
