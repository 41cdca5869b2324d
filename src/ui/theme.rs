//! Themes. State names a [`Tone`]; only drawing turns it into a style.

use std::collections::HashMap;
use std::path::Path;

use ratatui::style::{Color, Modifier, Style};
use serde::Deserialize;

use crate::analysis::Change;
use crate::config::Folders;
use crate::model::Trust;
use crate::text::{parse_toml, read_file};
use crate::{Error, Result};

const BUILT_IN: [(&str, &str); 4] = [
    ("dark", include_str!("../../themes/dark.toml")),
    ("light", include_str!("../../themes/light.toml")),
    (
        "high-contrast",
        include_str!("../../themes/high-contrast.toml"),
    ),
    ("mono", include_str!("../../themes/mono.toml")),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Text,
    Dim,
    /// Laid over the tone of a fact that is a guess.
    Inferred,
    Title,
    Accent,
    Border,
    Focus,
    Selection,
    /// The selected row of a pane that does not have the keys.
    Resting,
    Bar,
    Trusted,
    User,
    Contextual,
    Untrusted,
    Added,
    Removed,
    Changed,
    Inserted,
    Deleted,
    Warning,
    Error,
    Hit,
    Hidden,
    Heading,
    Emphasis,
    Code,
    Tag,
    Key,
    String,
    Number,
    Variable,
}

impl From<Trust> for Tone {
    fn from(trust: Trust) -> Tone {
        match trust {
            Trust::Trusted => Tone::Trusted,
            Trust::User => Tone::User,
            Trust::Contextual => Tone::Contextual,
            Trust::Untrusted => Tone::Untrusted,
            Trust::Unknown => Tone::Dim,
        }
    }
}

impl From<Change> for Tone {
    fn from(change: Change) -> Tone {
        match change {
            Change::Added => Tone::Added,
            Change::Removed => Tone::Removed,
            Change::Changed | Change::Moved => Tone::Changed,
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub struct Theme(HashMap<Tone, ThemeStyle>);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
struct ThemeStyle(Style);

impl Theme {
    /// The user's theme of this name, or the built-in one. What it leaves out comes from the
    /// built-in theme of the same name, or else from the one that suits the background.
    pub fn load(name: Option<&str>, light_background: bool, folders: &Folders) -> Result<Theme> {
        let [dark, light, ..] = BUILT_IN;
        let (usual_name, usual) = if light_background { light } else { dark };
        let name = name.unwrap_or(usual_name);
        let built_in = built_in(name);
        let mut theme: Theme = parse_toml(built_in.unwrap_or(usual), Path::new(name))?;
        let path = folders.config.join("themes").join(format!("{name}.toml"));
        if path.exists() {
            theme
                .0
                .extend(parse_toml::<Theme>(&read_file(&path)?, &path)?.0);
        } else if built_in.is_none() {
            let known = BUILT_IN.map(|(name, _)| name).join(", ");
            return Err(Error::Usage(format!(
                "no theme `{name}`; use {known}, or create {}",
                path.display()
            )));
        }
        Ok(theme)
    }

    /// Whether [`Theme::load`] has any use for the terminal's background.
    pub fn needs_background(name: Option<&str>) -> bool {
        name.and_then(built_in).is_none()
    }

    pub fn style(&self, tone: Tone) -> Style {
        self.0
            .get(&tone)
            .map_or_else(Style::new, |written| written.0)
    }
}

/// The text of the built-in theme with this name, in any case.
fn built_in(name: &str) -> Option<&'static str> {
    let mut all = BUILT_IN.into_iter();
    all.find_map(|(known, text)| known.eq_ignore_ascii_case(name).then_some(text))
}

impl TryFrom<String> for ThemeStyle {
    type Error = String;

    fn try_from(text: String) -> Result<ThemeStyle, String> {
        let colour = |word: &str| {
            word.parse::<Color>()
                .map_err(|_| format!("`{word}` is not a colour; use a name, 0 to 255, or #rrggbb"))
        };
        let mut style = Style::new();
        let mut words = text.split_whitespace();
        while let Some(word) = words.next() {
            style = match Modifier::from_name(&word.to_uppercase()) {
                Some(modifier) => style.add_modifier(modifier),
                None if word.eq_ignore_ascii_case("on") => {
                    style.bg(colour(words.next().unwrap_or_default())?)
                }
                None => style.fg(colour(word)?),
            };
        }
        Ok(ThemeStyle(style))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_themes_set_the_same_tones() {
        let folders = Folders::under(Path::new("absent"));
        let themes = BUILT_IN.map(|(name, _)| Theme::load(Some(name), false, &folders).unwrap());
        assert!(
            themes
                .iter()
                .all(|theme| theme.0.len() == Tone::Variable as usize + 1)
        );
        let is_colourless = |theme: Theme| {
            theme
                .0
                .values()
                .all(|ThemeStyle(style)| style.fg.or(style.bg).is_none())
        };
        assert_eq!(themes.map(is_colourless), [false, false, false, true]);
    }

    #[test]
    fn a_built_in_theme_needs_no_background_however_it_is_spelled() {
        let names = [Some("dark"), Some("Dark"), Some("mine"), None];
        assert_eq!(
            names.map(Theme::needs_background),
            [false, false, true, true]
        );
    }

    #[test]
    fn a_users_theme_is_laid_over_the_usual_one() {
        let home = tempfile::tempdir().unwrap();
        let folders = Folders::under(home.path());
        std::fs::create_dir_all(folders.config.join("themes")).unwrap();
        std::fs::write(
            folders.config.join("themes/mine.toml"),
            "error = \"Bold red on #000010\"",
        )
        .unwrap();
        std::fs::write(folders.config.join("themes/bad.toml"), "\ndim = \"grene\"").unwrap();

        let theme = Theme::load(Some("mine"), true, &folders).unwrap();
        assert_eq!(
            theme.style(Tone::Error),
            Style::new().bold().red().bg(Color::Rgb(0, 0, 16))
        );
        assert_eq!(theme.style(Tone::Trusted).fg, Some(Color::Indexed(28)));
        let error = Theme::load(Some("bad"), false, &folders)
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("bad.toml:2: `grene` is not a colour"),
            "{error}"
        );
    }
}
