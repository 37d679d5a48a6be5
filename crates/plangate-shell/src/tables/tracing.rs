//! Which arguments of a command are files whose contents it passes on.

use super::Names;

/// Programs that inspect or change files without outputting their contents.
pub(crate) const KEEPS_CONTENTS: Names = "ls vdir exa eza lsd tree stat du df file find gfind fd fdfind readlink \
    realpath lsattr getfacl rm rmdir unlink shred trash truncate mkdir touch chmod chown chgrp source . type";

/// Programs that output only a count, a checksum or a comparison of their input.
pub(crate) const MEASURES: Names = "wc cmp cksum sum md5 md5sum shasum sha1sum sha224sum sha256sum sha384sum \
    sha512sum b2sum";

/// Programs that pack files into the archive that `-f` names, or unpack it.
pub(crate) const TAPE_ARCHIVERS: Names = "tar gtar bsdtar";

/// Programs whose first operand is the archive to pack the other files into.
pub(crate) const ARCHIVERS: Names = "zip 7z 7za 7zr rar";

/// Programs that write their output beside the input file, with the extension that they add or remove.
pub(crate) const COMPRESSORS: &[(Names, &str)] = &[
    ("gzip gunzip pigz", ".gz"),
    ("bzip2 bunzip2", ".bz2"),
    ("xz unxz", ".xz"),
    ("zstd unzstd", ".zst"),
    ("lz4", ".lz4"),
    ("gpg gpg2", ".gpg"),
    ("gpg gpg2", ".asc"),
];

/// Options that name the file which a program writes.
pub(crate) const OUTPUT_OPTIONS: Names =
    "-o -out --out --output --output-file --outfile --dest --destination";

/// Options that name a file to upload. Files passed in other options are only configuration.
pub(crate) const UPLOAD_OPTIONS: Names = "-T --upload-file --post-file --body-file --notes-file -a -A --attach \
    --attachment -attachments -infile -f -F --file --input --body";

/// Options that name a credentials or configuration file.
pub(crate) const SETTINGS_OPTIONS: Names = "--config --env-file --kubeconfig --key --key-file --keyfile --cert \
    --identity --private-key --password-file --netrc-file --credentials --secret --var-file";

/// Words that mark an HTTP header's name as carrying credentials.
pub(crate) const CREDENTIAL_HEADERS: &[&str] = &["auth", "token", "key", "cookie", "secret"];

/// Name suffixes of functions that may read the file in their first argument.
pub(crate) const OPENS_FILE: &[&str] =
    &["open", "Path", "readFile", "readFileSync", "File.read", "file_get_contents"];
