//! The options that bring a program's calls to the proxy, which `record` and `rerun` share.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::Path;
use std::str::FromStr;

use crate::cli::{Context, warn};
use crate::kept::{KeptRouting, Started};
use crate::record::{Intercepted, Options, Upstream};
use crate::{Error, Result};

/// They stay as they were typed, so that they can be kept for a rerun.
#[derive(clap::Args)]
pub struct Routing {
    /// For a client that ignores proxies: set the base-URL variables of this provider, such as openai.
    /// PROVIDER=URL also sends its calls to that address, and URL sends every provider's there
    #[arg(long, value_name = "PROVIDER|URL", value_parser = checked::<Upstream>)]
    upstream: Vec<String>,
    /// Also record calls to this host, such as your own gateway; can be repeated
    #[arg(long, value_name = "HOST", value_delimiter = ',', value_parser = checked::<Intercepted>)]
    intercept: Vec<String>,
}

impl Routing {
    pub fn has_upstream(&self) -> bool {
        !self.upstream.is_empty()
    }

    /// Takes a recording's own, unless some were given.
    pub fn default_to(&mut self, kept: &KeptRouting) {
        if self.upstream.is_empty() && self.intercept.is_empty() {
            self.upstream.clone_from(&kept.upstream);
            self.intercept.clone_from(&kept.intercept);
        }
    }

    pub fn options(
        &self,
        trace: &Path,
        command: &[OsString],
        context: &Context,
    ) -> Result<Options> {
        let mut intercepted = intercepted_in_settings(context)?;
        intercepted.extend(parsed(&self.intercept)?);
        Ok(Options {
            trace: trace.to_owned(),
            port: 0,
            upstreams: parsed(&self.upstream)?,
            intercepted,
            command: command.to_vec(),
            folder: None,
            stand_in: None,
            warn,
        })
    }

    pub fn started<'a>(&self, command: &'a [OsString], folder: Option<&'a Path>) -> Started<'a> {
        Started {
            command,
            folder: folder.unwrap_or(Path::new(".")),
            routing: KeptRouting {
                upstream: self.upstream.clone(),
                intercept: self.intercept.clone(),
            },
        }
    }
}

fn checked<T: FromStr<Err: Display>>(text: &str) -> Result<String, String> {
    text.parse::<T>().map_err(|error| error.to_string())?;
    Ok(text.to_owned())
}

fn parsed<T: FromStr<Err: Display>>(texts: &[String]) -> Result<Vec<T>> {
    let parse = |text: &String| {
        text.parse()
            .map_err(|error| Error::Usage(format!("{error}")))
    };
    texts.iter().map(parse).collect()
}

fn intercepted_in_settings(context: &Context) -> Result<Vec<Intercepted>> {
    let file = context.folders.config.join("config.toml");
    let parse = |host: &String| {
        let wrong = |advice| Error::invalid(&file, None, format!("intercept `{host}`: {advice}"));
        host.parse().map_err(wrong)
    };
    context.config.intercept.iter().map(parse).collect()
}
