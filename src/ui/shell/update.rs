//! How a job, an overlay or another feature reaches a feature without seeing the rest of the app.

use std::any::{Any, TypeId};

use super::Shell;

type Callback = Box<dyn FnOnce(&mut dyn Any, &mut Shell) + Send>;

/// A change to one feature, which is addressed by its type. One that needs only the shell is
/// addressed to `()`.
pub struct Update {
    recipient: TypeId,
    change: Callback,
}

impl Update {
    pub fn to<F: 'static>(change: impl FnOnce(&mut F, &mut Shell) + Send + 'static) -> Update {
        Update {
            recipient: TypeId::of::<F>(),
            change: Box::new(|feature, shell| {
                if let Some(feature) = feature.downcast_mut() {
                    change(feature, shell);
                }
            }),
        }
    }

    pub fn is_for<F: 'static>(&self) -> bool {
        self.recipient == TypeId::of::<F>()
    }

    /// Nothing happens if the recipient is not among `features`, as when the editor has closed.
    pub fn deliver(self, features: Vec<&mut dyn Any>, shell: &mut Shell) {
        if self.is_for::<()>() {
            return (self.change)(&mut (), shell);
        }
        let found = features
            .into_iter()
            .find(|feature| (**feature).type_id() == self.recipient);
        if let Some(feature) = found {
            (self.change)(feature, shell);
        }
    }
}
