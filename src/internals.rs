//! The private modules, for this project's own tests, benchmark and fuzz targets. They may change in
//! any release.

pub mod analysis {
    pub use crate::analysis::*;
}

pub mod cancel {
    pub use crate::cancel::*;
}

pub mod checks {
    pub use crate::checks::*;
}

pub mod config {
    pub use crate::config::*;
}

pub mod contrast {
    pub use crate::contrast::*;
}

pub mod display {
    pub use crate::display::*;
}

pub mod edit {
    pub use crate::edit::*;
}

pub mod experiment {
    pub use crate::experiment::*;
}

pub mod export {
    pub use crate::export::*;
}

pub mod filter {
    pub use crate::filter::*;
}

pub mod http {
    pub use crate::http::*;
}

pub mod import {
    pub use crate::import::*;
}

pub mod kept {
    pub use crate::kept::*;
}

pub mod limits {
    pub use crate::limits::*;
}

pub mod matching {
    pub use crate::matching::*;
}

pub mod model {
    pub use crate::model::*;
}

pub mod notes {
    pub use crate::notes::*;
}

pub mod provider {
    pub use crate::provider::*;
}

pub mod replay {
    pub use crate::replay::*;
}

pub mod report {
    pub use crate::report::*;
}

pub mod results {
    pub use crate::results::*;
}

pub mod run {
    pub use crate::run::*;
}

pub mod secrets {
    pub use crate::secrets::*;
}

pub mod sources {
    pub use crate::sources::*;
}

pub mod template {
    pub use crate::template::*;
}

pub mod text {
    pub use crate::text::*;
}

pub mod transcript {
    pub use crate::transcript::*;
}

pub mod trust {
    pub use crate::trust::*;
}

pub mod ui {
    pub use crate::ui::*;
}
