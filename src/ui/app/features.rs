//! Where the app keeps each feature. Sending to a type that is not listed here does not compile.

use super::App;
use crate::ui::shell::{Feature, Shell};
use crate::ui::{
    editor, export, notes, overlays, overview, rules, search, sources, trace, viewer, widgets,
    workspace,
};

macro_rules! features {
    ($app:ident: $($feature:ty => $found:expr,)+) => {$(
        impl Feature for $feature {
            fn change_in($app: &mut App, change: impl FnOnce(&mut Self, &mut Shell)) {
                if let Some(feature) = $found {
                    change(feature, &mut $app.shell);
                }
            }
        }
    )+};
}

features! { app:
    () => Some(&mut ()),
    editor::Editor => app.editor.as_mut(),
    export::Exports => Some(&mut app.exports),
    notes::Review => Some(&mut app.review),
    overlays::Overlays => Some(&mut app.overlays),
    overview::Overview => Some(&mut app.screens.trace.overview),
    rules::Rules => Some(&mut app.screens.trace.rules),
    super::Screens => Some(&mut app.screens),
    search::Searcher => Some(&mut app.search),
    sources::SourceFiles => Some(&mut app.sources),
    trace::Feed => Some(&mut app.screens.trace.feed),
    trace::TraceScreen => Some(&mut app.screens.trace),
    viewer::Viewer => Some(app.screens.viewer_mut()),
    widgets::Highlighter => Some(&mut app.highlighter),
    workspace::WorkspaceFiles => app.screens.workspace.as_mut().map(|screen| &mut screen.files),
    workspace::WorkspaceScreen => app.screens.workspace.as_mut(),
}
