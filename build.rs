//! Writes tiktoken's vocabularies as tables that the program reads in place. Loading them as
//! tiktoken does would add over 100 ms and 40 MB to every command.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use tiktoken_rs::CoreBPE;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let folder = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo did not set OUT_DIR")?);
    let vocabularies = [
        ("o200k_base.fst", tiktoken_rs::o200k_base()?),
        ("cl100k_base.fst", tiktoken_rs::cl100k_base()?),
    ];
    for (name, vocabulary) in vocabularies {
        fs::write(folder.join(name), table_of(&vocabulary)?)?;
    }
    Ok(())
}

/// The rank of each token by its bytes. The special tokens come after a gap, and are left out.
fn table_of(vocabulary: &CoreBPE) -> Result<Vec<u8>, fst::Error> {
    let token = |rank| Some((vocabulary.decode_bytes(&[rank]).ok()?, u64::from(rank)));
    let mut tokens: Vec<_> = (0..).map_while(token).collect();
    tokens.sort_unstable();
    Ok(fst::Map::from_iter(tokens)?.into_fst().into_inner())
}
