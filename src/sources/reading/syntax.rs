//! Whether the application could still read a file.

use serde::de::IgnoredAny;

use super::{Language, program, yaml};
use crate::text::line_of;

/// The first mistake, with its place. `None` also for a kind of file that has no parser here.
pub fn syntax_fault(path: &str, text: &str) -> Option<String> {
    let language = Language::of(path);
    let extension = path.rsplit('.').next()?.to_ascii_lowercase();
    let (line, name) = match language {
        Language::Python => (program::faulty_line(text, language)?, "Python"),
        Language::JavaScript => (program::faulty_line(text, language)?, "code"),
        Language::Yaml => (yaml::faulty_line(text)?, "YAML"),
        _ if extension == "json" => (
            serde_json::from_str::<IgnoredAny>(text).err()?.line(),
            "JSON",
        ),
        _ if extension == "toml" => {
            let start = text.parse::<toml::Table>().err()?.span()?.start;
            (line_of(text.as_bytes(), start), "TOML")
        }
        _ => return None,
    };
    Some(format!("{path}:{line}: this is not valid {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (path, good, bad) in [
            ("a.yaml", "a: |\n  One.\n  Two.\n", "a: b\nc: d: e\n"),
            ("a.py", "a = 1\nb = 'x'\n", "a = 1\nb = 'it's'\n"),
            (
                "a.ts",
                "let a;\nlet b = `x`;\n",
                "let a;\nlet b = `a `b` c`;\n",
            ),
            ("a.JSON", "{\n\"a\": \"x\"}", "{\n\"a\": \"a \"b\"\"}"),
            ("a.toml", "a = 1\nb = 'x'\n", "a = 1\nb = 'it's'\n"),
        ] {
            assert_eq!(syntax_fault(path, good), None);
            let fault = syntax_fault(path, bad).unwrap_or_default();
            assert!(fault.starts_with(&format!("{path}:2:")), "{path} {fault}");
        }
        assert_eq!(syntax_fault("a.md", "{"), None);
    }
}
