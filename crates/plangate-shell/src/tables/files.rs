//! Programs that list, copy, pack and delete files.

use super::Behavior::*;
use super::*;

programs! {
    "plangate" => TOOL.files("--policy --store").values("--format --agent --session").forms(&[
        ("approve|resolve", Risky("decide in a person's place")),
        ("run|rollback --yes|-y", Risky("decide in a person's place")),
        ("undo|rollback --force|--all", Risky("overwrite a person's later changes")),
        ("token create", Risky("give out the right to approve")),
        ("hook install|uninstall", Risky("change whether plangate is asked at all")),
        ("prune", Risky("delete what an undo needs")),
    ]),
    "rm" => FILES.dry_run("--help|--version $").forms(&[("", Removes { recursive: "-r|-R|--r*" })]),
    "unlink" | "trash" | "trash-put" | "rimraf" => FILES.forms(&[("", Removes { recursive: "" })]),
    "srm" => FILES.forms(&[("", Formats), ("", Removes { recursive: "-r|-R|--r*" })]),
    "shred" | "wipe" | "scrub" => FILES.values("-n -s -p --iterations --size")
        .files("--random-source")
        .forms(&[("", Formats), ("", Removes { recursive: "-r|-R|--r*" })]),
    "trash-empty" => TEXT.forms(&[("", Risky("empty the trash"))]),
    "truncate" => FILES.values("-s --size").files("-r --reference")
        .forms(&[("-s=0|--size=0", Removes { recursive: "--r*" })]),
    "find" | "gfind" => TEXT.style(Style::Words).forms(&[("", Finds)]),
    "fd" | "fdfind" => TOOL.operands(Operands::PathsAfterFirst(""))
        .values("-e -t -d -E --extension --type --exclude")
        .forms(&[
            ("!-x|-X|--exec|--exec-batch", Reads),
            ("-x|-X|--exec|--exec-batch ?rm|shred|unlink", Risky("delete files")),
        ]),
    "ls" | "vdir" | "exa" | "eza" | "lsd" => FILES.values("-I -w --ignore --hide --sort --time-style")
        .forms(READS),
    "tree" => FILES.values("-L -I -P").files("-o").forms(&[("!-o", Reads)]),
    "stat" => FILES.values("-c -f --format --printf").forms(READS),
    "du" | "df" => FILES.values("-d -t -B --max-depth --exclude").forms(READS),
    "file" | "readlink" | "realpath" | "lsattr" | "getfacl" | "md5sum" | "md5" | "sha1sum" | "sha224sum"
    | "sha256sum" | "sha384sum" | "sha512sum" | "b2sum" | "cksum" | "sum" => FILES.forms(READS),
    "shasum" => FILES.values("-a").forms(READS),
    "locate" | "plocate" | "mdfind" => TEXT.forms(READS),
    "touch" => FILES.values("-d -t --date").files("-r --reference"),
    "mkdir" => FILES.values("-m --mode").forms(&[("-m|--mode", SetsMode), ("", MakesFolders)]),
    "mktemp" => TEXT.files("-p --tmpdir").forms(&[("!-p|--tmpdir*", Prints(KnownOutput::TemporaryPath))]),
    "cp" | "ln" | "ditto" => FILES.values("-S --suffix").files("-t --target-directory")
        .forms(&[("", Copies)]),
    "install" => FILES.values("-m -o -g --mode --owner --group").files("-t --target-directory")
        .forms(&[("", Copies), ("-m|--mode", SetsMode)]),
    "mv" => FILES.values("-S --suffix").files("-t --target-directory").forms(&[("", Moves)]),
    "tee" | "sponge" => FILES.forms(&[("", Tees), ("", Reads)]),
    "dd" | "dcfldd" | "dc3dd" => TEXT.forms(&[("", CopiesBlocks)]),
    "chmod" => TOOL.operands(Operands::PathsAfterFirst("--reference -x -w -r")).files("--reference")
        .forms(&[("", SetsMode), ("-R|--recursive", Reassigns)]),
    "chown" | "chgrp" => TOOL.operands(Operands::PathsAfterFirst("--reference")).files("--reference")
        .forms(&[("-R|--recursive", Reassigns)]),
    "chattr" => TOOL.operands(Operands::PathsAfterFirst("-i -a")),
    "setfacl" => FILES.values("-m -x --modify --remove").forms(&[
        ("-m=o:*w*|-m=other:*w*|--modify=o:*w*|--modify=other:*w*", Risky("make files world-writable")),
    ]),
    "tar" | "gtar" | "bsdtar" => TOOL.values("--exclude --transform --to-command --use-compress-program -I")
        .files("-f -C -T -X --file --directory --files-from")
        .forms(&[
            ("", RunsOption("--to-command --use-compress-program -I", Venue::Here)),
            ("!-c|-t|--create|--list", Unpacks("-C --directory")),
            ("--remove-files", Risky("delete the files that it packs")),
        ]),
    "zip" | "unzip" => FILES.values("-x -i -P").files("-d").forms(&[("!-l", Unpacks("-d"))]),
    "7z" | "7za" | "7zr" | "rar" | "unrar" => TOOL.style(Style::Words)
        .operands(Operands::PathsAfterFirst("")),
    "gzip" | "gunzip" | "bzip2" | "bunzip2" | "xz" | "unxz" | "zstd" | "unzstd" | "lz4" | "pigz" => FILES
        .values("-S -T")
        .forms(&[("-c|--stdout|-l|-t", Reads), ("", Unpacks(""))]),
    "zcat" | "gzcat" | "bzcat" | "xzcat" | "zstdcat" | "zless" => FILES.forms(READS),
    "split" | "csplit" => FILES.values("-a -b -l -n -C"),
    "vi" | "vim" | "nvim" | "nano" | "emacs" | "ed" | "sudoedit" | "visudo" => FILES
        .values("-c --cmd --eval"),
}
