//! Any text as a template: every range that the engine reports holds what it says.

#![no_main]

use promptscope::internals::template::{Bindings, slots};

libfuzzer_sys::fuzz_target!(|template: &str| {
    for slot in slots(template, &["role"]) {
        assert!(template[slot.range].contains(slot.name));
    }
    let rendered = Bindings::default().render(template);
    for unresolved in rendered.unresolved {
        assert_eq!(template[unresolved.source], unresolved.written);
    }
});
