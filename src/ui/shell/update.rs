//! How a job, an overlay or another feature reaches a feature without seeing the rest of the app.

use super::Shell;
use crate::ui::app::App;

/// A part of the app that can be addressed by its type. What needs only the shell addresses `()`.
#[diagnostic::on_unimplemented(note = "say where the app keeps it, in src/ui/app/features.rs")]
pub trait Feature: Sized + 'static {
    /// Does nothing if the feature is not open, as when the editor has closed.
    fn change_in(app: &mut App, change: impl FnOnce(&mut Self, &mut Shell));
}

/// A change to one feature.
pub struct Update(Box<dyn FnOnce(&mut App) + Send>);

impl Update {
    pub fn to<F: Feature>(change: impl FnOnce(&mut F, &mut Shell) + Send + 'static) -> Update {
        Update(Box::new(|app| F::change_in(app, change)))
    }

    pub fn apply(self, app: &mut App) {
        (self.0)(app);
    }
}
