//! What a program must be told so that its calls come to the proxy, and where they go from there.
//!
//! One rule holds throughout: a call goes where it would have gone without us, or where `--upstream`
//! says. So we are the program's proxy, which learns each address from the program itself, and no
//! base-URL variable gets a value unless the user asks for that.

mod base_urls;
mod claude_code;
mod codex;
mod dotenv;
mod gemini_cli;
mod proxy_variables;
mod upstream;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use hyper::Uri;
use tempfile::TempDir;

use super::Options;
use super::address::{BaseUrl, Entrance, Intercepted};
use super::authority::Authority;
use super::proxy::{Choice, Route};
use crate::provider::service::{self, Service};
use crate::{Error, Result};
pub use base_urls::likely_services;
pub use upstream::Upstream;
use upstream::Upstreams;

/// These run the package that their first argument names.
const PACKAGE_RUNNERS: [&str; 3] = ["npx", "bunx", "pnpx"];

/// How to start a program so that it is recorded.
#[derive(Default)]
pub struct Launch {
    /// The user's command, with what a coding agent needs added.
    pub command: Vec<OsString>,
    pub variables: BTreeMap<&'static str, OsString>,
    /// Where it runs, unless that is here.
    pub working_folder: Option<PathBuf>,
    /// Its standard output goes to our standard error.
    pub prints_to_stderr: bool,
    /// Why some calls will not be recorded, and what to do about it.
    pub cautions: Vec<String>,
    /// Holds the files that the variables name, until the recording ends.
    folder: Option<TempDir>,
}

/// How the proxy finds a call's host.
pub struct Map {
    pub routes: Vec<Route>,
    pub intercepted: Vec<Intercepted>,
}

/// A [`Launch`] and its [`Map`], while they are being worked out.
struct Plan<'a> {
    launch: Launch,
    map: Map,
    entrance: &'a Entrance,
    /// The hosts that the user said to intercept.
    named: &'a [Intercepted],
    upstreams: Upstreams<'a>,
    dotenv_files: Vec<dotenv::File>,
    /// No call may reach a model.
    is_offline: bool,
}

pub fn plan(
    options: &Options,
    entrance: &Entrance,
    authority: &Authority,
) -> Result<(Launch, Map)> {
    let named = options.intercepted.iter().cloned();
    let mut plan = Plan {
        launch: Launch {
            command: options.command.clone(),
            working_folder: options.folder.clone(),
            ..Launch::default()
        },
        map: Map {
            routes: Vec::new(),
            intercepted: Intercepted::known().chain(named).collect(),
        },
        entrance,
        named: &options.intercepted,
        upstreams: Upstreams(&options.upstreams),
        dotenv_files: dotenv::files(&options.command),
        is_offline: options.stand_in.as_ref().is_some_and(|it| it.is_offline()),
    };
    for service in service::all() {
        base_urls::prepare(&mut plan, service)?;
    }
    match program(&options.command) {
        Some((index, "claude" | "claude-code")) => claude_code::prepare(&mut plan, index)?,
        Some((index, "codex")) => codex::prepare(&mut plan, index),
        Some((_, "gemini" | "gemini-cli")) => gemini_cli::prepare(&mut plan),
        _ => {}
    }
    proxy_variables::prepare(&mut plan, authority)?;
    Ok((plan.launch, plan.map))
}

impl Plan<'_> {
    /// Reads the calls that the program makes to `url`, if it makes any.
    fn intercept(&mut self, url: &BaseUrl) {
        self.map.intercepted.extend(url.origin.parse());
    }

    fn reads_over_tls(&self, url: &BaseUrl) -> bool {
        let covered = |uri: Uri| self.named.iter().any(|host| host.covers(&uri));
        let is_named = url.is_https() && url.origin.parse().is_ok_and(covered);
        is_named || url.is_at_known_host()
    }

    /// Adds a route to `url`, and gives the base URL that leads there through the proxy.
    fn route(&mut self, url: &BaseUrl, choice: Choice) -> String {
        let route = Route {
            choice,
            ..Route::default()
        };
        self.add_route(url, route, self.entrance.token())
    }

    /// The local URL keeps the login and path of `url`, so that the SDK treats them as before.
    fn add_route(&mut self, url: &BaseUrl, route: Route, token: &str) -> String {
        let name = (self.map.routes.len() + 1).to_string();
        let here = self.entrance.host_and_port();
        let local = format!("http://{}{here}/{token}/{name}{}", url.login, url.rest);
        self.map.routes.push(Route {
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

/// The service that a coding agent is made for.
fn known_service(name: &str) -> &'static Service {
    service::named(name).expect("the table has the row")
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
