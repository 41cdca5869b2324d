//! A row's source and reason can be read at every width.

use super::*;

/// Each row's name, source and reason.
const ROWS: [[&str; 3]; 4] = [
    ["tone", "tone.md", "always"],
    [
        "tier",
        "src/shop/prompts/tiers.py:16",
        "if customer.tier == premium",
    ],
    [
        "returns",
        "src/shop/prompts/policies/returns.py:120",
        "for rule in RULES",
    ],
    [
        "watch",
        "flags.py:9",
        "if fraud_watch in customer.flags and not customer.is_verified",
    ],
];

fn log() -> Value {
    let section = |[id, source, reason]: [&str; 3]| json!({"id": id, "text": "Be kind.", "source": source, "reason": reason});
    json!({"promptscope": 1, "sections": ROWS.map(section)})
}

/// The tree's pane alone, with wrapped lines joined.
fn tree(ui: &mut Headless) -> String {
    let screen = ui.screen();
    let lines = screen
        .lines()
        .skip_while(|line| !line.contains("Sections"))
        .skip(1);
    let cells = lines.map_while(|line| line.strip_prefix('│')?.split('│').next());
    Vec::from_iter(cells.flat_map(str::split_whitespace)).join(" ")
}

#[test]
fn a_wider_screen_never_shows_less() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &[log()]);
    let facts = || ROWS.iter().flat_map(|row| &row[1..]);
    let mut narrower = Vec::from_iter(facts().map(|_| 0));
    for width in 80..=200 {
        ui.resize(width, 40);
        let tree = tree(ui.settle());
        // How much of each fact's start can be read.
        let shown = |fact: &&str| (0..=fact.len()).rfind(|end| tree.contains(&fact[..*end]));
        let wider = Vec::from_iter(facts().filter_map(shown));
        let mut both = facts().zip(narrower.iter().zip(&wider));
        let lost =
            both.find(|(fact, (was, is))| is < was && (**was == fact.len() || fact.contains(' ')));
        assert_eq!(lost, None, "at {width}: {tree}");
        assert!(
            width < 120 || facts().all(|fact| tree.contains(fact)),
            "at {width}: {tree}"
        );
        narrower = wider;
    }
}

#[test]
fn the_selected_row_shows_its_facts_whole() {
    let sandbox = Sandbox::new();
    let mut ui = open_lines(&sandbox, &[log()]);
    for width in (80..=200).step_by(3) {
        ui.resize(width, 24);
        ui.press("g");
        for row in ROWS {
            let tree = tree(ui.press("j"));
            assert!(
                row.iter().all(|fact| tree.contains(fact)),
                "at {width}: {tree}"
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn show_cuts_no_fact_and_keeps_to_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write_lines("log.jsonl", &[log()]);
    let mut terminal = shell(&sandbox, "stty cols 80; promptscope show log.jsonl");
    terminal.finish();
    let screen = terminal.screen();
    assert!(
        screen
            .lines()
            .any(|line| line.contains("SECTION") && line.contains("TOKENS"))
    );
    for fact in ROWS.iter().flatten() {
        assert!(screen.lines().any(|line| line.contains(fact)), "{screen}");
    }
}
