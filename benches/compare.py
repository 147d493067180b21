#!/usr/bin/env python3
"""Runs the workloads on ptc and on its peers by turns, prints the table of docs/performance.md and draws its chart.

Usage: benches/compare.py [ROUNDS]
"""

import json
import math
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
OURS = ["ptc", "ptc-thread"]
PEERS = ["dsh-worker", "isolated-vm", "quickjs-emscripten", "monty"]
# Its runs share one process and one heap, so its memory is not that of an isolated run.
NOT_ISOLATED = "quickjs-emscripten"

Figures = dict[str, dict[str, float]]


def measure(rounds: int) -> Figures:
    """The median over the rounds, by workload and peer: microseconds, or KiB for memory."""
    samples: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    bench = ["cargo", "bench", "--quiet", "--bench", "workloads", "--"]
    commands = [[*bench, peer] for peer in OURS] + [["benches/peers/run.sh", peer] for peer in PEERS]
    subprocess.run(["benches/peers/setup.sh"], cwd=ROOT, check=True, stdout=sys.stderr)
    for command in commands * rounds:
        printed = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(printed, end="", file=sys.stderr)
        for line in map(json.loads, printed.splitlines()):
            figure = next(line[key] for key in ("median_us", "pss_kib_per_run", "kib_per_run") if key in line)
            samples[line["workload"]][line["peer"]].append(figure)
    return {workload: {peer: median(each) for peer, each in row.items()} for workload, row in samples.items()}


def best_peer(workload: str, row: dict[str, float]) -> str:
    return min((peer for peer in PEERS if (workload, peer) != ("memory", NOT_ISOLATED)), key=row.__getitem__)


def table(figures: Figures) -> str:
    lines = [f"| Workload | {' | '.join(OURS + PEERS)} | Best peer ÷ ptc |", "|---|" + "--:|" * 7]
    for workload, row in figures.items():
        unit, scale = ("KiB", 1) if workload == "memory" else ("ms", 1000)
        values = [row[peer] / scale for peer in OURS + PEERS]
        cells = [f"{value:,.0f}" if value >= 100 else f"{value:.3g}" for value in values]
        lines.append(
            f"| {workload} ({unit}) | {' | '.join(cells)} | {row[best_peer(workload, row)] / row['ptc']:.2f} |"
        )
    return "\n".join(lines)


def chart(figures: Figures) -> str:
    """One bar a workload, on a logarithmic scale around equality with the best peer."""
    level, per_doubling, height = 400, 55, 28 * len(figures) + 50
    shapes = [f'<text x="{level}" y="20" text-anchor="middle">← the best peer wins | ptc wins →</text>']
    for index, (workload, row) in enumerate(figures.items()):
        peer, y = best_peer(workload, row), 34 + 28 * index
        ratio = row[peer] / row["ptc"]
        end = level + round(math.log2(ratio) * per_doubling)
        left, colour = min(level, end), "#2a7f62" if ratio >= 1 else "#b5482a"
        shapes += [
            f'<text x="10" y="{y + 15}">{workload} <tspan fill="#666">vs {peer}</tspan></text>',
            f'<rect x="{left}" y="{y}" width="{abs(end - level)}" height="20" fill="{colour}"/>',
            f'<text x="{max(level, end) + 6}" y="{y + 15}">{ratio:.2f}×</text>',
        ]
    shapes.append(f'<path d="M{level} 28V{height - 14}" stroke="#222"/>')
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="740" height="{height}" font-family="sans-serif"'
    background = '<rect width="100%" height="100%" fill="#fff"/>'
    return "\n".join([f'{opening} font-size="13">', background, *shapes, "</svg>\n"])


if __name__ == "__main__":
    measured = measure(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
    (ROOT / "docs/performance.svg").write_text(chart(measured))
    print(table(measured))
