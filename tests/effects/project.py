"""A shop whose folder is its workspace, and may be a Git repository."""

import os
import stat
import subprocess

from running.shop import Shop, step

OWN = {b".git", b".plangate", b"plan.json", b"plangate.yaml"}
SOURCES = {
    "shop/api.py": "def fetch_user(id):\n    return {'id': id}\n",
    "shop/report.py": "def total(xs):   return sum( xs )\n",
    "test_api.py": "from shop.api import fetch_user\n\nassert fetch_user(1) == {'id': 1}\nprint('1 passed')\n",
    "README.md": "# Shop\n",
    ".gitignore": ".env\n__pycache__/\nplan.json\n",
}


def sh(name, command, **more):
    return step(name, "shell.run", {"command": command}, **more)


def write(name, path, content, **more):
    return step(name, "fs.write", {"path": path, "content": content}, **more)


RENAME = sh("rename", "sed -i s/fetch_user/get_user/g shop/api.py test_api.py")
FORMAT = sh("format", "ruff format --no-cache .")
TEST = sh("test", "python3 -B test_api.py")
COMMIT = sh("commit", "git commit -q -a -m 'Rename fetch_user'")


def tree(folder):
    """Each path below the folder, with its mode and its bytes or target."""
    found, pending = {}, [os.fsencode(folder)]
    while pending:
        for entry in os.scandir(pending.pop()):
            mode, name = entry.stat(follow_symlinks=False).st_mode, os.path.relpath(entry.path, os.fsencode(folder))
            if name in OWN:
                continue
            if stat.S_ISDIR(mode):
                pending.append(entry.path)
            contents = os.readlink(entry.path) if stat.S_ISLNK(mode) else None
            if stat.S_ISREG(mode):
                with open(entry.path, "rb") as file:
                    contents = file.read()
            found[name] = oct(mode), contents
    return found


class Project(Shop):
    def __init__(self, folder):
        super().__init__(folder)
        self.home = folder.with_name("home")
        self.home.mkdir()
        (self.home / ".gitconfig").write_text("[user]\nname = Tester\nemail = tester@example.com\n")
        self.environment["HOME"] = str(self.home)

    def policy(self, tools=None, **keys):
        super().policy(tools, **{"workspace": ".", **keys})

    def files(self, files):
        for path, text in files.items():
            (self / path).parent.mkdir(parents=True, exist_ok=True)
            (self / path).write_text(text)

    def read(self, path):
        return (self / path).read_text()

    def git(self, *words, **options):
        return subprocess.check_output(["git", *words], cwd=self.folder, env=self.environment, text=True, **options)

    def repository(self):
        self.files({**SOURCES, ".env": "DEBUG=1\n"})
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Start")

    def tree(self):
        return tree(self.folder)

    def state(self):
        """The files, and all that Git says of its index, HEAD, refs and stash."""
        asked = [
            ["ls-files", "--stage"],
            ["rev-parse", "--symbolic-full-name", "HEAD"],
            ["for-each-ref"],
            ["stash", "list"],
        ]
        return self.tree(), [self.git(*words) for words in asked]

    def changes(self, run="last"):
        return [(change["step"], change["kind"], change["path"]) for change in self.json("diff", run)["changes"]]

    def sheet(self, *flags):
        """What a reviewer is shown of the plan, whose run then waits."""
        return self.text("run", "plan.json", *flags, exit=3)

    def carry_out(self, exit=0):
        self.text("approve", "last")
        return self.json("resume", "last", exit=exit)
