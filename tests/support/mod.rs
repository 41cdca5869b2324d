//! Runs the real binary in a scratch folder, with a scratch home.

// Each test binary uses its own part of this.
#![allow(dead_code)]

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_promptscope");

pub struct Sandbox(TempDir);

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Sandbox {
        // On macOS the temporary folder is behind a link, and the program prints resolved paths.
        let folder = match std::env::temp_dir() {
            folder if cfg!(unix) => folder.canonicalize().unwrap(),
            folder => folder,
        };
        Sandbox(TempDir::new_in(folder).unwrap())
    }

    /// The working folder of every command.
    pub fn root(&self) -> &Path {
        self.0.path()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    /// Settings are under `config/promptscope`, and drafts and undo history under `data/promptscope`.
    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        let mut variables = vec![
            ("HOME", self.path("home")),
            ("XDG_CONFIG_HOME", self.path("config")),
            ("XDG_DATA_HOME", self.path("data")),
            // Only Linux goes by those two.
            ("PROMPTSCOPE_CONFIG_DIR", self.path("config/promptscope")),
            ("PROMPTSCOPE_DATA_DIR", self.path("data/promptscope")),
            ("PATH", std::env::var_os("PATH").unwrap_or_default().into()),
        ];
        if cfg!(windows) {
            // Without these, a program there has no sockets, finds no other and has no temporary folder.
            for name in ["SystemRoot", "PATHEXT", "TEMP"] {
                variables.extend(std::env::var_os(name).map(|value| (name, value.into())));
            }
            variables.push(("USERPROFILE", self.path("home")));
            variables.push(("WT_SESSION", self.root().into()));
        }
        variables
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// Writes one JSON value a line.
    pub fn write_lines(&self, name: &str, records: &[Value]) {
        self.write(
            name,
            records
                .iter()
                .map(|record| format!("{record}\n"))
                .collect::<String>(),
        );
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(args)
            .current_dir(self.root())
            .env_clear()
            .envs(self.environment());
        command
    }

    /// Commits every file, to a repository that is made if there is none.
    pub fn commit(&self) {
        for line in [
            "init -q",
            "add .",
            "-c user.name=t -c user.email=t@example.com commit -qm start",
        ] {
            let mut git = Command::new("git");
            git.args(line.split(' ')).current_dir(self.root());
            let status = git.env_clear().envs(self.environment()).status();
            assert!(status.unwrap().success());
        }
    }

    pub fn run(&self, args: &[&str]) -> Run {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Run {
        let mut command = self.command(args);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref().to_vec());
        // A command may stop reading early, so a failed write is no fault.
        std::thread::spawn(move || drop(stdin.write_all(&input)));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run {
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// The output of a command with `--json`, which must not have ended in an error.
    pub fn json(&self, args: &[&str]) -> Value {
        let run = self.run(&[args, &["--json"]].concat());
        assert!(run.code < 2, "{run:?}");
        serde_json::from_str(&run.stdout).unwrap()
    }
}

/// The path of a file in `sample-traces`.
pub fn sample(name: &str) -> String {
    format!("{}/sample-traces/{name}", env!("CARGO_MANIFEST_DIR"))
}

/// The leaves in the output of `show --json`, in order.
pub fn leaves(shown: &Value) -> Vec<&Value> {
    match shown.get("sections").or(shown.get("children")) {
        Some(sections) => sections
            .as_array()
            .unwrap()
            .iter()
            .flat_map(leaves)
            .collect(),
        None => vec![shown],
    }
}

/// The leaf with this id in the output of `show --json`.
pub fn leaf<'a>(shown: &'a Value, id: &str) -> &'a Value {
    leaves(shown)
        .into_iter()
        .find(|leaf| leaf["id"] == id)
        .unwrap_or_else(|| panic!("no {id} in {shown:#}"))
}

/// The settings of a property test that tries the same cases on every run.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        cases,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// A value as it is displayed, to compare with a literal inside a tuple.
pub fn shown(value: impl ToString) -> &'static str {
    value.to_string().leak()
}
