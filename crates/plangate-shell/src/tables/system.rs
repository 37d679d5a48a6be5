//! Programs that look at or change the machine: power, services, processes, users and the network.

use super::Behavior::*;
use super::*;

const STOP: Behavior = Risky("stop the machine");
const OPEN_FIREWALL: Behavior = Risky("drop the firewall's rules");

programs! {
    "shutdown" => TEXT.style(Style::PowerShell).forms(&[("!-c|-k|--show|/a", STOP)]),
    "reboot" | "poweroff" | "halt" => TEXT.forms(&[("!-w|--wtmp-only", STOP)]),
    "init" | "telinit" => TEXT.forms(&[("0|1|6|s|S", STOP)]),
    "kexec" => TOOL.forms(&[("-e|--exec", STOP)]),
    "systemctl" | "loginctl" => TEXT.values("-H -M -t -p -n -o -s --host --type --property --state --when")
        .switches("--user --now")
        .forms(&[
            ("poweroff|reboot|halt|kexec|soft-reboot|suspend|hibernate|hybrid-sleep|rescue|emergency \
                !--when=cancel|--when=show", STOP),
            ("start|isolate poweroff.target|reboot.target|halt.target|rescue.target|emergency.target", STOP),
            ("status|show|cat|is-*|list-*", Reads),
        ]),
    "service" => TEXT.forms(&[("* status", Reads)]),
    "launchctl" => TOOL.forms(&[("reboot", STOP), ("list|print", Reads)]),
    "pmset" => TEXT.forms(&[("sleepnow", STOP)]),
    "ipmitool" => TEXT.values("-H -U -P -I").forms(&[(".. power off|cycle|reset|soft", STOP)]),
    "journalctl" => TEXT.values("-u -n -p -g").forms(&[
        ("--vacuum-*", Risky("delete the system's logs")),
        ("!--vacuum-*|--rotate|--flush|--sync", Reads),
    ]),
    "kill" => TEXT.style(Style::Words).values("-s -n")
        .forms(&[("?1 !-0|-l|-HUP|-1", STOP), ("$ -1", Risky("end every process"))]),
    "killall5" => TEXT.forms(&[("", Risky("end every process"))]),
    "pkill" | "killall" => TEXT,
    "crontab" => FILES.values("-u")
        .forms(&[("-r", Risky("delete every scheduled job")), ("-l", Reads), ("!-r|-l|-e|-T|-V|--help", Schedules)]),
    "userdel" | "deluser" | "groupdel" | "delgroup" => TEXT.forms(&[("*", Risky("delete an account"))]),
    "iptables" | "ip6tables" => TEXT.forms(&[("-F|--flush", OPEN_FIREWALL), ("-L|-S|--list !-F|-Z", Reads)]),
    "nft" => TEXT.files("-f").forms(&[("flush|delete", OPEN_FIREWALL), ("list", Reads)]),
    "ufw" => TEXT.forms(&[("disable|reset", OPEN_FIREWALL), ("status", Reads)]),
    "ip" => TEXT.style(Style::Words).forms(&[
        ("netns exec *", Runs(HERE)),
        ("* $", Reads),
        ("* show|list|get", Reads),
    ]),
    "defaults" => TOOL.forms(&[("read", Reads), ("delete", Risky("delete settings"))]),
    "tmutil" => TOOL.forms(&[("delete*", Risky("delete backups"))]),
    "printenv" => TEXT.forms(&[("", PrintsVariables), ("", Reads)]),
    "date" => TEXT.values("-d -r --date").forms(&[("!-s|--set", Reads)]),
    "hostname" => TEXT.forms(&[("$ !-F|-b", Reads)]),
    "dmesg" => TEXT.forms(&[("!-c|-C|--clear|--read-clear", Reads)]),
    "ps" | "pgrep" | "pidof" | "pstree" | "top" | "htop" | "free" | "uptime" | "uname" | "arch" | "nproc"
    | "whoami" | "id" | "groups" | "who" | "w" | "users" | "last" | "tty" | "locale" | "getconf" | "lscpu"
    | "lsusb" | "lspci" | "lsmod" | "lsblk" | "vmstat" | "iostat" | "lsb_release" | "sw_vers" => TEXT
        .forms(READS),
    "getent" => TEXT.forms(&[("shadow|gshadow", PrintsCredentials), ("", Reads)]),
    "lsof" | "findmnt" | "blkid" => TOOL.forms(READS),
}
