//! Programs that read, search and transform text.

use super::Behavior::*;
use super::*;

programs! {
    "cat" | "bat" | "pv" => FILES.forms(&[("", Prints(KnownOutput::Contents)), ("", Reads)]),
    "head" | "tail" => FILES.values("-n -c --lines --bytes --pid").forms(READS),
    "less" | "more" => FILES.values("-p -P -x").files("-o -O").forms(&[("!-o|-O", Reads)]),
    "wc" | "tac" | "rev" | "comm" | "cmp" | "strings" | "expand" | "unexpand" => FILES.forms(READS),
    "nl" | "fold" | "fmt" | "pr" => FILES.values("-w").forms(READS),
    "od" | "hexdump" => FILES.values("-t -A -N -j -n -e").forms(READS),
    "cut" => FILES.values("-d -f -c -b --delimiter --fields --output-delimiter").forms(READS),
    "paste" => FILES.values("-d --delimiters").forms(READS),
    "join" => FILES.values("-t -1 -2 -j -o -e -a -v").forms(READS),
    "column" => FILES.values("-s -c -o").forms(READS),
    "sort" | "shuf" => FILES.values("-k -t -S -i --key --field-separator").files("-o -T --output")
        .forms(&[("!-o|--output|--compress-program", Reads)]),
    "uniq" => FILES.values("-f -s -w").forms(&[("$", Reads), ("* $", Reads)]),
    "diff" | "colordiff" | "sdiff" => FILES.values("-x -I -U -C -W --exclude --label").forms(READS),
    "tr" | "bc" | "cal" | "factor" | "numfmt" | "tput" | "clear" => TEXT.forms(READS),
    "grep" | "egrep" | "fgrep" | "zgrep" => TOOL.operands(Operands::PathsAfterFirst("-e -f --regexp --file"))
        .values("-e -m -A -B -C -d --regexp --include --exclude --exclude-dir --max-count --context")
        .files("-f --file")
        .forms(READS),
    "rg" | "ag" | "ack" => TOOL.operands(Operands::PathsAfterFirst("-e -f --regexp --file --files"))
        .values("-e -m -A -B -C -g -G -t -T -r -j --regexp --glob --iglob --type --type-not --replace \
            --max-count --max-depth --context --pre")
        .files("-f --file")
        .forms(&[("", RunsOption("--pre", Venue::Here)), ("!--pre|--pager", Reads)]),
    "sed" | "gsed" => TOOL.operands(Operands::PathsAfterFirst("-e -f --expression --file"))
        .values("-e --expression")
        .attached("-i")
        .files("-f --file")
        .forms(&[
            ("*p|*q|*d|s*/|s*/g|s*#|s*#g !-i|-i=*|-I|--in-place|--in-place=*|-f|--file|-e|--expression !*;*\
                |w*|e*|*/w*", Reads),
        ]),
    "awk" | "gawk" | "mawk" | "nawk" => TOOL.operands(Operands::PathsAfterFirst("-f --file"))
        .values("-F -v -i")
        .files("-f --file")
        .forms(&[
            ("!-f|--file", InterpretsOperand),
            ("!-f|-i|--file !*system*|*getline*|*print*>*|*print*\"*sh*\"*", Reads),
        ]),
    "jq" | "gojq" | "jaq" => TOOL.operands(Operands::PathsAfterFirst("-f --from-file")).values("--indent")
        .pairs("--arg --argjson")
        .files("-f --from-file")
        .forms(READS),
    "yq" => TOOL.operands(Operands::PathsAfterFirst("")).values("-o -p")
        .forms(&[("!-i|--inplace|--in-place", Reads)]),
    "base64" | "base32" | "basenc" => FILES.values("-w --wrap").files("-o --output")
        .forms(&[("-d|-D|--d*", Decodes), ("!-o|--output", Reads)]),
    "xxd" => FILES.values("-l -s -c -g").forms(&[("-r", Decodes), ("$", Reads), ("* $", Reads)]),
    "uudecode" => FILES.files("-o").forms(&[("", Decodes)]),
    "iconv" => FILES.values("-f -t").files("-o").forms(&[("!-o|--output", Reads)]),
    "apply_patch" | "applypatch" => TEXT.forms(&[("", Patches)]),
    "patch" => FILES.values("-p").files("-i -o -d"),
}
