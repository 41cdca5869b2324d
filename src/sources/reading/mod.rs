//! Reads a file as the templates that it holds, without running any of it.
//!
//! `program`, `code`, `yaml`, `blocks` and `prose` find a file's literals and undo its escapes. Each literal
//! is then parsed into a [`Template`].

mod blocks;
mod code;
mod escapes;
mod program;
mod prose;
mod syntax;
mod yaml;

pub use escapes::unescape;
pub use syntax::syntax_fault;

use crate::template::{self, Engine, Literal, Template, is_prose};

/// Stands in a frame for a literal that is wording.
const PROSE: &str = "\"…\"";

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

    /// Whether it is read with a real parser, which takes too long for every file of a repository.
    pub fn is_parsed(self) -> bool {
        matches!(self, Language::Python | Language::JavaScript)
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
        .map(|literal| parse(&literal, language));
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
            prose(&parse(&literal, language));
        } else {
            word(&literal.text);
        }
    }
}

fn parse(literal: &Literal, language: Language) -> Template {
    let engine = engine_of(&literal.text, language);
    template::parse(literal, engine, language == Language::Python)
}

fn engine_of(text: &str, language: Language) -> Engine {
    let has = |marks: &[&str]| marks.iter().any(|mark| text.contains(mark));
    match language {
        Language::Jinja => Engine::Jinja,
        Language::Handlebars => Engine::Handlebars,
        _ if !text.contains('{') => Engine::Unknown,
        _ if has(&["{{#", "{{/", "{{>", "{{~"]) => Engine::Handlebars,
        _ if has(&["{%"]) && has(&["%}"]) => Engine::Jinja,
        Language::Prompty => Engine::Jinja,
        _ => Engine::Unknown,
    }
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
        Language::Python | Language::JavaScript => program::literals(text, language),
        _ => code::literals(text, language),
    }
}

/// Code as a frame has it, so that adding or removing a comment does not change that.
fn without_blank_lines(code: &str) -> String {
    let lines = code.lines().map(str::trim_end);
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    lines.join("\n")
}
