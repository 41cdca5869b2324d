//! Live templates: a folder of plain files, assembled into turns.
