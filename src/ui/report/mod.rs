//! A report in a pane. Enter goes to what a line is about, and typing narrows the lines.

use super::action::Action;
use super::filtering::conversation_table;
use super::overlays::{List, Rows, Table};
use super::shell::{Intent, Shell};
use super::theme::Tone;
use super::viewer::Jump;
use super::widgets::{Document, DocumentBuilder, Toned, wrap};
use crate::model::{Trace, TurnId};
use crate::report::{self, Line, Report, Span, Surface};
use crate::text::{one_line, width};

/// The cells that a list's border and margins take.
const FRAME: usize = 4;

/// Where a report is going to be drawn. It can be taken to the thread that makes the report.
pub struct ReportPane {
    /// The run that the report's lines point into.
    trace: Trace,
    cells: usize,
    on_action: Box<OnAction>,
}

type OnAction = dyn Fn(Action, &mut Shell) + Send + Sync;

struct ReportRows {
    pane: ReportPane,
    lines: Vec<Line>,
}

impl ReportPane {
    pub fn new(trace: &Trace, shell: &Shell) -> ReportPane {
        ReportPane {
            trace: trace.clone(),
            cells: usize::from(shell.area.width).saturating_sub(FRAME),
            on_action: Box::new(|_, _| {}),
        }
    }

    /// Handles the keys of the list's own scope.
    pub fn on_action(self, act: impl Fn(Action, &mut Shell) + Send + Sync + 'static) -> ReportPane {
        ReportPane {
            on_action: Box::new(act),
            ..self
        }
    }

    /// It opens on the first line that points at something bad or, failing that, at anything.
    pub fn table(self, report: &Report) -> Table {
        let lines = report.lines(Surface::Pane(self.cells));
        let lines: Vec<_> = lines
            .iter()
            .flat_map(|line| wrapped(line, self.cells))
            .collect();
        let points = |line: &Line| line.target.is_some();
        let is_bad =
            |line: &Line| points(line) && line.spans.iter().any(|it| it.tone == report::Tone::Bad);
        let selected = lines
            .iter()
            .position(is_bad)
            .or(lines.iter().position(points));
        Table::new(&[], ReportRows { pane: self, lines }).selecting(selected)
    }
}

/// For a page that is only read.
pub fn document(report: &Report) -> Document {
    let mut page = DocumentBuilder::default();
    for line in report.lines(Surface::Terminal) {
        for span in line.spans {
            page.push(span.tone.into(), &span.text);
        }
        page.push(Tone::Text, "\n");
    }
    page.finish()
}

/// For a few lines above a list or under the editor. Each has the tone that it starts with.
pub fn remarks(report: &Report) -> Vec<Toned> {
    let lines = report.lines(Surface::Terminal).into_iter();
    lines
        .filter_map(|line| Some((line.text(), line.spans.first()?.tone.into())))
        .collect()
}

impl From<report::Tone> for Tone {
    fn from(tone: report::Tone) -> Tone {
        match tone {
            report::Tone::Text => Tone::Text,
            report::Tone::Dim => Tone::Dim,
            report::Tone::Title => Tone::Title,
            report::Tone::Heading => Tone::Accent,
            report::Tone::Code => Tone::Code,
            report::Tone::Good => Tone::Added,
            report::Tone::Warning => Tone::Warning,
            report::Tone::Bad => Tone::Error,
            report::Tone::Deleted => Tone::Deleted,
            report::Tone::Inserted => Tone::Inserted,
        }
    }
}

/// The line as rows of at most `cells`, each with the line's indent.
fn wrapped(line: &Line, cells: usize) -> Vec<Line> {
    let text = line.text();
    let indent = text.len() - text.trim_start_matches(' ').len();
    if width(&text) <= cells || indent == text.len() {
        return vec![line.clone()];
    }
    let rows = wrap::rows(&text, indent, cells.saturating_sub(indent)).map(|row| {
        let mut spans = vec![Span::new(report::Tone::Text, &text[..indent])];
        let mut start = 0;
        for span in &line.spans {
            let end = start + span.text.len();
            let part = text.get(start.max(row.start)..end.min(row.end));
            spans.extend(part.map(|part| Span::new(span.tone, part)));
            start = end;
        }
        Line {
            spans,
            target: line.target.clone(),
        }
    });
    rows.collect()
}

impl Rows for ReportRows {
    fn count(&self) -> usize {
        self.lines.len()
    }

    fn cells(&self, index: usize) -> Vec<Toned> {
        let spans = self.lines[index].spans.iter();
        spans.map(|it| (it.text.clone(), it.tone.into())).collect()
    }

    fn turns(&self, index: usize) -> Option<Vec<TurnId>> {
        let target = self.lines[index].target.as_ref();
        Some(target.map(|it| it.turns.to_vec()).unwrap_or_default())
    }

    fn act(&self, _: usize, action: Action, shell: &mut Shell) {
        (self.pane.on_action)(action, shell);
    }

    fn choose(&self, index: usize, shell: &mut Shell) {
        let line = &self.lines[index];
        let Some(target) = line.target.clone() else {
            return;
        };
        if let [turn] = *target.turns {
            return shell.ask(Intent::Jump(Jump::to(turn, target.section)));
        }
        let title = one_line(&line.text());
        let trace = self.pane.trace.clone();
        List::open_slow(title, shell, move |_| {
            Ok(conversation_table(&trace, &target.turns, target.section))
        });
    }
}
