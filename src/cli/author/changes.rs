//! `changes`: what the edits since a revision do to each bot.

use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use super::{open, report_problems};
use crate::Result;
use crate::changes::{CaseChanges, ChangedTest, Changes, IdleEdit, Shown, TextChange};
use crate::cli::output::{BAD, BOLD, DIM, GOOD, Output, PLAIN};
use crate::cli::{Context, Outcome};
use crate::model::Name;
use crate::repository::git::{changed_since, untracked};
use crate::text::{signed, thousands, visible};

const CONTEXT_LINES: usize = 2;

#[derive(clap::Args)]
pub struct Args {
    /// The git revision to compare the files with
    #[arg(value_name = "REV", default_value = "HEAD")]
    revision: String,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self, context: &mut Context) -> Result<Outcome> {
        let workspace = open(context)?;
        let mut earlier = changed_since(workspace.root(), &self.revision, |path| {
            workspace.may_read(path)
        })?;
        for path in untracked(workspace.root())? {
            if workspace.text(&path).is_some() && earlier.iter().all(|(known, _)| *known != path) {
                earlier.push((path, None));
            }
        }
        let changes = Changes::between(
            &workspace.with_files(&earlier)?,
            &workspace,
            &context.models,
        );
        let rows = rows(&changes);
        if self.json {
            context.out.json(&rows)?;
        } else if rows.is_empty() {
            let nothing = format!("No prompt has changed since {}.", code(&self.revision));
            context.out.line(PLAIN, &nothing)?;
        } else {
            let title = format!("## Prompt changes since {}", code(&self.revision));
            context.out.line(BOLD, &title)?;
            print(&changes, &mut context.out)?;
        }
        let has_breaks = changes.cases.iter().any(|case| !case.breaks.is_empty());
        Ok(match report_problems(&workspace) {
            Outcome::Success if has_breaks => Outcome::Negative,
            outcome => outcome,
        })
    }
}

#[derive(Serialize)]
struct Row<'a> {
    bot: Option<&'a str>,
    scenario: Option<&'a str>,
    section: Option<&'a str>,
    change: &'static str,
    before: Value,
    after: Value,
}

impl<'a> Row<'a> {
    fn new(bot: Option<&'a str>, scenario: Option<&'a str>, change: &'static str) -> Row<'a> {
        Row {
            bot,
            scenario,
            section: None,
            change,
            before: Value::Null,
            after: Value::Null,
        }
    }

    fn about(self, text: &'a TextChange) -> Row<'a> {
        Row {
            section: Some(&text.name),
            before: json!(text.before),
            after: json!(text.after),
            ..self
        }
    }
}

fn rows(changes: &Changes) -> Vec<Row<'_>> {
    let mut rows = Vec::new();
    for case in &changes.cases {
        let row = |change| Row::new(case.bot.as_deref(), case.scenario.as_deref(), change);
        for text in case.texts.iter().chain(&case.tools) {
            rows.push(row(kind(text)).about(text));
        }
        let [before, after] = case.tokens.map(Value::from);
        if before != after {
            rows.push(Row {
                before,
                after,
                ..row("tokens")
            });
        }
        for failure in &case.breaks {
            rows.push(Row {
                after: json!(failure),
                ..row("test-broken")
            });
        }
        if case.is_fixed {
            rows.push(row("test-fixed"));
        }
    }
    for test in &changes.tests {
        let row = Row::new(test.bot.as_deref(), Some(&test.scenario), "test-changed");
        rows.push(row.about(&test.expect));
    }
    for edit in &changes.idle {
        for (bot, _) in &edit.hidden {
            rows.push(Row::new(Some(bot), None, "hidden").about(&edit.file));
        }
        if edit.hidden.is_empty() {
            rows.push(Row::new(None, None, "unseen").about(&edit.file));
        }
    }
    for bot in &changes.removed_bots {
        rows.push(Row::new(Some(bot), None, "removed"));
    }
    for scenario in &changes.removed_scenarios {
        rows.push(Row::new(None, Some(scenario), "removed"));
    }
    rows
}

fn kind(change: &TextChange) -> &'static str {
    match (&change.before, &change.after) {
        (None, _) => "added",
        (_, None) => "removed",
        _ => "changed",
    }
}

fn print(changes: &Changes, out: &mut Output) -> Result<()> {
    if !changes.cases.is_empty() {
        out.line(BOLD, "\n| Bot | Scenario | Tokens | Tools | Test |")?;
        out.line(DIM, "|---|---|---|---|---|")?;
    }
    for case in &changes.cases {
        out.line(PLAIN, &table_row(case))?;
    }
    for (what, names) in [
        ("bot", &changes.removed_bots),
        ("scenario", &changes.removed_scenarios),
    ] {
        for name in names {
            out.line(PLAIN, &format!("\nThe {what} {} is removed.", code(name)))?;
        }
    }
    for case in changes.cases.iter().filter(|case| !case.breaks.is_empty()) {
        out.line(BAD, &format!("\n### Breaks: {}\n", label(case)))?;
        for failure in &case.breaks {
            out.line(PLAIN, &format!("- {}", code(failure)))?;
        }
    }
    for test in &changes.tests {
        print_change(&test.expect, kind(&test.expect), &why_weaker(test), out)?;
    }
    // An edit that reaches many cases is shown once.
    let mut distinct: Vec<(&TextChange, Vec<String>)> = Vec::new();
    for case in &changes.cases {
        for text in case.texts.iter().chain(&case.tools) {
            match distinct.iter_mut().find(|(known, _)| *known == text) {
                Some((_, cases)) => cases.push(label(case)),
                None => distinct.push((text, vec![label(case)])),
            }
        }
    }
    for (text, cases) in distinct {
        print_change(text, kind(text), &format!("For {}.", cases.join(", ")), out)?;
    }
    for edit in &changes.idle {
        let what = match edit.shown {
            // Its two texts do not say whether the file itself was added, changed or removed.
            Shown::OnlyOthers => "has more changes",
            _ => kind(&edit.file),
        };
        print_change(&edit.file, what, &why_idle(edit), out)?;
    }
    Ok(())
}

fn table_row(case: &CaseChanges) -> String {
    let name = |name: &Option<Name>| name.as_deref().map(code).unwrap_or_default();
    let [before, after] = case.tokens;
    let tokens = format!(
        "{} → {} ({})",
        thousands(before),
        thousands(after),
        signed(after - before)
    );
    let tools = case.tools.iter();
    let tools: Vec<_> = tools
        .map(|tool| format!("{} {}", code(&tool.name), kind(tool)))
        .collect();
    let test = if !case.breaks.is_empty() {
        "**breaks**"
    } else if case.is_fixed {
        "fixed"
    } else {
        ""
    };
    let cells = [
        name(&case.bot),
        name(&case.scenario),
        tokens,
        tools.join(", "),
        test.to_owned(),
    ];
    format!(
        "| {} |",
        cells.map(|cell| cell.replace('|', "\\|")).join(" | ")
    )
}

fn label(case: &CaseChanges) -> String {
    let bot = case.bot.as_deref().map_or("no bot".to_owned(), code);
    match &case.scenario {
        Some(scenario) => format!("{bot} in {}", code(scenario)),
        None => bot,
    }
}

fn why_weaker(test: &ChangedTest) -> String {
    let mut remark = "**This test no longer expects what it did.**".to_owned();
    if !test.would_fail.is_empty() {
        let failures: Vec<_> = test.would_fail.iter().map(|why| code(why)).collect();
        remark += &format!(" As it was, it would fail: {}.", failures.join(", "));
    }
    remark
}

fn why_idle(edit: &IdleEdit) -> String {
    let hidden = edit.hidden.iter();
    let mut sentences: Vec<_> = hidden
        .map(|(bot, by)| format!("Hidden from {} by {by}.", code(bot)))
        .collect();
    let shown = match edit.shown {
        Shown::Yes => None,
        Shown::No => Some("No scenario or bot shows this edit, so no test covers it."),
        Shown::OnlyOthers => {
            Some("No scenario or bot shows this part of the edit, so no test covers it.")
        }
        Shown::Unknown => {
            Some("This edit is too large to tell which of its lines are shown above.")
        }
    };
    sentences.extend(shown.map(str::to_owned));
    sentences.join(" ")
}

fn print_change(change: &TextChange, what: &str, remark: &str, out: &mut Output) -> Result<()> {
    out.line(BOLD, &format!("\n### {} {what}\n", code(&change.name)))?;
    out.line(PLAIN, remark)?;
    let [before, after] =
        [&change.before, &change.after].map(|text| text.as_deref().unwrap_or_default());
    let fence = "`".repeat(
        longest_backticks(before)
            .max(longest_backticks(after))
            .max(2)
            + 1,
    );
    out.line(DIM, &format!("\n{fence}diff"))?;
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::from_slices(&before, &after);
    for (index, group) in diff.grouped_ops(CONTEXT_LINES).iter().enumerate() {
        if index > 0 {
            out.line(DIM, "@@")?;
        }
        for line in group.iter().flat_map(|op| diff.iter_changes(op)) {
            let (style, sign) = match line.tag() {
                ChangeTag::Equal => (PLAIN, ' '),
                ChangeTag::Delete => (BAD, '-'),
                ChangeTag::Insert => (GOOD, '+'),
            };
            out.line(style, &format!("{sign}{}", line.value()))?;
        }
    }
    out.line(DIM, &fence)
}

/// A code span, in which nothing is markup.
fn code(text: &str) -> String {
    let ticks = "`".repeat(longest_backticks(text) + 1);
    let gap = if text.contains('`') { " " } else { "" };
    format!("{ticks}{gap}{}{gap}{ticks}", visible(text))
}

fn longest_backticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
