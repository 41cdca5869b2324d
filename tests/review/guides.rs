//! Follows each guide as a reader would, in one shell, and compares what its commands print.
//!
//! In a `console` block, a line that starts with `$ ` is a command, and the rest is its output, which
//! `UPDATE_DOCS=1` rewrites. A block after `<!-- file: NAME -->` is saved under that name.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::{BINARY, Sandbox};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const GUIDES: [&str; 3] = [
    "docs/guide-engineer.md",
    "docs/guide-author.md",
    "docs/guide-reviewer.md",
];
/// Where the guides start the stand-in model. The test takes a free port in its place.
const MODEL_PORT: &str = "8377";
const END_OF_OUTPUT: &str = "\u{1e}\n";

#[test]
fn the_guides_and_the_readme_show_what_their_commands_print() {
    let mut printed = HashMap::new();
    for guide in GUIDES {
        let mut shell = Shell::start();
        check(guide, |command| {
            let output = shell.run(command);
            printed.entry(command.to_owned()).or_insert(output.clone());
            output
        });
    }
    check("README.md", |command| match printed.get(command) {
        Some(output) => output.clone(),
        None => panic!("the README shows `{command}`, which no guide runs"),
    });
}

fn check(name: &str, output_of: impl FnMut(&str) -> String) {
    let path = Path::new(ROOT).join(name);
    let page = std::fs::read_to_string(&path).unwrap();
    assert!(page.contains("```console\n$ "), "{name} runs nothing");
    let made = with_outputs(&page, output_of);
    let time = regex::Regex::new(r"\d{4}-\d\d-\d\dT[\d:.]+Z").unwrap();
    if time.replace_all(&page, "") == time.replace_all(&made, "") {
        return;
    }
    assert!(
        std::env::var_os("UPDATE_DOCS").is_some(),
        "{name} is out of date; run this test with UPDATE_DOCS=1\n{}",
        similar::TextDiff::from_lines(&page, &made).unified_diff()
    );
    std::fs::write(path, made).unwrap();
}

fn with_outputs(page: &str, mut output_of: impl FnMut(&str) -> String) -> String {
    let mut made = String::new();
    let mut file = None;
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        made += &format!("{line}\n");
        if let Some(marker) = line.strip_prefix("<!-- file: ") {
            file = marker.strip_suffix(" -->");
        }
        if !line.starts_with("```") {
            continue;
        }
        let fence = line.trim_end_matches(char::is_alphabetic);
        let block: Vec<&str> = lines.by_ref().take_while(|it| *it != fence).collect();
        if line.ends_with("console") {
            for command in block.iter().filter_map(|it| it.strip_prefix("$ ")) {
                made += &format!("$ {command}\n{}", output_of(command));
            }
        } else {
            let text = block.join("\n");
            if let Some(name) = file.take() {
                assert_eq!(output_of(&format!("cat >{name} <<'END'\n{text}\nEND")), "");
            }
            made += &format!("{text}\n");
        }
        made += &format!("{fence}\n");
    }
    made
}

/// A shell at the top of the checkout, with a scratch home and our binary on its path.
struct Shell {
    process: Child,
    output: BufReader<ChildStdout>,
    port: String,
    _sandbox: Sandbox,
}

impl Shell {
    fn start() -> Shell {
        let sandbox = Sandbox::new();
        let mut process = Command::new("bash")
            .current_dir(ROOT)
            .env_clear()
            .envs(sandbox.environment())
            .env("TMPDIR", sandbox.root())
            .env("BUILT", Path::new(BINARY).parent().unwrap())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let free = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut shell = Shell {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            port: free.local_addr().unwrap().port().to_string(),
            _sandbox: sandbox,
        };
        shell.run("exec 2>&1; PATH=$BUILT:$PATH; trap 'kill $(jobs -p)' EXIT");
        shell
    }

    fn run(&mut self, command: &str) -> String {
        let typed = command.replace(MODEL_PORT, &self.port);
        let mut output = String::new();
        if command.ends_with('&') {
            // A server is ready once it has printed a line.
            self.type_in(&typed);
            self.output.read_line(&mut output).unwrap();
        } else {
            // The exit code is put back, since the next command may be `echo $?`.
            self.type_in(&format!(
                "{{ {typed}\n}} </dev/null; code=$?; printf '{END_OF_OUTPUT}'; (exit $code)"
            ));
            while !output.ends_with(END_OF_OUTPUT) {
                let read = self.output.read_line(&mut output).unwrap();
                assert!(read > 0, "the shell ended at `{command}`:\n{output}");
            }
            output.truncate(output.len() - END_OF_OUTPUT.len());
        }
        let output = output.replace(&self.port, MODEL_PORT);
        let lines = output.lines().map(|line| format!("{}\n", line.trim_end()));
        lines.collect()
    }

    fn type_in(&mut self, line: &str) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{line}").unwrap();
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        // This closes its input, so it ends, and its trap stops the servers that it started.
        let _ = self.process.wait();
    }
}
