//! What a program must be told so that its calls come to the proxy, and where they go from there.
//!
//! One rule holds throughout: a call goes where it would have gone without us, or where
//! `--upstream` says. Where that cannot be known, the program is left as it is and the user is told.

mod claude_code;
mod codex;
mod dotenv;
mod gemini_cli;
pub mod providers;
mod proxy_variables;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Options;
use super::address::{BaseUrl, Entrance};
use super::authority::Authority;
use super::proxy::{OwnApi, Route};
use crate::{Error, Result};
use providers::Provider;
pub use providers::Upstream;

/// These run the package that their first argument names.
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "bunx", "pnpx"];

/// How to start a program so that it is recorded.
#[derive(Default)]
pub struct Launch {
    /// The user's command, with what a coding agent needs added.
    pub command: Vec<OsString>,
    pub variables: BTreeMap<&'static str, OsString>,
    /// Why some calls will not be recorded, and what to do about it.
    pub cautions: Vec<String>,
    /// Holds the files that the variables name, until the recording ends.
    folder: Option<TempDir>,
}

/// A [`Launch`] and its routes, while they are being worked out.
struct Plan<'a> {
    launch: Launch,
    routes: Vec<Route>,
    entrance: &'a Entrance,
    upstreams: &'a [Upstream],
}

pub fn plan(
    options: &Options,
    entrance: &Entrance,
    authority: Option<&Authority>,
) -> Result<(Launch, Vec<Route>)> {
    let mut plan = Plan {
        launch: Launch {
            command: options.command.clone(),
            ..Launch::default()
        },
        routes: Vec::new(),
        entrance,
        upstreams: &options.upstreams,
    };
    let files = dotenv::files(&options.command);
    for provider in providers::ALL {
        plan.redirect(provider, &files);
    }
    match program(&options.command) {
        Some((index, "claude" | "claude-code")) => claude_code::prepare(&mut plan, index)?,
        Some((index, "codex")) => codex::prepare(&mut plan, index),
        Some((_, "gemini" | "gemini-cli")) => gemini_cli::prepare(&mut plan),
        _ => {}
    }
    match authority {
        Some(authority) => proxy_variables::intercept(&mut plan, &options.intercepted, authority)?,
        None => proxy_variables::bypass_for_loopback(&mut plan),
    }
    Ok((plan.launch, plan.routes))
}

impl Plan<'_> {
    /// Points one provider's variables at the proxy.
    fn redirect(&mut self, provider: &Provider, files: &[dotenv::File]) {
        if let Some(url) = provider.upstream(self.upstreams) {
            let local = self.route(&url, None);
            let others = provider
                .others
                .iter()
                .filter(|name| variable(name).is_some());
            for name in provider.usual.iter().chain(others) {
                self.set(name, &local);
            }
            return;
        }
        // Libraries disagree on which variable wins, so if the user has set one, the others stay
        // unset.
        let mut has_address = false;
        let mut redirected = Vec::new();
        for name in provider.variables() {
            if let Some(value) = variable(name) {
                has_address = true;
                redirected.push(name);
                self.redirect_variable(provider, name, &value);
            } else if let Some(file) = files.iter().find(|file| file.sets(name)) {
                has_address = true;
                self.caution(format!(
                    "{} sets {name}, so those calls are not recorded; to record them, give its value as --upstream {}=URL",
                    file.path.display(),
                    provider.name
                ));
            }
        }
        let main = provider.usual[0];
        if let Some(other) = redirected.first()
            && !redirected.contains(&main)
        {
            self.caution(format!(
                "{other} is set, so {main} stays unset; calls that would read it are not recorded"
            ));
        }
        if !has_address && let Some(url) = BaseUrl::parse(provider.own_url) {
            let local = self.route(&url, provider.issuer.map(|issuer| OwnApi { issuer }));
            for name in provider.usual {
                self.set(name, &local);
            }
        }
    }

    fn redirect_variable(&mut self, provider: &Provider, name: &'static str, value: &str) {
        match provider.parse(value) {
            Some(url) => {
                let local = self.route(&url, None);
                self.set(name, local);
            }
            None => self.caution(format!(
                "{name} is not an http or https URL, so those calls are not recorded"
            )),
        }
    }

    /// Adds a route to `url`, and gives the base URL that leads there through the proxy.
    fn route(&mut self, url: &BaseUrl, own_api: Option<OwnApi>) -> String {
        let route = Route {
            own_api,
            ..Route::default()
        };
        self.add_route(url, route, self.entrance.token())
    }

    /// The local URL keeps the login and path of `url`, so that the SDK treats them as before.
    fn add_route(&mut self, url: &BaseUrl, route: Route, token: &str) -> String {
        let name = (self.routes.len() + 1).to_string();
        let here = self.entrance.host_and_port();
        let local = format!("http://{}{here}/{token}/{name}{}", url.login, url.rest);
        self.routes.push(Route {
            name,
            origin: url.origin.clone(),
            ..route
        });
        local
    }

    fn set(&mut self, name: &'static str, value: impl Into<OsString>) {
        self.launch.variables.insert(name, value.into());
    }

    fn caution(&mut self, caution: String) {
        self.launch.cautions.push(caution);
    }

    fn insert_arguments(&mut self, index: usize, arguments: impl IntoIterator<Item = OsString>) {
        self.launch.command.splice(index..index, arguments);
    }

    /// Writes a file that only this user can read, and that goes when the recording ends.
    fn private_file(&mut self, name: &str, content: &str) -> Result<PathBuf> {
        let folder = match self.launch.folder.take() {
            Some(folder) => folder,
            None => private_folder().map_err(Error::io("write", &std::env::temp_dir()))?,
        };
        let path = self.launch.folder.insert(folder).path().join(name);
        std::fs::write(&path, content).map_err(Error::io("write", &path))?;
        Ok(path)
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("promptscope-record-").tempdir()
}

/// A variable of our own environment. An empty one counts as unset.
fn variable(name: &str) -> Option<String> {
    let value = std::env::var_os(name)?.to_string_lossy().into_owned();
    if value.trim().is_empty() {
        None
    } else {
        Some(value)
    }
}

/// An agent's settings folder: the one that a variable names, else one in the home folder.
fn settings_folder(named_by: &str, in_home: &str) -> PathBuf {
    match variable(named_by) {
        Some(folder) => folder.into(),
        None => std::env::home_dir().unwrap_or_default().join(in_home),
    }
}

/// The program that a command runs, and its place in the command: `codex` and 2 for
/// `npx -y @openai/codex@latest`.
fn program(command: &[OsString]) -> Option<(usize, &str)> {
    let name = |index: usize| {
        let file = Path::new(command.get(index)?).file_name()?.to_str()?;
        file.split(['@', '.']).next()
    };
    let mut index = 0;
    if PACKAGE_RUNNERS.contains(&name(0)?) {
        let is_option = |word: &OsString| word.to_string_lossy().starts_with('-');
        index = 1 + command[1..].iter().position(|word| !is_option(word))?;
    }
    Some((index, name(index)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_agent_is_known_however_it_is_started() {
        for (command, index) in [
            ("codex exec hi", 0),
            ("/opt/bin/codex.cmd", 0),
            ("npx -y @openai/codex@latest exec", 2),
        ] {
            let words: Vec<OsString> = command.split(' ').map(Into::into).collect();
            assert_eq!(program(&words), Some((index, "codex")));
        }
    }
}
