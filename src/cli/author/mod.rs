//! A group of commands.

use super::{Context, Outcome};
use crate::Result;

#[derive(clap::Subcommand)]
pub enum Command {}

impl Command {
    pub fn run(self, _context: &mut Context) -> Result<Outcome> {
        match self {}
    }
}
