//! Any text as a file of an application, in each language that is read for its prompts.

#![no_main]

use promptscope::internals::sources::{Language, read, skim};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let text = text.replace('\r', "");
    for name in [
        "py", "ts", "json", "yaml", "j2", "hbs", "prompty", "md", "go", "rb",
    ] {
        let language = Language::of(name);
        let whole = read(language, &text).templates.len();
        let mut skimmed = 0;
        skim(language, &text, |_| skimmed += 1, |_| {});
        assert!(skimmed <= whole);
    }
});
