//! Starting a program by the name that a user would type in a shell.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

/// It runs in `folder`, or else in ours. On Windows a shell finds `npx.cmd` by the name `npx`, whereas
/// `Command` looks only for `npx.exe`, and takes a relative path from our folder in any case.
pub fn command(name: impl AsRef<OsStr>, folder: Option<&Path>) -> Command {
    let name = name.as_ref();
    #[cfg(windows)]
    let found = std::path::absolute(folder.unwrap_or(Path::new(".")))
        .map(|folder| which::which_in(name, std::env::var_os("PATH"), ordinary_path(&folder)));
    #[cfg(windows)]
    let name = found.iter().flatten().next().map_or(name, AsRef::as_ref);
    // Our allocator has turned huge pages off, and the program would inherit that.
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::disable_transparent_huge_pages(false);
    let mut command = Command::new(name);
    if let Some(folder) = folder {
        command.current_dir(ordinary_path(folder));
    }
    command
}

/// Resolving links on Windows gives `\\?\C:\…`, which `cmd.exe` and many editors cannot open.
pub fn ordinary_path(path: &Path) -> PathBuf {
    match path.to_str().and_then(|text| text.strip_prefix(r"\\?\")) {
        Some(rest) if rest.get(1..3) == Some(r":\") => rest.into(),
        Some(rest) if rest.starts_with(r"UNC\") => rest.replacen("UNC", r"\", 1).into(),
        _ => path.to_owned(),
    }
}

/// The line that sets a variable in the user's shell. Of those on Windows, only Unix's set `SHELL`.
pub fn assignment(name: &str, value: &str) -> String {
    if cfg!(windows) && std::env::var_os("SHELL").is_none() {
        return format!("$env:{name} = '{}'", value.replace('\'', "''"));
    }
    format!("export {name}={}", shell_words::quote(value))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_has_an_ordinary_form_gets_it() {
        for (path, ordinary) in [
            (r"\\?\C:\shop\a.md", r"C:\shop\a.md"),
            (r"\\?\UNC\host\share", r"\\host\share"),
            (r"\\?\Volume{1}\a", r"\\?\Volume{1}\a"),
            ("/shop/a.md", "/shop/a.md"),
        ] {
            assert_eq!(ordinary_path(Path::new(path)).as_os_str(), ordinary);
        }
    }
}
