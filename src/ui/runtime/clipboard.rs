//! Copying: the desktop's clipboard, or else the terminal's, which also works over SSH.

use crossterm::clipboard::CopyToClipboard;

use crate::text::{counted, thousands};

/// Many terminals silently drop an OSC 52 sequence of more than 100,000 bytes.
const MOST_BYTES_BY_TERMINAL: usize = 74_000;

/// On X11 the text is served by this process, so the connection has to stay open.
#[derive(Default)]
pub struct Clipboard(Option<arboard::Clipboard>);

impl Clipboard {
    /// What to tell the user.
    pub fn copy(&mut self, text: &str) -> Result<String, String> {
        let size = counted(text.chars().count(), "character");
        if self.0.is_none() && std::env::var_os("SSH_TTY").is_none() {
            self.0 = arboard::Clipboard::new().ok();
        }
        if self
            .0
            .as_mut()
            .is_some_and(|desktop| desktop.set_text(text).is_ok())
        {
            return Ok(format!("copied {size}"));
        }
        if text.len() > MOST_BYTES_BY_TERMINAL {
            let most = thousands(MOST_BYTES_BY_TERMINAL as i64);
            return Err(format!(
                "not copied: a terminal takes at most {most} bytes; export it with O instead"
            ));
        }
        crossterm::execute!(std::io::stdout(), CopyToClipboard::to_clipboard_from(text))
            .map(|()| format!("copied {size} through the terminal"))
            .map_err(|error| format!("not copied: {error}"))
    }
}
