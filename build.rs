//! Writes tiktoken's vocabularies as tables that the program reads in place. Loading them as
//! tiktoken does would add over 100 ms and 40 MB to every command.

#[path = "src/tokens/ranks.rs"]
mod ranks;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use odht::HashTableOwned;
use tiktoken_rs::CoreBPE;

use ranks::{Ranks, key};

/// How full a table may be, in per cent.
const LOAD: u8 = 87;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    let vocabularies = [
        ("o200k_base.ranks", tiktoken_rs::o200k_base()?),
        ("cl100k_base.ranks", tiktoken_rs::cl100k_base()?),
    ];
    for (name, vocabulary) in vocabularies {
        fs::write(folder.join(name), table_of(&vocabulary).raw_bytes())?;
    }
    Ok(())
}

/// The rank of each token by its bytes. The special tokens come after a gap, and are left out.
fn table_of(vocabulary: &CoreBPE) -> HashTableOwned<Ranks> {
    let token = |rank| Some((key(&vocabulary.decode_bytes(&[rank]).ok()?), rank));
    let tokens: Vec<_> = (0..).map_while(token).collect();
    HashTableOwned::from_iterator(tokens, LOAD)
}
