//! The shell's own commands.

use super::Behavior::*;
use super::*;

programs! {
    "cd" | "chdir" | "pushd" | "popd" => TEXT.forms(&[("", ChangesFolder), ("", Transparent)]),
    ":" | "true" => TEXT.forms(&[("", Prints(KnownOutput::Nothing)), ("", Transparent)]),
    "false" | "exit" | "return" | "break" | "continue" | "shift" | "wait" | "unset"
    | "shopt" | "umask" | "ulimit" | "let" | "getopts" => TEXT.forms(&[("", Transparent)]),
    "[" | "[[" | "test" => TOOL.style(Style::Words).forms(&[("", Transparent), ("-d", MakesFolders)]),
    "set" => TEXT.forms(&[("", Transparent), ("$ !-*", PrintsVariables), ("-e", StopsAtFailure), ("errexit -o", StopsAtFailure)]),
    "export" | "declare" | "typeset" | "local" | "readonly" => TEXT.forms(&[
        ("", Declares),
        ("", Transparent),
        ("$ !-f|-F", PrintsVariables),
    ]),
    "read" | "mapfile" | "readarray" => TEXT.values("-p -d -n -N -u -a")
        .forms(&[("", Assigns), ("", Transparent)]),
    "pwd" => TEXT.forms(&[("", Prints(KnownOutput::Folder)), ("", Transparent)]),
    "echo" | "print" => TEXT.options_first().forms(&[("", Prints(KnownOutput::Operands)), ("", Reads)]),
    "printf" => TEXT.values("-v").options_first().forms(&[
        ("", Prints(KnownOutput::Formatted)),
        ("$ -v", Assigns),
        ("", Reads),
    ]),
    "which" => TEXT.forms(&[("", Prints(KnownOutput::ProgramPath)), ("", Reads)]),
    "type" => TOOL.forms(READS),
    "whereis" | "whatis" | "apropos" | "help" | "jobs" | "dirs" | "sleep" | "seq" | "expr" | "yes"
    | "basename" | "dirname" => TEXT.forms(READS),
    "man" | "info" | "tldr" | "alias" | "unalias" | "fg" | "bg" | "disown" => TEXT,
    "history" => TEXT.forms(&[("-c", Risky("erase the shell's history")), ("!-*", Reads)]),
    "eval" => TEXT.forms(&[("", Evaluates)]),
    "source" | "." => FILES.options_first().forms(&[("", Sources)]),
    "trap" => TEXT.forms(&[("!-l|-p !-", Traps), ("", Transparent)]),
    "command" => TEXT.forms(&[
        ("!-v|-V", Runs(HERE)),
        ("* -v|-V", Reads),
        ("-v", Prints(KnownOutput::ProgramPath)),
        ("", Transparent),
    ]),
    // Keywords are parsed as program names after `time`, and by the fallback parser for invalid shell.
    "if" | "then" | "elif" | "else" | "fi" | "while" | "until" | "do" | "done" | "esac" | "{" | "}" | "!" =>
        TEXT.forms(&[("", Runs(HERE)), ("", Transparent)]),
    "builtin" | "exec" | "coproc" | "noglob" => TEXT.values("-a")
        .forms(&[("", Runs(HERE)), ("", Transparent)]),
}
