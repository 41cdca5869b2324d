//! Finds credentials in text, and takes them out of what leaves the program.

mod credentials;
mod fields;
pub mod redact;

pub use credentials::{Credential, credentials};
pub use fields::is_credential_field;
