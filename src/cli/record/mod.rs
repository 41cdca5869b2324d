//! `record`: a trace of a program's model calls, with no change to the program.

mod advice;
mod routing;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::{Context, Outcome, warn};
use crate::kept::Keeper;
use crate::record::{Launch, Recorder, Summary, child, new_trace_path};
use crate::text::counted;
use crate::{Error, Result};
use advice::Invocation;
pub use routing::Routing;

/// The exit codes with which shells say that a command was not found, or could not be run.
const NOT_FOUND: i32 = 127;
const NOT_RUNNABLE: i32 = 126;

#[derive(clap::Args)]
pub struct Args {
    /// Append to this trace [default: a new one in the data folder]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    routing: Routing,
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
        let invocation = Invocation::of(&self.command, self.routing.has_upstream());
        let mut options = self.routing.options(&trace, &self.command, context)?;
        options.port = self.port.unwrap_or(0);
        let recorder = Recorder::start(options)?;
        recorder.launch.cautions.iter().for_each(warn);
        let started = self.routing.started(&self.command, None);
        let keeper = Keeper::begin(&context.folders, &trace, started, &context.sources);
        let finish = |recorder: Recorder| {
            let summary = recorder.finish();
            keeper.and_then(Keeper::finish).unwrap_or_else(warn);
            summary
        };

        let Some(program) = program else {
            let served = recorder.serve(|| announce(&recorder.launch, &trace, context));
            let summary = finish(recorder);
            served.map_err(Error::system("wait for Ctrl-C"))??;
            report(&summary, &trace, &invocation, context);
            return Ok(Outcome::Success);
        };
        warn(format!("recording to {}", trace.display()));
        let ended = recorder.run_program();
        let summary = finish(recorder);
        match ended {
            Ok(status) => {
                report(&summary, &trace, &invocation, context);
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
        script += &(crate::program::assignment(name, &value.to_string_lossy()) + "\n");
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

fn report(summary: &Summary, trace: &Path, invocation: &Invocation, context: &Context) {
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
    if written.has_shrunk {
        warn(format!(
            "another program moved or shortened {}, so it may lack calls from before that",
            trace.display()
        ));
    }
    advice::gaps(unrecorded).iter().for_each(warn);
    if written.calls == 0 {
        if written.lost == 0 {
            warn(advice::when_nothing_was_recorded(unrecorded, invocation));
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
    let run = context.run_of(&[path.to_owned()], None)?;
    let checks = context.checks(&[])?;
    Ok(checks.trace(run.trace(), run.workspace()).len())
}
