//! Any text, searched for credentials and read through its escapes.

#![no_main]

use promptscope::internals::secrets::{credentials, redact};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let found = credentials(text);
    for credential in &found {
        assert!(!text[credential.range.clone()].is_empty());
    }
    let redacted = redact::text(text);
    assert!(redacted == text || redacted.contains(redact::MARK));
});
