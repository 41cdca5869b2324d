//! The terminal interface. Keys become actions, actions change state, drawing reads state.
//!
//! Each feature is a folder that owns its state, its updates and its drawing.
//!
//! | Feature | What the user sees |
//! |---|---|
//! | `trace` | the screen of a recorded trace: stepping, pinning, following, the list of turns |
//! | `workspace` | the screen of a workspace, and editing, resetting and creating its files |
//! | `viewer` | one turn, on either screen: a `tree` of sections beside the `detail` of one |
//! | `transcript` | the conversation, read in order |
//! | `overview` | a run's findings and conversations, with their verdicts |
//! | `notes` | notes on turns, and verdicts and tags on conversations |
//! | `side_list` | conversations and their turns, or bots and scenarios, on a wide screen |
//! | `timeline` | the conversation in two lines |
//! | `editor` | the inline editor, for a draft of any file |
//! | `experiment` | asking the model again, and blaming a sentence for its reply |
//! | `rerun`, `what_if` | the application run again, and a scratch copy of text that has no file |
//! | `search`, `filtering`, `prompts`, `compare`, `rules`, `findings`, `contrast`, `costs`, `replay`, `export`, `picker`, `sources`, `help` | what their keys open |
//!
//! | Frame | Job |
//! |---|---|
//! | `keys`, `action` | the one table of what each key asks for |
//! | `app` | holds the features and routes between them; no feature sees it |
//! | `shell` | what every feature is handed: settings, jobs, the notice line, a way to reach others |
//! | `screen` | what the two screens have in common |
//! | `overlays` | lists, pages and prompts, in a stack |
//! | `report` | a result that a command prints too, as a list whose lines lead into the run |
//! | `widgets`, `theme` | text fields, readers and the canvas |
//! | `runtime` | the terminal and the event loop |
//!
//! # Adding a feature
//!
//! 1. Make a folder. `costs` is a small example, and `notes` one with state of its own.
//! 2. Add an `Action`, and its row in the key table. Help, the footer and `docs/keys.md` follow.
//! 3. Route the action in `app/input.rs`. Nothing compiles until you have.
//! 4. If the feature has state, give `App` a field for it, and a line in `app/features.rs`. Jobs and
//!    overlays then reach it by its type, as in `shell.send(|review: &mut Review, shell| ...)`.
//!    Without the line, that does not compile.
//!
//! A short list is a `Vec` of `overlays::MenuEntry`. A long one implements `overlays::Rows`, and any
//! other popup `overlays::Overlay`. Slow work goes to `shell.jobs`, in a `Lane` of its own. To edit
//! another kind of file, implement `edit::Editable` and, for a preview, `editor::Previewer`.

mod action;
mod app;
mod compare;
mod contrast;
mod costs;
mod detail;
mod editor;
mod experiment;
mod export;
mod filtering;
mod findings;
mod help;
mod keys;
mod notes;
mod overlays;
mod overview;
mod picker;
mod prompts;
mod replay;
mod report;
mod rerun;
mod rules;
mod runtime;
mod screen;
mod search;
mod shell;
mod side_list;
mod sources;
mod theme;
mod timeline;
mod trace;
mod transcript;
mod tree;
mod viewer;
mod what_if;
mod widgets;
mod workspace;

pub use keys::reference as key_reference;
pub use runtime::{Headless, has_light_background, run};
pub use shell::{Launch, Setup};
pub use theme::Theme;
