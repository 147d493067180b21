"""Walk a git history, and total the diffs of some of its commits."""

import subprocess
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

EXTRA_SERVERS = ("git",)
PATHS = ("src/billing.py", "src/cache.py", "docs/notes.md", "src/export.py", "src/login.py")
VERBS = ("Fix", "Extend", "Tidy", "Fix", "Prefix the names in")
RELEASE = 13
START = datetime(2025, 2, 3, 12, tzinfo=UTC)


class Commit(NamedTuple):
    message: str
    time: datetime
    # For each path, the numbers of lines added and removed.
    changes: dict[str, tuple[int, int]]


def commit(number):
    time = START + timedelta(days=2 * number)
    if number == 0:
        return Commit("Start the project", time, dict.fromkeys(PATHS, (30, 0)))
    if number == RELEASE:
        return Commit("Release 2.0", time, {"docs/notes.md": (1, 0)})
    paths = [PATHS[number * 3 % 7 % 5], *([PATHS[number // 3 % 5]] if number % 3 == 0 else [])]
    changes = {path: (1 + (number + index) % 4, number * (index + 1) % 3) for index, path in enumerate(paths)}
    return Commit(f"{VERBS[number % 5]} part {number}", time, changes)


COMMITS = [commit(number) for number in range(40)]


def git(files, *arguments, stdin=None):
    command = ["git", "-C", files / "project", *arguments]
    return subprocess.run(command, input=stdin, text=True, capture_output=True, check=True).stdout


def prepare(files):
    contents, script = defaultdict(list), ""
    for number, it in enumerate(COMMITS):
        script += f"commit refs/heads/main\ncommitter Team <team@example.com> {it.time.timestamp():.0f} +0000\n"
        script += f"data {len(it.message)}\n{it.message}\n"
        for path, (added, removed) in it.changes.items():
            # Every line is unique, so that each diff has only one reading.
            contents[path] = contents[path][removed:] + [f"value_{number}_{line} = {line}\n" for line in range(added)]
            text = "".join(contents[path])
            script += f"M 100644 inline {path}\ndata {len(text)}\n{text}\n"
    (files / "project").mkdir()
    git(files, "init", "--initial-branch=main")
    git(files, "fast-import", stdin=script)
    git(files, "reset", "--hard")


def summary():
    fixes = defaultdict(list)
    for it in COMMITS[RELEASE + 1 :]:
        for path, (added, removed) in it.changes.items():
            if it.message.startswith("Fix") and path.startswith("src/"):
                fixes[path].append((added, removed, it.time))
    for path in sorted(fixes, key=lambda path: (-len(fixes[path]), path)):
        added, removed, times = zip(*fixes[path], strict=True)
        yield f"- {path}: fixes {len(times)}, +{sum(added)} -{sum(removed)}, last {max(times):%Y-%m-%d}"


def checks(files, _memory):
    state = git(files, "status", "--porcelain"), int(git(files, "rev-list", "--count", "HEAD"))
    yield "the repository is unchanged", state == ("", len(COMMITS))
    written = [line.strip() for line in (files / "fixes.md").read_text().splitlines() if line.strip()]
    yield "the list of fixes is right", written == list(summary())
