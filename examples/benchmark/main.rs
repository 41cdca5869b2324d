//! Measures the release binary on input that it makes itself, beside `jq` on the same files.
//!
//!     cargo run --example benchmark [-- GROUP...]
//!
//! To measure something else, write a function like those in [`groups`] and list it in `GROUPS`.

mod bench;
mod groups;
mod input;

use bench::{Bench, Result};

type Group = fn(&Bench) -> Result<()>;

const GROUPS: &[(&str, Group)] =
    &[("commands", groups::commands), ("scaling", groups::scaling), ("sources", groups::sources)];

fn main() -> Result<()> {
    let wanted: Vec<String> = std::env::args().skip(1).collect();
    let names: Vec<&str> = GROUPS.iter().map(|(name, _)| *name).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(format!("there is no group {unknown}; use any of: {}", names.join(", ")).into());
    }
    let bench = Bench::new()?;
    for (name, group) in GROUPS.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|own| own == name)) {
        println!("\n{name}");
        group(&bench)?;
    }
    Ok(())
}
