"""The commands of the suite: list, prepare TASK FOLDER and grade TASK FOLDER.

A task is a module with prepare(files), and checks(files, memory), which yields pairs of a claim and whether it holds.
Its prompt is the text file of the same name. Every task has three servers, and may name more in EXTRA_SERVERS.
"""

import json
import sys
from pathlib import Path

import chart
import growth
import history
import loyalty
import move
import shipments

HERE = Path(__file__).resolve().parent
TASKS = {task.__name__: task for task in (chart, growth, shipments, history, loyalty, move)}


def configuration(task, files, memory):
    programs, packages = HERE / ".venv/bin", HERE / "node_modules/@modelcontextprotocol"
    servers = {
        "excel": {"command": f"{programs}/excel-mcp-server", "args": ["stdio", "--allow-dir", str(files)]},
        "filesystem": {"command": "node", "args": [f"{packages}/server-filesystem/dist/index.js", str(files)]},
        "memory": {
            "command": "node",
            "args": [f"{packages}/server-memory/dist/index.js"],
            "env": {"MEMORY_FILE_PATH": str(memory)},
        },
    }
    extras = {
        "database": {
            "command": f"{programs}/python",
            "args": [f"{HERE}/database_server.py", f"{files.parent}/shop.db"],
        },
        "git": {"command": f"{programs}/mcp-server-git", "args": ["--repository", f"{files}/project"]},
    }
    return {"mcpServers": servers | {name: extras[name] for name in getattr(task, "EXTRA_SERVERS", ())}}


def places(folder):
    """The folder that the model may use, and the memory server's file outside it."""
    folder = Path(folder).resolve()
    return folder / "files", folder / "memory.jsonl"


def prepare(task, folder):
    files, memory = places(folder)
    files.mkdir()
    TASKS[task].prepare(files)
    Path(folder, "ptc.json").write_text(json.dumps(configuration(TASKS[task], files, memory)))
    print((HERE / f"{task}.txt").read_text())
    print(f"The files are in {files}.")


def grade(task, folder):
    try:
        for claim, holds in TASKS[task].checks(*places(folder)):
            if not holds:
                print(claim)
    except Exception as error:  # noqa: BLE001 - whatever a model left behind is a failed attempt, not a failed run
        print(f"the result can be read ({type(error).__name__})")


match sys.argv[1:]:
    case ["list"]:
        print(*TASKS, sep="\n")
    case ["prepare", task, folder] if task in TASKS:
        prepare(task, folder)
    case ["grade", task, folder] if task in TASKS:
        grade(task, folder)
    case _:
        sys.exit(f"usage: suite list | prepare TASK FOLDER | grade TASK FOLDER\ntasks: {', '.join(TASKS)}")
