//! One report, drawn in each way.

use promptscope::internals::report::{Cell, Report, Surface, Table, Tone};

fn report() -> Report {
    let mut report = Report::default();
    let row = vec![Cell::left("a|<b>"), Cell::left(""), Cell::right(12)];
    report
        .line(Tone::Title, "1 change")
        .line(Tone::Text, "- <i>\x1b")
        .quote_change("Pay in cents.\n```", "Pay in euros.\n```")
        .gap()
        .table(Table::of(&["NAME", "EMPTY", "COUNT"], [row]))
        .gap();
    report
}

#[test]
fn users_text_stays_text_wherever_it_is_drawn() {
    let quoted = "  > Pay in [-cents-]{+euros+}.\n  > ```\n";
    assert_eq!(
        report().text(),
        format!("1 change\n- <i>␛\n{quoted}\nNAME   COUNT\na|<b>     12\n")
    );
    let table = "| NAME | EMPTY | COUNT |\n|---|---|--:|\n| a\\|\\<b\\> |  | 12 |\n";
    assert_eq!(
        report().markdown(),
        format!("**1 change**\\\n\\- \\<i\\>␛\n\n````text\n{quoted}````\n\n{table}")
    );
    let page = report().html().into_string();
    assert!(
        page.contains("<p>- &lt;i&gt;␛</p>")
            && page.contains("<td class=\"right\">12</td>")
            && page.contains("a|&lt;b&gt;"),
        "{page}"
    );
}

#[test]
fn a_pane_narrows_a_table_to_its_width() {
    let mut report = Report::default();
    let row = vec![Cell::left("a".repeat(30)), Cell::left("b".repeat(30))];
    report.table(Table::of(&["A", "B"], [row]));
    assert_eq!(
        report.lines(Surface::Pane(20))[1].text().chars().count(),
        20
    );
}
