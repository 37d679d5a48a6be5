//! Programs that run another command on this machine.

use super::Behavior::*;
use super::*;

const PLAIN: ProgramTable = TEXT.forms(&[("", Runs(HERE)), ("", Transparent)]);
const AFTER_ONE: ProgramTable = TEXT.forms(&[("*", Runs(HERE)), ("", Transparent)]);
const LAUNCHER: ProgramTable = TOOL.forms(&[("", Runs(HERE))]);
const OR_SHELL: Inner = Inner { or_shell: true, ..HERE };
const FROM_INPUT: Inner = Inner { from_input: true, ..HERE };

programs! {
    "sudo" | "doas" | "pkexec" | "run0" | "gsudo" => FILES
        .values("-u -g -p -C -h -r -t -T -U --user --group --prompt --host")
        .files("-D --chdir")
        .forms(&[
            ("", WorksIn("-D --chdir")),
            ("-s|-i|--shell|--login", Runs(OR_SHELL)),
            ("!-l|--list|-e|--edit", Runs(HERE)),
        ]),
    "su" | "sg" => TEXT.values("-c -s -g --command --shell")
        .forms(&[("", RunsOption("-c --command", Venue::Here)), ("!-c|--command", RunsInput)]),
    "runuser" => TEXT.values("-u -g -c -s --user --command")
        .forms(&[("", RunsOption("-c --command", Venue::Here)), ("-u|--user", Runs(HERE))]),
    "gosu" | "su-exec" | "setuidgid" => TEXT.forms(&[("*", Runs(HERE))]),
    "env" => TEXT.values("-u -S --unset --split-string").files("-C --chdir").forms(&[
        ("", WorksIn("-C --chdir")),
        ("", RunsOption("-S --split-string", Venue::Here)),
        ("", Runs(HERE)),
        ("$ !-i", PrintsVariables),
        ("", Transparent),
    ]),
    "nohup" | "setsid" | "unbuffer" | "chronic" | "busybox" | "toybox" | "caffeinate" | "tini"
    | "dumb-init" => PLAIN,
    "time" => PLAIN.values("-f --format").files("-o --output"),
    "nice" | "ionice" => PLAIN.values("-n -c --adjustment --class"),
    "stdbuf" => PLAIN.values("-i -o -e"),
    "timeout" | "gtimeout" => AFTER_ONE.values("-s -k --signal --kill-after"),
    "taskset" | "chrt" => AFTER_ONE,
    "flock" => FILES.values("-w -E -c --timeout --command").forms(&[
        ("", RunsOption("-c --command", Venue::Here)),
        ("*", Runs(HERE)),
        ("", Transparent),
    ]),
    "watch" => TEXT.values("-n --interval").forms(&[("", Runs(AS_LINE)), ("", Transparent)]),
    "xargs" => TEXT.values("-I -J -n -P -L -d -s -E --max-args --max-procs --delimiter").attached("-i")
        .files("-a --arg-file")
        .forms(&[("", Runs(FROM_INPUT)), ("", Transparent)]),
    "parallel" => TEXT.values("-I -j -n -N -P -S --jobs --colsep --joblog").files("-a --arg-file")
        .forms(&[("!--dry-run", Runs(Inner { as_line: true, or_shell: true, ..FROM_INPUT }))]),
    "strace" | "ltrace" => LAUNCHER.values("-e -p -s -u").files("-o"),
    "valgrind" | "fakeroot" | "firejail" | "torsocks" | "proxychains" | "xvfb-run" | "eatmydata"
    | "numactl" | "prlimit" | "setpriv" | "unshare" | "entr" | "wine" | "cross-env" | "systemd-inhibit" =>
        LAUNCHER,
    "systemd-run" => LAUNCHER.values("-u -p -E -M --unit --property --uid --gid --on-calendar --on-active"),
    "nsenter" => LAUNCHER.values("-t -S -G --target"),
    "sshpass" => LAUNCHER.values("-p -P -d").files("-f"),
    "chroot" | "arch-chroot" => FILES.forms(&[("*", Runs(Inner { or_shell: true, ..IN_CONTAINER }))]),
    "script" => FILES.values("-c --command").forms(&[("", RunsOption("-c --command", Venue::Here))]),
    "at" | "batch" => TEXT.files("-f").forms(&[("!-l|-r|-d", RunsInput)]),
    "screen" => LAUNCHER.values("-S -r -x -p -X -c -t"),
    "tmux" => TEXT.values("-s -t -n -c -L -S -x -y").forms(&[
        ("new|new-session|new-window|neww|split-window|run-shell|send-keys|send", RunsOperand),
        ("kill-server", Risky("end every session")),
    ]),
    "dotenv" | "dotenvx" => TOOL.files("-e -f").forms(&[("", Runs(AFTER_DASHES))]),
    "direnv" => TOOL.forms(&[("exec *", Runs(HERE))]),
    "mise" | "asdf" | "pyenv" | "rbenv" => TOOL.forms(&[("exec|x", Runs(AFTER_DASHES))]),
    "nix-shell" => TOOL.values("--run --command").forms(&[("", RunsOption("--run --command", Venue::Here))]),
    "hyperfine" => TEXT.values("-w -r --warmup --runs -p --prepare")
        .forms(&[("", RunsOption("-p --prepare", Venue::Here)), ("", RunsOperand)]),
}
