//! What a reviewer keeps and shares: notes, the reading position, and exports.

pub mod redact;
