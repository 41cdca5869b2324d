//! Starting a program by the name that a user would type in a shell.

use std::ffi::OsStr;
use std::process::Command;

/// On Windows a shell finds `npx.cmd` by the name `npx`, whereas `Command` looks only for `npx.exe`.
pub fn command(name: impl AsRef<OsStr>) -> Command {
    #[cfg(windows)]
    if let Ok(path) = which::which(&name) {
        return Command::new(path);
    }
    Command::new(name)
}

/// The words of a command line such as `$EDITOR`. On Windows a backslash is part of a path.
pub fn words(line: &str) -> Result<Vec<String>, shell_words::ParseError> {
    if cfg!(windows) {
        return shell_words::split(&line.replace('\\', "/"));
    }
    shell_words::split(line)
}
