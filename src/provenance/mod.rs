//! Where recorded text came from: the file that holds it, or the tool result that it arrived in.

mod coverage;
mod git;
mod library;
mod locate;
mod matching;
pub mod reading;
mod trust;

pub use coverage::Coverage;
pub use git::{changed_paths, changed_since, repository_of, untracked};
pub use library::lines_now;
pub use locate::{Location, locate};
pub use matching::{Matcher, kept_matches};
pub use trust::{Arrivals, TrustTracer};
