//! What a reviewer keeps and shares: notes and exports.
