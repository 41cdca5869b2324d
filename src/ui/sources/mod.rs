//! Opening the file that a section was matched to.

use std::sync::Arc;

use super::shell::{Effect, Shell};
use super::viewer::Viewer;
use crate::model::Section;
use crate::provenance::locate;
use crate::workspace::Workspace;

/// Opens the selected section's source in `$EDITOR`, at its line. False if it has no source that
/// may be opened.
pub fn open_outside(viewer: &Viewer, workspace: Option<&Workspace>, shell: &mut Shell) -> bool {
    let Some(section) = viewer.selected() else {
        return false;
    };
    let file_of =
        |section: &Arc<Section>| locate(&section.source.value, workspace, &shell.setup.sources);
    let Some(found) = file_of(section).or_else(|| section.leaves().find_map(file_of)) else {
        return false;
    };
    shell.perform(Effect::RunEditor {
        path: found.path,
        line: Some(found.line),
        then: Box::new(|ended, shell| shell.warn_if_failed(ended)),
    });
    true
}
