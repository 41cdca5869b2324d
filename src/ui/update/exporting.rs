//! Writing a report, an extract or a request body to a file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::export::Export;
use crate::model::TurnId;
use crate::replay::replay_to_send;
use crate::ui::App;
use crate::ui::jobs::Lane;
use crate::ui::state::{Asks, Choice, ExportKind, Item, ListKind, Overlay, Table};
use crate::ui::theme::Tone;
use crate::{Error, Result};

impl App {
    pub(super) fn offer_exports(&mut self) {
        let stem = self
            .run
            .files()
            .next()
            .and_then(Path::file_stem)
            .map_or("trace".into(), |stem| stem.to_string_lossy());
        let turn = format!("{stem}-turn-{}", self.run.current);
        let kinds = [
            (
                ExportKind::RunReport,
                "a report on the run, with notes and findings",
                format!("{stem}-report.md"),
            ),
            (
                ExportKind::TurnReport,
                "a report on this turn",
                format!("{turn}.md"),
            ),
            (
                ExportKind::Extract,
                "this turn as a trace",
                format!("{turn}.jsonl"),
            ),
            (
                ExportKind::Request,
                "this turn's request body",
                format!("{turn}-request.json"),
            ),
            (
                ExportKind::ReplayedRequest,
                "that body under today's templates",
                format!("{turn}-replayed.json"),
            ),
        ];
        let offered = kinds
            .into_iter()
            .filter(|(kind, ..)| *kind != ExportKind::ReplayedRequest || self.author.is_some());
        let item = |(kind, what, path)| {
            Item::new(
                [(what, Tone::Text)],
                Choice::Ask("Write to".into(), path, Asks::ExportPath(kind)),
            )
        };
        let table = Table {
            headings: vec!["CREDENTIALS ARE REDACTED"],
            items: offered.map(item).collect(),
            ..Table::default()
        };
        self.overlays
            .push(Overlay::list(ListKind::Plain, "Export", table));
    }

    pub(super) fn export(&mut self, kind: ExportKind, path: PathBuf) -> Result<()> {
        if path.symlink_metadata().is_ok() {
            return Err(Error::invalid(
                &path,
                None,
                "exists already, and is never replaced; type another name",
            ));
        }
        let (mut trace, turn, findings) = (
            self.run.trace.clone(),
            self.run.current,
            self.review.findings.clone(),
        );
        let notes: Vec<_> = self
            .review
            .notes
            .iter()
            .map(|(_, placed)| placed.clone())
            .collect();
        let (workspace, models) = (
            self.workspace()
                .filter(|_| kind == ExportKind::ReplayedRequest),
            self.setup.models.clone(),
        );
        let work = move || {
            let replayed = workspace.map(|workspace| {
                replay_to_send(&mut trace, TurnId::numbered(turn), &workspace, &models)
            });
            let cautions = replayed.transpose()?.into_iter().flatten();
            let export = Export::of(
                &trace,
                TurnId::numbered(turn).filter(|_| kind != ExportKind::RunReport),
            )?;
            write_new(&path, |out| match kind {
                ExportKind::RunReport | ExportKind::TurnReport => {
                    export.markdown(&findings, &notes, out)
                }
                ExportKind::Extract => export.trace(out),
                ExportKind::Request | ExportKind::ReplayedRequest => export.request(out),
            })?;
            Ok::<_, Error>(
                cautions.fold(format!("wrote {}", path.display()), |told, caution| {
                    format!("{told}; {caution}")
                }),
            )
        };
        self.jobs.run(Lane::Export, work, App::report);
        Ok(())
    }
}

/// Never replaces a file, which could be the trace itself, and never leaves half of one.
fn write_new(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::new(File::create_new(path).map_err(Error::io("create", path))?);
    let written = write(&mut out).and_then(|()| out.flush().map_err(Error::io("write", path)));
    if written.is_err() {
        let _ = std::fs::remove_file(path);
    }
    written
}
