//! `promptscope record`, against the project's own mock on loopback.

#![cfg(unix)]

mod addresses;
mod agents;
mod application;
mod connections;
mod intercepting;
#[path = "../support/mock.rs"]
mod mock;
mod pairing;
mod program;
#[path = "../support/pty.rs"]
mod pty;
mod recording;
mod relaying;
mod rerunning;
mod serving;
#[path = "../support/mod.rs"]
mod support;
mod trace_file;
