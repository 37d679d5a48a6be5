//! Reads what is at one path.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::os::{self, Stat, if_there};
use crate::{ContentWriter, Id, MAX_FILE_BYTES, Node, NodeKind, Unkept, git, naming};

/// What is at `path` now. A link is not followed.
pub(crate) fn look(path: &Path) -> io::Result<Option<Node>> {
    look_into(path, None)
}

/// Like `look`, but also stores the contents through `writer`, if given.
pub(crate) fn look_into(path: &Path, writer: Option<&ContentWriter<'_>>) -> io::Result<Option<Node>> {
    match if_there(os::stat(path)).map_err(naming(path))? {
        found if git::is_ref(path) && found.is_none_or(|stat| stat.kind == NodeKind::Folder) => {
            git::packed_ref(path)
        }
        Some(stat) if stat.kind == NodeKind::File && stat.size > MAX_FILE_BYTES => {
            Ok(Some(stat.unkept(Unkept::Large)))
        }
        Some(stat) => match if_there(read(path, path, &stat, writer)) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                Ok(Some(stat.unkept(Unkept::Unreadable)))
            }
            read => read.map_err(naming(path)),
        },
        None => Ok(None),
    }
}

/// Builds the node for `path` by reading the file at `on_disk`. Stores its contents through `writer`, if given.
pub(crate) fn read(
    path: &Path,
    on_disk: &Path,
    stat: &Stat,
    writer: Option<&ContentWriter<'_>>,
) -> io::Result<Node> {
    let whole = |kind, bytes: &[u8]| {
        let id = writer.map_or_else(|| Ok(Id::of(bytes)), |writer| writer.put(bytes))?;
        Ok(stat.node(kind, bytes.len() as u64, id))
    };
    match stat.kind {
        NodeKind::Link => whole(NodeKind::Link, &os::bytes_of(on_disk.read_link()?.as_os_str())),
        NodeKind::File if git::is_state(path) => {
            let bytes = std::fs::read(on_disk)?;
            whole(NodeKind::Git(git::meaning(path, &bytes)), &bytes)
        }
        NodeKind::File => {
            let file = os::open_plain(on_disk)?;
            let (id, size) = match writer {
                Some(writer) => writer.put_file(file, stat.size)?,
                None => digest(file)?,
            };
            Ok(stat.node(NodeKind::File, size, id))
        }
        NodeKind::Folder => Ok(stat.node(NodeKind::Folder, 0, Id::default())),
        _ => Ok(stat.unkept(Unkept::Special)),
    }
}

/// The names in a folder, in order.
pub(crate) fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = folder.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    names.sort_unstable();
    Ok(names)
}

fn digest(mut file: impl Read) -> io::Result<(Id, u64)> {
    let (mut hasher, mut size, mut chunk) = (Sha256::new(), 0, [0; 32 << 10]);
    while let count @ 1.. = file.read(&mut chunk)? {
        hasher.update(&chunk[..count]);
        size += count as u64;
    }
    Ok((Id(hasher.finalize().into()), size))
}
