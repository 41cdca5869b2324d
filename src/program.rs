//! Starting a program by the name that a user would type in a shell.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// On Windows a shell finds `npx.cmd` by the name `npx`, whereas `Command` looks only for `npx.exe`.
pub fn command(name: impl AsRef<OsStr>) -> Command {
    #[cfg(windows)]
    if let Ok(path) = which::which(&name) {
        return Command::new(path);
    }
    Command::new(name)
}

/// The file that the name starts in `folder`. Links are not followed, since a virtual environment's
/// interpreter is one. `None` too if its path is not text.
pub fn find(name: &OsStr, folder: &Path) -> Option<PathBuf> {
    let is_path = Path::new(name).components().count() > 1;
    let search = std::env::var_os("PATH").filter(|_| !is_path);
    let search = search.unwrap_or_default();
    let mut places = std::env::split_paths(&search).map(|it| folder.join(it).join(name));
    let is_program = |place: &PathBuf| place.is_file() || place.with_extension("exe").is_file();
    places.find(is_program).filter(|it| it.to_str().is_some())
}

/// The words of a command line such as `$EDITOR`. On Windows a backslash is part of a path.
pub fn words(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    if cfg!(windows) {
        return shell_words::split(&line.replace('\\', "/"));
    }
    shell_words::split(line)
}
