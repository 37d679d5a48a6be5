"""Makes random changes in the working directory. The arguments are a seed, and the seconds to pause after each."""

import os
import random
import shutil
import sys
import time
from contextlib import suppress

NAMES = [
    b"a",
    b"b",
    b"A",
    b"with space",
    b"-rf",
    b"new\nline",
    b"\xff\xfe",
    "ü".encode(),
    b'q"\\',
    b"x" * 200,
    b".hidden",
]
OWN = {b".plangate", b"plan.json", b"plangate.yaml", b"scramble.py"}


def paths():
    pending = [b"."]
    while pending:
        for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
            if entry.name not in OWN:
                yield entry.path
                pending += [entry.path] * entry.is_dir(follow_symlinks=False)


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def remove(path):
    (shutil.rmtree if is_folder(path) else os.remove)(path)


def change(dice):
    found = list(paths())
    new = os.path.join(dice.choice([b".", *filter(is_folder, found)]), dice.choice(NAMES))
    old, kind = dice.choice(found or [new]), dice.choice("wwwwfffemmdlcksh")
    if kind in "we" and not os.path.islink(path := new if kind == "w" else old):
        with open(path, dice.choice(["wb", "ab"])) as file:
            file.write(dice.randbytes(dice.choice([0, 3, 5000] * 10 + [1_100_000])))
    elif kind == "f":
        os.mkdir(new)
    elif kind == "m":
        os.rename(old, new)
    elif kind == "d":
        remove(old)
    elif kind == "l":
        os.symlink(dice.choice(NAMES), new)
    elif kind == "h":
        os.link(old, new, follow_symlinks=False)
    elif kind == "c" and not os.path.islink(old):
        os.chmod(old, dice.choice([0o700, 0o755, 0o750] if is_folder(old) else [0o600, 0o755, 0o644, 0o664]))
    elif kind == "k":
        was_folder = is_folder(old)
        remove(old)
        open(old, "w").close() if was_folder else os.mkdir(old)
    elif kind == "s" and not os.path.islink(old):
        # The same size and time, which a look at only those would miss.
        before = os.stat(old)
        with open(old, "r+b") as file:
            file.write(dice.randbytes(min(before.st_size, 3)))
        os.utime(old, ns=(before.st_atime_ns, before.st_mtime_ns))


if __name__ == "__main__":
    dice = random.Random(sys.argv[1])
    for _ in range(40):
        with suppress(OSError):
            change(dice)
        time.sleep(float(sys.argv[2]))
