//! `cmd` and PowerShell. Patterns and option names are in lower case.

use super::Behavior::*;
use super::*;

const CMD: ProgramTable = TOOL.style(Style::Cmd);
const CMDLET: ProgramTable =
    TOOL.style(Style::PowerShell).files("-path -literalpath -filepath -destination").dry_run("-whatif");
const ON_FILES: ProgramTable =
    CMDLET.operands(Operands::Paths).values("-filter -include -exclude -erroraction -encoding -value");
const ERASE: Behavior = Destructive("erase a disk");
const DELETE: Behavior = Risky("delete what it names");

programs! {
    "cmd" => CMD.operands(Operands::Text).forms(&[("", RunsRest("/c /k")), ("!/c|/k", RunsInput)]),
    "powershell" | "pwsh" => CMDLET.values("-executionpolicy -ep -windowstyle -w").files("-file -f").forms(&[
        ("-c|-command", RunsRest("-c -command")),
        ("-e|-ec|-en*", RemoteCode("run encoded text")),
        ("-file|-f", Interprets { code: "", other: "-file -f" }),
        ("!-c|-command|-file|-f|-e|-ec|-en* !*.ps1", Runs(Inner { or_shell: true, ..AS_LINE })),
        ("*.ps1 !-c|-command", Interprets { code: "", other: "" }),
    ]),
    "wsl" => TEXT.values("-d -u --distribution --user --cd").forms(&[
        ("--unregister", Risky("delete a distribution")),
        ("!--unregister|--install|--export", Runs(AS_LINE)),
    ]),
    "del" | "erase" | "remove-item" | "ri" => ON_FILES.forms(&[("", Removes { recursive: "/s|-r*" })]),
    "rd" | "rmdir" => ON_FILES.forms(&[("/s|-r*", Removes { recursive: "/s|-r*" })]),
    "clear-content" => ON_FILES.forms(&[("", Removes { recursive: "-r*" })]),
    "dir" | "get-content" | "gc" | "get-childitem" | "gci" | "get-item" | "test-path" | "resolve-path" =>
        ON_FILES.forms(&[("env:|env:\\*", PrintsCredentials), ("", Reads)]),
    "get-process" | "get-service" | "get-date" | "get-location" | "get-command" | "get-help" | "write-host"
    | "write-output" | "select-object" | "sort-object" | "measure-object" | "format-table" | "format-list"
    | "select-string" | "findstr" | "tasklist" | "systeminfo" | "where" => CMD.operands(Operands::Text)
        .forms(READS),
    "set-location" => CMDLET.forms(&[("", ChangesFolder), ("", Transparent)]),
    "copy" | "xcopy" | "copy-item" => ON_FILES.forms(&[("", Copies)]),
    "move" | "move-item" => ON_FILES.forms(&[("", Moves)]),
    "robocopy" => CMD.operands(Operands::Paths).dry_run("/l").forms(&[("/mir|/purge", Mirrors)]),
    "invoke-webrequest" | "iwr" | "invoke-restmethod" | "irm" => CMDLET.operands(Operands::Urls)
        .values("-method -body -headers -contenttype")
        .files("-outfile -infile")
        .links("-uri")
        .hosts(&[("-proxy", Address::Host)])
        .forms(&[
            ("", Sends),
            ("", Downloads),
            ("", Saves { file: "-outfile", folder: "", by_name: None }),
        ]),
    "test-netconnection" | "tnc" | "test-connection" | "enter-pssession" | "new-pssession" => CMDLET
        .values("-port -count -credential -informationlevel -username")
        .hosts(&[("-computername -targetname -hostname", Address::Host)])
        .forms(&[("", Connects(Address::Host))]),
    "invoke-expression" | "iex" => TEXT.forms(&[("", Evaluates)]),
    "start-process" | "start" | "msiexec" | "mshta" => CMDLET
        .forms(&[("*.exe|*.msi|*.bat|*.hta", Interprets { code: "", other: "" })]),
    "certutil" => CMD.forms(&[("-urlcache", Downloads), ("-decode", Decodes)]),
    "send-mailmessage" => CMDLET.operands(Operands::Text).files("-attachments").forms(&[("", Sends)]),
    "get-secret" | "get-azkeyvaultsecret" | "get-azaccesstoken" => CMDLET.forms(&[("", PrintsCredentials)]),
    "invoke-sqlcmd" => CMDLET.values("-query").forms(&[("", Queries("-query"))]),
    "format" => CMD.forms(&[("*:|*:\\", ERASE)]),
    "format-volume" | "clear-disk" | "remove-partition" => CMDLET.forms(&[("", ERASE)]),
    "diskpart" => CMD.forms(&[("", Risky("edit a partition table"))]),
    "stop-computer" | "restart-computer" => CMDLET.forms(&[("", Risky("stop the machine"))]),
    "clear-recyclebin" | "clear-eventlog" | "remove-localuser" | "remove-aduser" | "remove-vm"
    | "remove-azresourcegroup" | "remove-azvm" | "remove-itemproperty" => CMDLET.forms(&[("", DELETE)]),
    "reg" | "sc" | "vssadmin" | "wbadmin" | "wmic" => CMD.operands(Operands::Text)
        .forms(&[(".. delete", DELETE), ("query|list", Reads)]),
    "net" | "schtasks" | "bcdedit" => CMD.operands(Operands::Text).forms(&[("/delete !use", DELETE)]),
    "wevtutil" => CMD.forms(&[("cl|clear-log", Risky("delete the system's logs"))]),
    "icacls" | "cacls" => CMD
        .forms(&[("/grant*|/g ?everyone:*f*|everyone:*m*|everyone:*w*", Risky("make files world-writable"))]),
    "attrib" | "takeown" | "taskkill" | "ipconfig" | "netsh" | "setx" | "sfc" | "dism" | "chkdsk"
    | "cipher" => CMD,
}
