use promptscope::internals::checks::ALL;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/checks.md");
const MARKER: &str = "<!-- The rest is made from src/analysis/checks: UPDATE_DOCS=1 cargo test --test review docs -->\n";

#[test]
fn the_page_of_checks_is_current() {
    let page = std::fs::read_to_string(PAGE).unwrap();
    let mut made = format!(
        "{}{MARKER}\n| Check | Fires when |\n|---|---|\n",
        page.split_once(MARKER).unwrap().0
    );
    for check in ALL {
        made += &format!("| [`{0}`](#{0}) | {1} |\n", check.name, check.fires);
    }
    for check in ALL {
        made += &format!(
            "\n## {}\n\n{}\n\n```text\n{}\n```\n",
            check.name, check.rationale, check.example
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(PAGE, made).unwrap();
    }
    assert!(
        page == made,
        "docs/checks.md is out of date; run this test with UPDATE_DOCS=1"
    );
}
