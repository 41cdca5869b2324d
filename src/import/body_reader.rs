//! A request on its way, read as the importer reads it from a log.

use super::call::body_of;
use super::read::Parser;
use super::tree::model_named;
use crate::model::{Json, Name};
use crate::provider::{self, Api, Seen};

#[derive(Default)]
pub struct BodyReader(Parser);

impl BodyReader {
    /// Its API, its body and its model, which is empty if it names none.
    pub fn read(&mut self, path: &str, bytes: &[u8]) -> Option<(&'static dyn Api, Json, Name)> {
        let body = body_of(self.0.parse(bytes).ok()?);
        let api = provider::of_call(Seen {
            path: Some(path),
            api: None,
            request: Some(&body),
            response: None,
        })?;
        let model = model_named(Some(&body), Some(path)).unwrap_or_default();
        Some((api, body, model))
    }
}
