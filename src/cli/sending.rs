//! What the commands that call a model share: their options, the user's consent, and progress.

use std::io::{self, IsTerminal, Write};
use std::num::NonZeroU32;

use super::output::{Output, USUAL_WIDTH};
use super::{Context, progress};
use crate::cancel::Cancel;
use crate::config::Server;
use crate::experiment::{Progress, Quote, Setup, USUAL_CONCURRENCY, USUAL_MAX_CALLS, Watcher};
use crate::results::Stored;
use crate::secrets::redact::Redactor;
use crate::text::visible;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Sending {
    /// The model's address [default: the settings, the base-URL variable, or the provider's own]
    #[arg(long, value_name = "URL")]
    url: Option<String>,
    /// The environment variable that holds the key for --url
    #[arg(long, value_name = "NAME", requires = "url")]
    key_variable: Option<String>,
    /// Call this model in place of the recorded one, as when --url is a local server
    #[arg(long, value_name = "MODEL")]
    as_model: Option<String>,
    /// Never make more calls than this, retries included
    #[arg(long, value_name = "N", default_value_t = USUAL_MAX_CALLS as u32)]
    max_calls: u32,
    /// Make at most this many calls at once [default: 4]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroU32>,
    /// Replace the stored replies with new ones
    #[arg(long)]
    fresh: bool,
    /// Send without asking
    #[arg(short, long)]
    yes: bool,
}

impl Sending {
    pub fn setup(&self, context: &Context) -> Setup {
        let server = self.url.clone().map(|url| Server {
            url,
            key_variable: self.key_variable.clone(),
            model: None,
        });
        Setup {
            server,
            model: self.as_model.clone(),
            max_calls: self.max_calls as usize,
            concurrency: self
                .concurrency
                .map_or(USUAL_CONCURRENCY, |most| most.get() as usize),
            is_fresh: self.fresh,
            ..Setup::new(
                context.folders.clone(),
                context.models.clone(),
                context.config.ask.clone(),
                |name| std::env::var(name).ok(),
            )
        }
    }

    /// Shows the quote and, once the user agrees, runs the experiment. Ctrl-C ends the process, which
    /// loses nothing: each reply is stored as it comes.
    pub fn run<T>(
        &self,
        quote: &Quote,
        experiment: impl FnOnce(Watcher) -> Result<T>,
    ) -> Result<T> {
        let needs_asking = quote.calls > 0 && !self.yes;
        agree(&quote.lines(), needs_asking.then_some(("Send", "sent")))?;
        let is_watched = io::stderr().is_terminal();
        let mut shown = String::new();
        let mut draw = |line: String| {
            if is_watched && line != shown {
                progress::draw(&line);
                shown = line;
            }
        };
        let result = experiment(Watcher {
            cancel: &Cancel::default(),
            on_progress: &mut |progress: &Progress| draw(progress.to_string()),
        });
        draw(String::new());
        result
    }
}

/// Shows the terms and, given a verb with its participle, asks whether to do that.
pub fn agree(terms: &[String], question: Option<(&str, &str)>) -> Result<()> {
    for line in terms {
        tell(&format!("{}\n", visible(line)));
    }
    let Some((verb, done)) = question else {
        return Ok(());
    };
    let cause = match confirms(verb)? {
        Some(true) => return Ok(()),
        Some(false) => "",
        None => ": without a terminal, agree with --yes",
    };
    Err(Error::Usage(format!("nothing was {done}{cause}")))
}

/// Asks a question of yes or no. `None` where nobody is there to answer.
pub fn confirms(question: &str) -> Result<Option<bool>> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        return Ok(None);
    }
    tell(&format!("{question}? [y/N] "));
    let mut answer = String::new();
    io::stdin()
        .read_line(&mut answer)
        .map_err(Error::system("read your answer"))?;
    Ok(Some(matches!(
        answer.trim().to_lowercase().as_str(),
        "y" | "yes"
    )))
}

fn tell(text: &str) {
    // The command goes on whether or not this can be shown.
    let _ = write!(io::stderr(), "{text}");
}

pub fn print(result: &Stored, redactor: &Redactor, out: &mut Output) {
    let width = out.width().unwrap_or(USUAL_WIDTH);
    out.redacted(result.report(Some(width)), redactor);
}
