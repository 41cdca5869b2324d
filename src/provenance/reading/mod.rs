//! Reads a file as the templates that it holds, without running any of it.
//!
//! `code`, `yaml`, `blocks` and `prose` find a file's literals and undo its escapes. `tags` then finds the
//! holes and the logic in each literal, which makes it a [`Template`].

mod blocks;
mod code;
mod escapes;
mod literal;
mod prose;
mod tags;
mod template;
mod yaml;

pub use template::{Engine, Filler, Fixed, Indent, Logic, Tag, TagKind, Template, Trimming};

use literal::Literal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Json,
    Yaml,
    Jinja,
    Handlebars,
    Prompty,
    /// Markdown and any other text.
    Prose,
    /// Another language with `//` comments. Only the usual escapes are known.
    LikeC,
    /// Another language with `#` comments. Only the usual escapes are known.
    LikeRuby,
}

impl Language {
    pub fn of(path: &str) -> Language {
        let extension = path.rsplit('.').next().unwrap_or_default();
        match extension.to_ascii_lowercase().as_str() {
            "py" | "pyi" => Language::Python,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Language::JavaScript,
            "json" | "jsonc" | "json5" => Language::Json,
            "yaml" | "yml" => Language::Yaml,
            "j2" | "jinja" | "jinja2" | "njk" => Language::Jinja,
            "hbs" | "handlebars" | "mustache" | "prompt" => Language::Handlebars,
            "prompty" => Language::Prompty,
            "go" | "rs" | "java" | "kt" | "cs" | "swift" | "scala" | "dart" | "c" | "h" | "cc"
            | "cpp" | "hpp" => Language::LikeC,
            "rb" | "php" | "ex" | "exs" | "toml" | "sh" => Language::LikeRuby,
            _ => Language::Prose,
        }
    }

    /// Whether a `\r\n` in the file can end up in its texts. Its own parser makes `\n` of it otherwise.
    pub fn keeps_line_endings(self) -> bool {
        !matches!(
            self,
            Language::Python | Language::JavaScript | Language::Json | Language::Yaml
        )
    }

    pub fn is_code(self) -> bool {
        matches!(
            self,
            Language::Python | Language::JavaScript | Language::LikeC | Language::LikeRuby
        )
    }
}

pub struct ReadFile {
    pub templates: Vec<Template>,
    /// All that is neither a literal nor a comment: the code, the keys, the front matter.
    pub frame: String,
}

/// `text` has `\n` for every line ending.
pub fn read(language: Language, text: &str) -> ReadFile {
    let (literals, frame) = literals(language, text);
    let templates = literals
        .into_iter()
        .map(|literal| tags::parse(&literal, language));
    ReadFile {
        templates: templates.collect(),
        frame,
    }
}

/// Calls `prose` with each template of two words or more, and `word` with each other literal.
pub fn skim(
    language: Language,
    text: &str,
    mut prose: impl FnMut(&Template),
    mut word: impl FnMut(&str),
) {
    for literal in literals(language, text).0 {
        if is_prose(&literal.text) {
            prose(&tags::parse(&literal, language));
        } else {
            word(&literal.text);
        }
    }
}

/// One word is a name or a value, unless its script has no spaces.
fn is_prose(text: &str) -> bool {
    text.trim_ascii().contains([' ', '\n'])
        || text.chars().any(|c| c >= '\u{0E00}' && c.is_alphabetic())
}

fn literals(language: Language, text: &str) -> (Vec<Literal>, String) {
    match language {
        Language::Yaml => yaml::literals(text).unwrap_or_else(|| prose::whole(text)),
        Language::Jinja => blocks::literals(text).unwrap_or_else(|| prose::whole(text)),
        Language::Prose if text.trim_start().starts_with('{') => {
            blocks::literals(text).unwrap_or_else(|| prose::literals(text, language))
        }
        Language::Prompty | Language::Handlebars | Language::Prose => {
            prose::literals(text, language)
        }
        _ => code::literals(text, language),
    }
}
