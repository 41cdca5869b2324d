//! Runs an application again, with its recording standing in for the model.
//!
//! 1. `tape` holds the recorded replies, and `stand_in` answers each call from it, as
//!    [`Pairing`](crate::analysis::Pairing) directs. The proxy of `record` writes the new trace, and
//!    each of its lines says how it was answered.
//! 2. `review` works out from the two traces alone what changed, and `words` reports it.

mod keys;
mod review;
mod stand_in;
mod tape;
mod watched;
mod words;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::kept::{Recording, Recordings};
use crate::model::Trace;
use crate::record::OtherRequest;
use crate::{Error, Result};
pub use keys::made_up_keys;
pub use review::Review;
pub use stand_in::{Mode, Recorded};
pub use watched::{Happening, run_watched};

/// What this machine has kept of the run that made a trace.
pub fn kept_of<'a>(trace: &Trace, recordings: &'a mut Recordings) -> Option<&'a Recording> {
    recordings.recording(trace.turns.last()?)
}

/// The command that made a recording, and what the user agrees to by running it.
pub fn offer(kept: Option<&Recording>) -> Result<(&[String], String)> {
    let Some((kept, command)) = kept.and_then(|it| Some((it, it.command.as_ref()?))) else {
        return Err(Error::Usage(
            "this machine does not know the command that made the recording, and none is ever taken from a trace; give it: promptscope rerun TRACE -- COMMAND".into(),
        ));
    };
    let terms = format!(
        "This runs `{}` in {}. Its tools really run.",
        shell_words::join(command),
        kept.folder.display()
    );
    Ok((command, terms))
}

/// Makes room for a new trace. Only what an earlier rerun wrote is replaced.
pub fn clear_output(output: &Path, recording: &Path) -> Result<()> {
    #[derive(Deserialize)]
    struct Line {
        #[serde(rename = "rerun")]
        _mark: IgnoredAny,
    }
    let Ok(real) = output.canonicalize() else {
        return Ok(());
    };
    let refusal = |why: &str| Error::invalid(output, None, format!("{why}; give -o another name"));
    if recording.canonicalize().is_ok_and(|own| own == real) {
        return Err(refusal("this is the recording, which is never changed"));
    }
    if !real.is_file() {
        return Err(refusal("this is no file, so it cannot be read back"));
    }
    let mut first = String::new();
    let read = File::open(output).and_then(|file| BufReader::new(file).read_line(&mut first));
    if !matches!(read, Ok(0)) && serde_json::from_str::<Line>(&first).is_err() {
        return Err(refusal("it exists, and no rerun wrote it"));
    }
    for path in [output, &OtherRequest::file_beside(output)] {
        match fs::remove_file(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            removed => removed.map_err(Error::io("replace", path))?,
        }
    }
    Ok(())
}
