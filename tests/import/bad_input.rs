//! Input past a limit is refused, and extreme input below the limits is ordinary.

use serde_json::json;

use crate::fixtures::{ask, chat};
use crate::formats::gzipped;
use crate::support::Sandbox;
use crate::{lines, load};

#[test]
fn input_past_a_limit_is_refused_with_that_limit() {
    let sandbox = Sandbox::new();
    let nested = |open: &str, close: &str| open.repeat(10_000) + "0" + &close.repeat(10_000);
    let mut aliases = String::from("interactions:\n- &a0 [x]\n");
    for level in 0..40 {
        aliases += &format!("- &a{} [*a{level}, *a{level}]\n", level + 1);
    }
    for (content, limit) in [
        (
            gzipped(" ".repeat(1 << 20)).repeat(5000),
            "200 times its size",
        ),
        (
            ask("s", "X")
                .to_string()
                .replace("\"X\"", &nested("[", "]"))
                .into_bytes(),
            "128 levels",
        ),
        (
            crate::formats::zstd(" ".repeat(1 << 20)).repeat(5000),
            "200 times its size",
        ),
        (aliases.into_bytes(), "32 MiB"),
        (
            format!("interactions:\n{}x", "- ".repeat(200)).into_bytes(),
            "128 levels",
        ),
        (nested("{\"request\":", "}").into_bytes(), "128 levels"),
        (
            (lines(&[chat()]) + &"x\n".repeat(100_001)).into_bytes(),
            "100,000 lines",
        ),
    ] {
        sandbox.write("log", content);
        let run = sandbox.run(&["turns", "log"]);
        assert!(
            run.code == 2 && run.stderr.contains(limit),
            "{limit}: {}",
            run.stderr
        );
    }
}

#[cfg(unix)]
#[test]
fn an_endless_line_is_refused() {
    let run = Sandbox::new().run(&["turns", "/dev/zero"]);
    assert!(run.code == 2 && run.stderr.contains("256 MiB"), "{run:?}");
}

#[test]
fn extreme_text_is_ordinary() {
    let headings: String = (0..50_000).map(|number| format!("# {number}\n")).collect();
    let tags = "<a>\n".repeat(100_000) + &"</a>\n".repeat(100_000);
    for (text, leaves) in [
        (" ".repeat(2 << 20), 1),
        ("a".repeat(2 << 20), 1),
        (tags, 1),
        (headings, 50_000),
    ] {
        assert_eq!(
            load(&[ask(&text, "q")]).turns[0].leaves().count(),
            leaves + 1
        );
    }
}

#[test]
fn seventy_thousand_sections_are_located_in_any_order() {
    let texts: Vec<_> = (0..70_000)
        .map(|number| format!("Rule {number}."))
        .collect();
    let sections: Vec<_> = texts
        .iter()
        .rev()
        .map(|text| json!({"id": text, "text": text}))
        .collect();
    let turn =
        &load(&[json!({"sections": sections, "request": ask(&texts.join(" "), "q")})]).turns[0];
    assert_eq!(turn.sent_leaves().count(), 70_001);
}
