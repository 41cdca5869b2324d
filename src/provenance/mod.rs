//! Where recorded text came from: the file that holds it, or the tool result that it arrived in.

mod coverage;
mod library;
mod locate;
mod matching;
pub mod reading;
mod trust;

pub use coverage::Coverage;
pub use library::{Past, Sources, Standing, State, Witness, lines_now, time_of};
pub use locate::{Location, locate};
pub use matching::{Matcher, kept_matches};
pub use trust::{Arrivals, TrustTracer};
