//! The open run, which the commands and the interface share.

mod refine;

pub use refine::Refiner;
