//! Which arguments of a command are files whose contents it passes on.

use super::Names;

/// Programs that look at files, or change them, without passing on what they hold.
pub(crate) const KEEPS_CONTENTS: Names = "ls vdir exa eza lsd tree stat du df file find gfind fd fdfind readlink \
    realpath lsattr getfacl rm rmdir unlink shred trash truncate mkdir touch chmod chown chgrp source . type";

/// Programs whose output only measures their input.
pub(crate) const MEASURES: Names = "wc cmp cksum sum md5 md5sum shasum sha1sum sha224sum sha256sum sha384sum \
    sha512sum b2sum";

/// Programs that pack files into the archive that `-f` names, or unpack it.
pub(crate) const TAPE_ARCHIVERS: Names = "tar gtar bsdtar";

/// Programs that pack files into the archive that stands before them.
pub(crate) const ARCHIVERS: Names = "zip 7z 7za 7zr rar";

/// Programs that write a file beside the one that they are given, and the ending that they add or take away.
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

/// Options that name a file to send. Any other file that a sending program is given only sets it up.
pub(crate) const UPLOAD_OPTIONS: Names = "-T --upload-file --post-file --body-file --notes-file -a -A --attach \
    --attachment -attachments -infile -f -F --file --input --body";

/// Options that name a file with which a program signs in or sets itself up.
pub(crate) const SETTINGS_OPTIONS: Names = "--config --env-file --kubeconfig --key --key-file --keyfile --cert \
    --identity --private-key --password-file --netrc-file --credentials --secret --var-file";

/// Words in the name of a header that proves who is calling.
pub(crate) const CREDENTIAL_HEADERS: &[&str] = &["auth", "token", "key", "cookie", "secret"];

/// The ends of the names of functions whose first argument is a file that they may read.
pub(crate) const OPENS_FILE: &[&str] =
    &["open", "Path", "readFile", "readFileSync", "File.read", "file_get_contents"];
