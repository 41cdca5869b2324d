//! `record`: a trace of a program's model calls, with no change to the program.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Context, Outcome, warn};
use crate::kept::Keeper;
use crate::record::{
    Intercepted, Launch, Options, Recorder, Summary, Unrecorded, Upstream, child, new_trace_path,
};
use crate::text::counted;
use crate::{Error, Result};

/// The exit codes with which shells say that a command was not found, or could not be run.
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;
const MOST_HOSTS_NAMED: usize = 8;

#[derive(clap::Args)]
pub struct Args {
    /// Append to this trace [default: a new one in the data folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Send the calls here; PROVIDER=URL sends only those of openai, anthropic, google, vertex or
    /// ollama [default: where they would have gone]
    #[arg(long, value_name = "URL")]
    upstream: Vec<Upstream>,
    /// Also record calls to this host, for a program with a fixed address; can be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    intercept: Vec<Intercepted>,
    /// Listen on this port of 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The program to run [default: print the variables to set, and serve until stopped]
    #[arg(value_name = "COMMAND", trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let program = self.command.first().cloned();
        let trace = match self.output {
            Some(path) => path,
            None => new_trace_path(&context.folders.recordings(), program.as_deref()),
        };
        let command = self.command.clone();
        let recorder = Recorder::start(Options {
            trace: trace.clone(),
            port: self.port.unwrap_or(0),
            upstreams: self.upstream,
            intercepted: self.intercept,
            command: self.command,
            warn,
        })?;
        recorder.launch.cautions.iter().for_each(warn);
        let keeper = Keeper::begin(&context.folders, &trace, &command, &context.sources);
        let finish = |recorder: Recorder| {
            let summary = recorder.finish();
            keeper.and_then(Keeper::finish).unwrap_or_else(warn);
            summary
        };

        let Some(program) = program else {
            let served = child::wait_for_interrupt(|| announce(&recorder.launch, &trace, context));
            let summary = finish(recorder);
            served.map_err(Error::system("wait for Ctrl-C"))??;
            report(&summary, &trace, context);
            return Ok(Outcome::Success);
        };
        warn(format!("recording to {}", trace.display()));
        let ended = child::run(&recorder.launch);
        let summary = finish(recorder);
        match ended {
            Ok(status) => {
                report(&summary, &trace, context);
                child::exit_as(status)
            }
            Err(error) => {
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                warn(Error::io("run", Path::new(&program))(error));
                std::process::exit(if is_missing { NOT_FOUND } else { NOT_RUNNABLE })
            }
        }
    }
}

/// Prints the variables as a shell would take them.
fn announce(launch: &Launch, trace: &Path, context: &mut Context) -> Result<()> {
    warn("set these variables where your program runs:");
    let mut script = String::new();
    for (name, value) in &launch.variables {
        script += &format!(
            "export {name}={}\n",
            shell_words::quote(&value.to_string_lossy())
        );
    }
    context.out.document(&script)?;
    context.out.flush().map_err(Error::Output)?;
    warn(format!(
        "recording until Ctrl-C; follow it with: {}",
        command_to_open(trace)
    ));
    Ok(())
}

fn command_to_open(trace: &Path) -> String {
    format!(
        "promptscope {}",
        shell_words::quote(&trace.to_string_lossy())
    )
}

fn report(summary: &Summary, trace: &Path, context: &Context) {
    let Summary {
        written,
        unrecorded,
    } = summary;
    if written.lost > 0 {
        let lost = counted(written.lost, "call");
        warn(format!(
            "{lost} could not be written to {}",
            trace.display()
        ));
    }
    explain_gaps(unrecorded);
    if written.calls == 0 {
        if written.lost == 0 {
            warn(advice(unrecorded));
        }
        return;
    }
    let mut line = format!("recorded {}", counted(written.calls, "call"));
    // A pipe cannot be read back.
    if !trace.is_file() {
        return warn(line);
    }
    // Checking a long recording takes a while.
    child::stop_catching_signals().unwrap_or_else(warn);
    match count_findings(trace, context) {
        Ok(count) if written.was_appended => {
            line += &format!("; the whole file has {}", counted(count, "finding"));
        }
        Ok(count) => line += &format!(", with {}", counted(count, "finding")),
        Err(error) => warn(error),
    }
    warn(format!(
        "{line}. To see them:\n  {}",
        command_to_open(trace)
    ));
}

fn count_findings(path: &Path, context: &Context) -> Result<usize> {
    let (trace, workspace) = context.trace(path)?;
    Ok(context.checks(&[])?.trace(&trace, workspace.as_ref()).len())
}

fn explain_gaps(unrecorded: &Unrecorded) {
    if unrecorded.web_sockets > 0 {
        let sockets = counted(unrecorded.web_sockets, "WebSocket");
        warn(format!(
            "{sockets} passed unrecorded; set the program to use HTTP"
        ));
    }
    if unrecorded.oversized > 0 {
        let requests = counted(unrecorded.oversized, "request");
        let limit = crate::limits::in_mib(crate::limits::RECORDED_BODY_BYTES);
        warn(format!("{requests} of over {limit} passed unrecorded"));
    }
    for host in &unrecorded.distrusted_hosts {
        warn(format!(
            "the program did not accept our certificate for {host}; make it trust the file that SSL_CERT_FILE names"
        ));
    }
}

/// What to try when nothing was recorded.
fn advice(unrecorded: &Unrecorded) -> String {
    let mut lines = vec!["no model calls were recorded.".to_owned()];
    if unrecorded.requests > 0 {
        let requests = counted(unrecorded.requests, "other request");
        lines.push(format!(
            "{requests} passed, such as for embeddings or a list of models."
        ));
    }
    if !unrecorded.is_intercepting {
        lines.push("If the program sets its own address, add --intercept HOST, such as --intercept api.openai.com".into());
    } else if unrecorded.passed_hosts.is_empty() {
        lines.push(
            "--intercept needs a program that obeys HTTPS_PROXY, which Node 20's fetch does not."
                .into(),
        );
    } else {
        let hosts = unrecorded.passed_hosts.iter().take(MOST_HOSTS_NAMED);
        let hosts: Vec<_> = hosts.map(String::as_str).collect();
        lines.push(format!(
            "Add --intercept for the model's host. The program reached: {}",
            hosts.join(", ")
        ));
    }
    lines.push(
        "A program in a container, under sudo or already running does not get our variables."
            .into(),
    );
    lines.join("\n  ")
}
