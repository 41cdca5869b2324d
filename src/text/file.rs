//! The one place where bytes become text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;

use crate::{Error, Result, limits};

/// UTF-8 from `bytes`. A byte order mark is obeyed and removed.
pub fn decoder(bytes: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(bytes)
}

/// A whole template or settings file, with its line endings as they are.
pub fn read_file(path: &Path) -> Result<String> {
    read_text(File::open(path).map_err(Error::io("read", path))?, path)
}

/// A text file with `\n` for every line ending. `None` if there is no such file.
pub fn read_plain(path: &Path) -> Result<Option<String>> {
    if path.symlink_metadata().is_err() {
        return Ok(None);
    }
    // Opening a pipe would wait for ever.
    if !path.metadata().map_err(Error::io("read", path))?.is_file() {
        return Err(Error::invalid(path, None, "is not a regular file"));
    }
    Ok(Some(read_file(path)?.replace("\r\n", "\n")))
}

/// As [`read_file`], from any reader. `path` names it in errors.
pub fn read_text(reader: impl Read, path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    decoder(reader)
        .take(limits::TEMPLATE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(Error::io("read", path))?;
    if bytes.len() > limits::TEMPLATE_BYTES {
        let limit = limits::in_mib(limits::TEMPLATE_BYTES);
        return Err(Error::invalid(
            path,
            None,
            format!("is over the limit of {limit}; make it smaller"),
        ));
    }
    String::from_utf8(bytes).map_err(|error| {
        let line = line_of(error.as_bytes(), error.utf8_error().valid_up_to());
        Error::invalid(path, Some(line), "is not UTF-8 text; save it as UTF-8")
    })
}

/// TOML, with the line of the first mistake in the error.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error
            .span()
            .map(|span| line_of(text.as_bytes(), span.start));
        let mut message = error.message().trim_end().to_owned();
        for rust_type in ["u32", "i64", "usize"] {
            message = message.replace(&format!("expected {rust_type}"), "expected a whole number");
        }
        Error::invalid(path, line, message)
    })
}

/// The line, counted from 1, that holds byte `offset`.
pub fn line_of(bytes: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &bytes[..offset.min(bytes.len())]).count() + 1
}

/// The last part of a path, whichever system wrote it.
pub fn file_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// The path itself or, if it is a file's, the folder that holds that.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|_| path.is_file()).unwrap_or(path)
}

/// A path with `/` between its parts, on any system.
pub fn slashed(path: &Path) -> String {
    let path = path.to_string_lossy();
    path.replace(std::path::MAIN_SEPARATOR, "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<String> {
        read_text(bytes, Path::new("a.md"))
    }

    #[test]
    fn byte_order_marks_are_obeyed() {
        assert_eq!(read(b"\xEF\xBB\xBFhi").unwrap(), "hi");
        assert_eq!(read(b"\xFF\xFEh\0i\0").unwrap(), "hi");
        assert_eq!(read(b"\xFE\xFF\0h\0i").unwrap(), "hi");
    }

    #[test]
    fn another_encoding_is_refused_with_its_line() {
        let error = read(b"ok\ncaf\xE9\n").unwrap_err().to_string();
        assert_eq!(error, "a.md:2: is not UTF-8 text; save it as UTF-8");
    }

    #[test]
    fn endless_input_is_refused() {
        let error = read_text(std::io::repeat(b'a'), Path::new("-")).unwrap_err();
        assert!(error.to_string().contains("8 MiB"));
    }
}
