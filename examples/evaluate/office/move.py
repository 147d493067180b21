"""Only write, to three servers. There is no data to look at first."""

import json

import openpyxl

TEAMS = {"Design": (12, 3), "Finance": (8, 4), "Legal": (5, 4), "Sales": (21, 5), "Support": (17, 6)}
LINES = {team: f"{team} moves {desks} desks on {day} May." for team, (desks, day) in TEAMS.items()}


def prepare(_files):
    pass


def checks(files, memory):
    notices = {file.name: file.read_text().strip() for file in (files / "notices").iterdir()}
    yield "the notices are right", notices == {f"{team.lower()}.md": line for team, line in LINES.items()}

    *rows, total = openpyxl.load_workbook(files / "Move.xlsx")["Desks"].values
    yield "the desks are right", rows == [("Team", "Desks"), *((team, desks) for team, (desks, _) in TEAMS.items())]
    yield "the total is a sum", (total[0], str(total[1]).upper().replace("$", "")) == ("Total", "=SUM(B2:B6)")

    graph = [json.loads(line) for line in memory.read_text().splitlines()] if memory.exists() else []
    stored = {it["name"]: it["observations"] for it in graph if it.get("entityType") == "team"}
    yield "the teams are in the memory graph", stored == {team: [line] for team, line in LINES.items()}
