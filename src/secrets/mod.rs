//! Finds credentials in text, and takes them out of what leaves the program.

mod credentials;
mod fields;
pub mod redact;
pub mod request;

pub use credentials::{Credential, credentials};
