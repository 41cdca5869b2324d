//! Where recorded text came from: the file that holds it, or the tool result that it arrived in.

mod locate;
mod matching;
mod trust;

pub use locate::{Location, locate};
pub use matching::Matcher;
pub use trust::{Arrivals, TrustTracer};
