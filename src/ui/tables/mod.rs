//! The library's answers as rows to choose from. Plain functions, so they can run on a worker.

mod costs;
mod hits;
mod replay;
mod review;
mod templates;
mod traces;
mod turns;
mod workspace;

pub use costs::costs;
pub use hits::hits;
pub use replay::replay;
pub use review::{findings, notes};
pub use templates::{conflict, templates};
pub use traces::traces;
pub use turns::{filters, turns};
pub use workspace::{bots, modes, scenarios, selecting};
