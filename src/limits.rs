//! Sizes past which input is refused. `docs/limits.md` states them for users.

const MIB: usize = 1024 * 1024;

/// One line of a trace, or one pretty-printed value.
pub const RECORD_BYTES: usize = 256 * MIB;
/// What one gzip or zstd file may expand to.
pub const DECOMPRESSED_BYTES: u64 = 4096 * MIB as u64;
/// How many times its size such a file may expand to, once past [`FREELY_DECOMPRESSED_BYTES`].
/// Real logs stay far below this.
pub const COMPRESSION_RATIO: u64 = 200;
/// What any compressed file may expand to, whatever its size. It also limits one compressed body in
/// a log, and a cassette's aliases.
pub const FREELY_DECOMPRESSED_BYTES: u64 = 32 * MIB as u64;
/// A request or a reply that `record` keeps. A larger one still passes through.
pub const RECORDED_BODY_BYTES: usize = 64 * MIB;
/// The messages or recorded sections of one call.
pub const LIST_ITEMS: usize = 1_000_000;
/// Lines of one file that cannot be read.
pub const BAD_LINES: usize = 100_000;
/// The steps that a map may take on one record, and how many more for each of its bytes.
pub const MAP_STEPS: usize = 2_000_000;
pub const MAP_STEPS_A_BYTE: usize = 50;
/// A template, or any other workspace or settings file.
pub const TEMPLATE_BYTES: usize = 8 * MIB;
/// A file of the sources that is matched or kept. A larger one is data, not a prompt.
pub const SOURCE_BYTES: u64 = 2 * MIB as u64;
/// The files outside git that a recording takes note of, and the bytes of them that it copies.
pub const KEPT_FILES: usize = 10_000;
pub const KEPT_BYTES: u64 = 4 * MIB as u64;
/// The recordings whose command and sources are kept, and their size on disk.
pub const KEPT_RECORDINGS: usize = 500;
pub const ALL_KEPT_BYTES: u64 = 256 * MIB as u64;
/// What one rendering of a Jinja template may spend: one for each instruction, and for each 64
/// bytes that it handles.
pub const JINJA_FUEL: u64 = 500_000;
/// How deep Jinja's includes, macros and loops may nest.
pub const JINJA_DEPTH: usize = 100;
/// A scenario that an application gives as JSON, with its images.
pub const SCENARIO_BYTES: usize = 64 * MIB;
/// serde_json's own bound on nesting.
pub const JSON_DEPTH: usize = 128;

/// A limit as messages spell it.
pub fn in_mib(bytes: usize) -> String {
    format!("{} MiB", bytes / MIB)
}
