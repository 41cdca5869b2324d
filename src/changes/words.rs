//! The changes in words, for the command and for the pane.

use super::{CaseChanges, ChangedTest, Changes, IdleEdit, Shown, TextChange};
use crate::report::{Cell, Report, Span, Table, Tone};
use crate::text::{signed, thousands};

impl Changes {
    pub fn report(&self, revision: &str) -> Report {
        let mut report = Report::default();
        if self.is_empty() {
            report.spans(vec![
                plain("No prompt has changed since "),
                code(revision),
                plain("."),
            ]);
            return report;
        }
        let title = Span::new(Tone::Title, "Prompt changes since ");
        let headings = ["BOT", "SCENARIO", "TOKENS", "TOOLS", "TEST"];
        report
            .spans(vec![title, code(revision)])
            .gap()
            .table(Table::of(
                &headings,
                self.cases.iter().map(CaseChanges::row),
            ));
        for (what, names) in [
            ("bot", &self.removed_bots),
            ("scenario", &self.removed_scenarios),
        ] {
            for name in names {
                let words = vec![
                    plain(format!("The {what} ")),
                    code(name),
                    plain(" is removed."),
                ];
                report.gap().spans(words);
            }
        }
        for case in self.cases.iter().filter(|case| !case.breaks.is_empty()) {
            let title = Span::new(Tone::Bad, "Breaks: ");
            report.gap().spans([vec![title], case.label()].concat());
            for failure in &case.breaks {
                report.spans(vec![plain("  "), code(failure)]);
            }
        }
        for test in &self.tests {
            test.expect
                .write(test.expect.kind(), test.remark(), &mut report);
        }
        for (text, cases) in self.distinct_texts() {
            let labels = Vec::from_iter(cases.iter().map(|case| case.label()));
            let remark = [
                vec![plain("For ")],
                labels.join(&plain(", ")),
                vec![plain(".")],
            ];
            text.write(text.kind(), remark.concat(), &mut report);
        }
        for edit in &self.idle {
            let what = match edit.shown {
                // Its two texts do not say whether the file itself was added, changed or removed.
                Shown::OnlyOthers => "has more changes",
                _ => edit.file.kind(),
            };
            edit.file.write(what, edit.remark(), &mut report);
        }
        report
    }

    /// Such as "+12", or "-3 to +12" where the cases differ.
    pub fn tokens_in_brief(&self) -> String {
        let changes = self.cases.iter().filter_map(|it| it.tokens);
        let changes = changes.map(|[before, after]| after - before);
        match changes.clone().min().zip(changes.max()) {
            Some((least, most)) if least < most => format!("{} to {}", signed(least), signed(most)),
            Some((only, _)) => signed(only),
            None => String::new(),
        }
    }

    /// The worst that happens to a test.
    pub fn tests_in_brief(&self) -> Span {
        let broken = self.cases.iter().filter(|it| !it.breaks.is_empty());
        let fixed = self.cases.iter().filter(|it| it.is_fixed);
        let counts = [
            (broken.count(), "broken", Tone::Bad),
            (self.tests.len(), "weakened", Tone::Warning),
            (fixed.count(), "fixed", Tone::Good),
        ];
        let worst = counts.into_iter().find(|(count, ..)| *count > 0);
        worst.map_or(plain(""), |(count, word, tone)| {
            Span::new(tone, format!("{count} {word}"))
        })
    }

    /// The names of what is sent differently, and of the files whose edits are not.
    pub fn texts_in_brief(&self) -> String {
        let texts = self.distinct_texts().into_iter();
        let sent = texts.map(|(text, _)| text.name.to_string());
        let idle = self.idle.iter().map(|edit| match &edit.hidden[..] {
            [] => format!("{} (unseen)", edit.file.name),
            _ => format!("{} (hidden)", edit.file.name),
        });
        let removed = self
            .removed_bots
            .iter()
            .map(|bot| format!("{bot} (removed)"));
        let mut names = Vec::new();
        for name in removed.chain(sent).chain(idle) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names.join(", ")
    }

    /// Each change once, with the cases that it reaches.
    fn distinct_texts(&self) -> Vec<(&TextChange, Vec<&CaseChanges>)> {
        let mut distinct: Vec<(&TextChange, Vec<_>)> = Vec::new();
        for case in &self.cases {
            for text in case.texts.iter().chain(&case.tools) {
                match distinct.iter_mut().find(|(known, _)| *known == text) {
                    Some((_, cases)) => cases.push(case),
                    None => distinct.push((text, vec![case])),
                }
            }
        }
        distinct
    }
}

impl CaseChanges {
    fn row(&self) -> Vec<Cell> {
        let name = |name: Option<&str>| Cell::left(name.unwrap_or_default()).styled(Tone::Code);
        let tokens = self.tokens.map(|[before, after]| {
            let change = signed(after - before);
            format!("{} → {} ({change})", thousands(before), thousands(after))
        });
        let tools = self
            .tools
            .iter()
            .map(|it| format!("{} {}", it.name, it.kind()));
        let test = match (self.breaks.is_empty(), self.is_fixed) {
            (false, _) => Cell::left("breaks").styled(Tone::Bad),
            (_, true) => Cell::left("fixed").styled(Tone::Good),
            _ => Cell::left(""),
        };
        vec![
            name(self.bot.as_deref()),
            name(self.scenario.as_deref()),
            Cell::left(tokens.unwrap_or_default()),
            Cell::left(Vec::from_iter(tools).join(", ")),
            test,
        ]
    }

    fn label(&self) -> Vec<Span> {
        let bot = self.bot.as_deref().map_or(plain("no bot"), code);
        match &self.scenario {
            Some(scenario) => vec![bot, plain(" in "), code(scenario)],
            None => vec![bot],
        }
    }
}

impl ChangedTest {
    fn remark(&self) -> Vec<Span> {
        let mut remark = vec![Span::new(
            Tone::Warning,
            "This test no longer expects what it did.",
        )];
        for (index, failure) in self.would_fail.iter().enumerate() {
            let lead = if index == 0 {
                " As it was, it would fail: "
            } else {
                ", "
            };
            remark.extend([plain(lead), code(failure)]);
        }
        remark
    }
}

impl IdleEdit {
    fn remark(&self) -> Vec<Span> {
        let mut remark = Vec::new();
        for (bot, by) in &self.hidden {
            remark.extend([
                plain("Hidden from "),
                code(bot),
                plain(format!(" by {by}. ")),
            ]);
        }
        remark.push(plain(match self.shown {
            Shown::Yes => "Other bots get it.",
            Shown::No => "No scenario or bot shows this edit, so no test covers it.",
            Shown::OnlyOthers => {
                "No scenario or bot shows this part of the edit, so no test covers it."
            }
            Shown::Unknown => "This edit is too large to tell which of its lines are shown above.",
        }));
        remark
    }
}

impl TextChange {
    fn write(&self, what: &str, remark: Vec<Span>, report: &mut Report) {
        let [before, after] = [&self.before, &self.after].map(|it| it.as_deref().unwrap_or(""));
        let title = vec![
            code(&self.name),
            Span::new(Tone::Heading, format!(" {what}")),
        ];
        report
            .gap()
            .spans(title)
            .spans(remark)
            .quote_patch(before, after);
    }
}

fn plain(text: impl Into<String>) -> Span {
    Span::new(Tone::Text, text)
}

fn code(text: &str) -> Span {
    Span::new(Tone::Code, text)
}
