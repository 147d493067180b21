"""What the benchmarks with a Python host share: the records, and the way of timing."""

import time
from collections.abc import Awaitable, Callable

REGIONS, TAGS = ["north", "south", "east", "west", "central"], ["new", "vip", "trial", "churn"]
ROWS = [
    {
        "id": i,
        "name": f"customer-{i}",
        "region": REGIONS[i % 5],
        "amount": i * 7919 % 10_000,
        "tags": [TAGS[i % 4], f"tier-{i % 7}"],
        "active": i % 3 != 0,
    }
    for i in range(50_000)
]


async def timing(run: Callable[[], Awaitable[object]], expected: object) -> dict[str, int]:
    await _sample(run, expected, 1, 1)
    micros = await _sample(run, expected, 2.5, 3)
    return {"median_us": micros[len(micros) // 2], "p95_us": micros[int(len(micros) * 0.95)], "runs": len(micros)}


async def _sample(run: Callable[[], Awaitable[object]], expected: object, seconds: float, min_runs: int) -> list[int]:
    micros, end = [], time.perf_counter() + seconds
    while len(micros) < min_runs or time.perf_counter() < end:
        start = time.perf_counter()
        value = await run()
        micros.append(round((time.perf_counter() - start) * 1e6))
        assert value == expected, value
    return sorted(micros)
