//! Requests that call no model, such as those for embeddings, which `rerun` must answer too.
//!
//! They are kept in a file beside the trace. Only a hash of each request is, and only for the paths
//! that the providers list, so that a sign-in never reaches the disk.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::model::Name;

/// One line of that file.
#[derive(Serialize, Deserialize)]
pub struct OtherRequest {
    /// See [`OtherRequest::key`].
    pub request: String,
    pub service: Option<Name>,
    pub status_code: u16,
    pub body: Box<RawValue>,
}

impl OtherRequest {
    pub fn file_beside(trace: &Path) -> PathBuf {
        let mut name = trace.as_os_str().to_owned();
        name.push(".requests");
        name.into()
    }

    /// Equal for the same JSON to the same route. What precedes the route depends on the base URL.
    pub fn key(path: &str, body: &[u8]) -> String {
        let route = path.trim_end_matches('/').rsplit('/').next();
        let mut json: Value = serde_json::from_slice(body).unwrap_or_default();
        json.sort_all_objects();
        let digest = Sha256::digest(format!("{}\n{json}", route.unwrap_or_default()));
        digest.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
