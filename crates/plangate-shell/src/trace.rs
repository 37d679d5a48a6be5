//! Where the contents of files go when a command runs.

use crate::ResolvedPath;

/// The data flow of local files through a command. A path may contain `*` or an [`UNKNOWN`](crate::UNKNOWN).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileTrace {
    /// The writes and copies to files, in order.
    pub transfers: Vec<Transfer>,
    /// The files whose contents may be in the output.
    pub printed: Vec<FileSource>,
    /// The files whose contents are sent out.
    pub sent: Vec<FileSource>,
    /// The files and folders whose previous contents are certainly gone if the command succeeds.
    pub replaced: Vec<ResolvedPath>,
}

/// A file that is read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileSource {
    /// The file's path.
    pub path: ResolvedPath,
    /// If the path is a folder, whether the files in it are read too.
    pub is_recursive: bool,
    /// The names of the files and folders in it that are left out. `*` stands for any text.
    pub excluded: Vec<String>,
}

impl FileSource {
    /// Creates a source with no exclusions.
    pub fn new(path: ResolvedPath, is_recursive: bool) -> Self {
        Self { path, is_recursive, excluded: Vec::new() }
    }
}

/// Data that is put into a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// A file or a folder is copied or moved as it is.
    Copy {
        /// The original.
        from: ResolvedPath,
        /// The copy.
        to: ResolvedPath,
    },
    /// Any other write to a file.
    Write(FileWrite),
}

/// A write to one file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileWrite {
    /// The file.
    pub to: ResolvedPath,
    /// Whether `to` may be a folder that receives files of any name, as when an archive is unpacked.
    pub may_be_folder: bool,
    /// The files that the data is made from.
    pub from: Vec<FileSource>,
    /// The data written, as far as it appears literally in the command.
    pub text: String,
    /// Whether it holds the output of a command that prints credentials.
    pub is_credential: bool,
    /// Whether it holds downloaded or decoded text.
    pub is_foreign: bool,
}
