//! Runs `$VISUAL` or `$EDITOR`.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;

const KEYBOARD: &str = if cfg!(windows) { "CONIN$" } else { "/dev/tty" };

/// Waits until the editor ends. The terminal must have been given back first.
pub fn edit(path: &Path, line: Option<usize>) -> Result<(), String> {
    let chosen = ["VISUAL", "EDITOR"]
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.trim().is_empty());
    let chosen = chosen.unwrap_or_else(|| if cfg!(windows) { "notepad" } else { "vi" }.to_owned());
    let words = crate::program::words(&chosen)
        .map_err(|error| format!("cannot read $EDITOR ({chosen}): {error}"))?;
    let (program, arguments) = words.split_first().ok_or("$EDITOR names no program")?;
    // An absolute path cannot be taken for an option.
    let path = std::path::absolute(path).map_err(|error| error.to_string())?;
    let path = crate::program::ordinary_path(&path);

    let mut command = crate::program::command(program, None);
    command.args(arguments);
    let name = Path::new(program)
        .file_stem()
        .and_then(|name| name.to_str())
        .unwrap_or_default();
    match (name, line) {
        (_, None) | ("notepad", _) => command.arg(&path),
        ("code" | "codium" | "cursor", Some(line)) => command
            .arg("--goto")
            .arg(format!("{}:{line}", path.display())),
        ("subl" | "zed", Some(line)) => command.arg(format!("{}:{line}", path.display())),
        (_, Some(line)) => command.arg(format!("+{line}")).arg(&path),
    };
    if !io::stdin().is_terminal()
        && let Ok(keyboard) = File::options().read(true).write(true).open(KEYBOARD)
    {
        command.stdin(keyboard);
    }
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("{program} ended with {status}")),
        Err(error) => Err(format!("cannot run {program}: {error}; set $EDITOR")),
    }
}
