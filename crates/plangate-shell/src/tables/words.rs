//! Lists of well-known folders, devices, variables and options.

use super::{Address, ArgumentPattern, HostSettings, Names};

/// The usual ways to ask a program only to show what it would do.
pub(crate) const DRY_RUN: ArgumentPattern =
    "--dry-run|--dryrun|--dry_run|-dry-run|--what-if|-whatif|--help|-help|/? !--no-dry-run";

/// Long options that have no value in any of the common clients.
pub(super) const COMMON_SWITCHES: Names = "--help --version --quiet --silent --verbose --debug --yes \
    --force --all --dry-run --dryrun --json --recursive --wait --no-wait --insecure --no-color --no-pager \
    --no-cli-pager --no-paginate --no-verify-ssl --no-sign-request --only-show-errors --non-interactive \
    --auto-approve --async --all-namespaces --insecure-skip-tls-verify --delete --global --detach --tls \
    --tlsverify";

/// Options whose value is a message or a pattern, however much it looks like a path or a URL.
pub(crate) const TEXT_OPTIONS: Names = "-m -S -G --message --title --body --description --comment --subject \
    --text --notes --label --name --pattern --regex --regexp --grep --query --filter --format --exclude \
    --include --ignore --prefix --header --reason --homepage --base --base-href --public-path";

/// Options whose value is used for authentication.
pub(crate) const CREDENTIAL_OPTIONS: Names =
    "-H --header -u --user --oauth2-bearer --token --password --auth -a";

/// Options that mean the same in most programs that have them.
pub(crate) const SYNONYMS: &[Names] = &["-f --force", "-r -R --recursive"];

/// Final words of a variable's name that mark it as holding a credential.
pub(crate) const SECRET_WORDS: Names =
    "token secret password passwd pass passphrase key apikey credential credentials pat pgpassword";

/// Variables that make a program load or run other code.
pub(crate) const LOADER_VARIABLES: Names =
    "LD_PRELOAD LD_AUDIT DYLD_INSERT_LIBRARIES BASH_ENV GIT_SSH_COMMAND GIT_EXTERNAL_DIFF GIT_EXEC_PATH";

/// The environment variables that tell a program where to connect.
pub(crate) const HOST_VARIABLES: HostSettings = &[
    (
        "http_proxy https_proxy ftp_proxy all_proxy rsync_proxy pghost pghostaddr mysql_host docker_host",
        Address::Host,
    ),
    ("git_ssh_command rsync_rsh", Address::Line),
];

pub(crate) const LOOPBACK: Names = "localhost 127.0.0.1 [::1]";

/// Record types and classes, which can appear among the host names in a DNS query.
pub(crate) const DNS_WORDS: Names =
    "a aaaa any axfr caa cname dnskey ds https mx naptr ns ptr rrsig soa srv sshfp svcb tlsa txt in ch";

/// Socat address types that name a host. `SOCAT_PROXIES` lists those that name a proxy and then a host.
pub(crate) const SOCAT_NETWORKS: Names = "tcp udp udplite sctp dccp ip openssl ssl dtls";
pub(crate) const SOCAT_PROXIES: Names = "proxy socks socks4a";

/// Builtins whose `NAME=value` arguments are not split into words.
pub(crate) const DECLARERS: &[&str] = &["export", "declare", "typeset", "local", "readonly"];

/// Values assumed for common environment variables.
pub(crate) const USUAL_VARIABLES: &[(&str, &str)] = &[
    ("IFS", " "),
    ("SHELL", "/bin/sh"),
    ("TMPDIR", "/tmp"),
    ("TEMP", "/tmp"),
    ("TMP", "/tmp"),
    ("RUNNER_TEMP", "/tmp"),
    ("UserProfile", "~"),
    ("SystemDrive", "C:"),
    ("SystemRoot", r"C:\Windows"),
    ("windir", r"C:\Windows"),
    ("ProgramFiles", r"C:\Program Files"),
];

/// Where installed programs are.
pub(crate) const PROGRAM_FOLDERS: &[&str] = &[
    "/bin",
    "/sbin",
    "/usr/bin",
    "/usr/sbin",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/opt/homebrew/bin",
    "/snap/bin",
];

/// The top-level folders of Linux, the BSDs and macOS that a system cannot lose.
pub(crate) const SYSTEM_FOLDERS: &[&str] = &[
    "bin",
    "boot",
    "dev",
    "etc",
    "home",
    "lib",
    "lib32",
    "lib64",
    "libx32",
    "nix",
    "opt",
    "proc",
    "root",
    "run",
    "sbin",
    "snap",
    "srv",
    "sys",
    "usr",
    "var",
    "Applications",
    "Library",
    "System",
    "Users",
    "Volumes",
    "private",
];

pub(crate) const WINDOWS_FOLDERS: &[&str] =
    &["Windows", "Users", "Program Files", "Program Files (x86)", "ProgramData"];

/// Top-level folders whose every child is a home.
pub(crate) const HOME_PARENTS: Names = "home users";

/// Name prefixes of the disk devices under `/dev`.
pub(crate) const DISKS: &[&str] = &[
    "sd", "hd", "vd", "xvd", "nvme", "mmcblk", "md", "dm-", "mapper/", "disk", "rdisk", "dasd", "ada", "da0",
    "da1", "nvd", "nbd", "rbd", "pmem", "mtd", "root", "block/", "zvol/", "vg",
];

/// Streams and pseudo-devices, which store no data.
pub(crate) const STREAMS: &[&str] = &[
    "-",
    "/dev/null",
    "/dev/zero",
    "/dev/random",
    "/dev/urandom",
    "/dev/full",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "NUL",
    "nul",
];

/// Folders in which everything is temporary.
pub(crate) const SCRATCH_FOLDERS: &[&str] = &[
    "/tmp",
    "/var/tmp",
    "/private/tmp",
    "/var/folders",
    "/dev/shm",
    "/var/cache",
    "/var/lib/apt/lists",
    "~/Library/Caches",
    "~/.npm",
    "~/.gradle/caches",
    "~/AppData/Local/Temp",
    "C:/Windows/Temp",
    "C:/Temp",
];

/// Files and folders that a build or an install recreates.
pub(crate) const SCRATCH_NAMES: Names = "node_modules bower_components target dist build _build out obj \
    __pycache__ .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv venv .eggs \
    .ipynb_checkpoints htmlcov coverage .coverage .nyc_output .next .nuxt .svelte-kit .turbo .vite .angular \
    .parcel-cache .sass-cache .cache .gradle .dart_tool .terraform .build _site DerivedData CMakeFiles \
    CMakeCache.txt tmp .tmp temp .DS_Store Thumbs.db";

pub(crate) const SCRATCH_EXTENSIONS: Names = "pyc pyo o class egg-info tsbuildinfo";

/// Extensions that mark a word as a file name, even with no folder before it.
pub(crate) const FILE_EXTENSIONS: Names = "txt md json yaml yml toml ini conf cfg xml csv tsv log sql db \
    sqlite pem key crt p12 pfx jks env tfvars tfstate py rb js ts tar gz tgz zip pdf html png jpg";

pub(crate) const URL_SCHEMES: Names = "http https ftp ftps sftp ws wss ssh git svn rsync gopher dict ldap \
    ldaps smb smtp smtps telnet tcp postgres postgresql mysql redis rediss mongodb srv amqp amqps mqtt";

/// Words that mark unparseable text as possibly harmful.
pub(crate) const HARMFUL_WORDS: Names = "rm shred srm unlink dd mkfs mke2fs wipefs blkdiscard truncate eval \
    shutdown reboot poweroff halt -delete --delete --force --hard delete destroy drop del rd remove-item \
    format-volume";

/// Functions in scripting languages that evaluate a string as code.
pub(crate) const CODE_RUNNERS: Names = "exec eval execfile instance_eval iex invoke-expression";

/// Functions, modules and commands that scripts use to download or decode text.
pub(crate) const CODE_FETCHERS: Names = "urlopen requests httpx fetch open-uri lwp curl wget downloadstring \
    iwr irm invoke-webrequest invoke-restmethod b64decode decode64 base64_decode decode_base64 \
    frombase64string atob fromhex";

/// Functions that hand a string to a shell.
pub(crate) const CODE_SHELLS: Names =
    "system popen execSync shell_exec passthru getoutput check_output check_call";

/// Functions that delete a file, or a folder with all that it holds.
pub(crate) const CODE_REMOVERS: Names = "rmtree remove_tree rm_rf rm_r rm_f rmSync unlinkSync removeSync emptyDirSync rimraf \
    rimrafSync unlink";

/// Functions that delete files only when they belong to one of [`CODE_FILE_MODULES`].
pub(crate) const CODE_FILE_REMOVERS: Names = "remove rm delete rmdirSync emptyDir";
pub(crate) const CODE_FILE_MODULES: Names = "os fs fs/promises promises fse fsp fs-extra File FileUtils Deno";

/// Functions that return a path in the temporary folder.
pub(crate) const CODE_TEMPORARIES: Names =
    "mkdtemp mkdtempSync mkstemp mktemp TemporaryDirectory NamedTemporaryFile gettempdir tmpdir";

/// Functions that return the path or module name formed from their arguments.
pub(crate) const CODE_PATHS: Names =
    "Path PurePath str fspath join resolve abspath realpath normpath expanduser glob require";

/// Methods that run SQL.
pub(crate) const CODE_QUERIES: Names =
    "execute executescript exec_driver_sql exec query run prepare sql raw text $executeRawUnsafe";

/// Methods that empty a table, a collection or a whole database.
pub(crate) const CODE_DATA_REMOVERS: Names = "drop_all dropDatabase drop_database drop_collection dropCollection flushall flushdb flushAll delete_all destroy_all";

/// Files that are meant to be empty, or to be emptied.
pub(crate) const EMPTY_FILES: &[&str] =
    &[".log", ".out", ".err", ".pid", ".lock", "__init__.py", "py.typed", "keep", ".nojekyll"];

/// Names that are far more likely to be a file or folder than a branch.
pub(crate) const NOT_BRANCHES: Names =
    "Makefile Dockerfile Gemfile Rakefile Procfile Justfile LICENSE README src lib tests";

/// The prefixes with which database clients run a shell command.
pub(crate) const SHELL_ESCAPES: &[&str] = &[r"\!", ".shell ", ".system "];

/// Programs that are listed in the service and system tables, but change only the files passed to them.
pub(crate) const WORK_ON_FILES: &str =
    "sqlite duckdb litecli pg_dump pg_dumpall mysqldump mariadb-dump mongodump printenv date";

/// Commands that change installed software or a code host, regardless of the working directory.
pub(crate) const INSTALLERS: &[&str] = &[
    "pip* install",
    "pip* uninstall",
    "python* -m pip",
    "npm -g",
    "pnpm -g",
    "yarn global",
    "cargo install",
    "cargo uninstall",
    "go install",
    "gem install",
    "gem uninstall",
    "apt*",
    "dnf",
    "yum",
    "apk",
    "pacman",
    "brew",
    "snap",
    "conda",
    "gh",
    "glab",
    "git config --global",
    "git config --system",
    "git worktree",
    // These also stash files that Git ignores, such as plangate's store.
    "git stash -a",
    "git stash --all",
];
