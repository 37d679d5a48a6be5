//! The file tools that change nothing.

use std::io::{self, Read};

use serde_json::{Value, json};

use super::bounds::BoundedPath;
use crate::outcome::{TOO_LARGE, decode_utf8};
use crate::{MAX_RESULT_BYTES, Outcome, Undecodable};

/// The approximate size of a listing entry, excluding its name.
const ENTRY_BYTES: usize = 48;

pub(super) fn file(place: &BoundedPath) -> io::Result<Value> {
    // Opening a named pipe would wait for a writer.
    if !place.root.metadata(&place.path)?.is_file() {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    place.root.open(&place.path)?.take(MAX_RESULT_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_RESULT_BYTES {
        return Err(io::Error::other(format!("it is {TOO_LARGE}")));
    }
    result_of(bytes)
}

pub(super) fn result_of(bytes: Vec<u8>) -> io::Result<Value> {
    let content = String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))?;
    Ok(json!({"content": content}))
}

pub(super) fn folder(place: &BoundedPath) -> io::Result<Outcome> {
    let (mut entries, mut undecodable) = (Vec::new(), Undecodable::new());
    let mut bytes = 0;
    for entry in place.root.read_dir(&place.path)? {
        let entry = entry?;
        let name = decode_utf8(entry.file_name().as_encoded_bytes(), "entries", &mut undecodable);
        bytes += name.len() + ENTRY_BYTES;
        if bytes > MAX_RESULT_BYTES {
            return Err(io::Error::other(format!("its listing is {TOO_LARGE}")));
        }
        let (kind, size) = match entry.metadata() {
            Ok(found) if found.is_file() => ("file", found.len()),
            Ok(found) if found.is_dir() => ("directory", 0),
            Ok(found) if found.is_symlink() => ("symlink", 0),
            Ok(_) => ("other", 0),
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(error),
        };
        entries.push((name, kind, size));
    }
    entries.sort();
    let entries =
        entries.into_iter().map(|(name, kind, size)| json!({"name": name, "kind": kind, "size": size}));
    Ok(Outcome::Done(json!({"entries": Value::from_iter(entries)})).marked(undecodable))
}
