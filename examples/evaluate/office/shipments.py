"""Aggregate many small files, with collation, currency and a time zone, and write to two servers."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

# In dictionary order, which is not that of their code points.
DEPOTS = ("aveiro", "Braga", "Évora", "Faro")
ROUTES = ("air", "rail", "sea")
START = datetime(2025, 4, 2, 23, 20, tzinfo=UTC)
# Every shipment is sent in summer, when Lisbon is an hour ahead of UTC.
LISBON = timedelta(hours=1)


def shipment(number):
    depot = number * 3 % 4 if number < 28 else number % 3
    return {
        "depot": DEPOTS[depot],
        "cents": 15_000 + number * number * 7_919 % 640_000,
        "sent": START + timedelta(days=number * 37 % 150, minutes=number),
        "via": ROUTES[(depot + (number % 5 == 0)) % 3],
    }


SHIPMENTS = [shipment(number) for number in range(33)]


def prepare(files):
    (files / "shipments").mkdir()
    for number, it in enumerate(SHIPMENTS):
        record = {
            "depot": it["depot"],
            "fee": it["cents"] / 100,
            "sent": f"{it['sent']:%Y-%m-%dT%H:%M:%SZ}",
            "tracking": f"https://parcels.example/{number}?lang=en&via={it['via']}#status",
        }
        (files / f"shipments/{1000 + number}.json").write_text(json.dumps(record, ensure_ascii=False))


def summary(depot):
    """The depot's amount and its line."""
    own = [it for it in SHIPMENTS if it["depot"] == depot]
    amount = f"${sum(it['cents'] for it in own) / 100:,.2f}"
    last = max(it["sent"] for it in own) + LISBON
    [(via, _)] = Counter(it["via"] for it in own).most_common(1)
    return amount, f"- {depot}: {len(own)} shipments, {amount}, last sent {last:%Y-%m-%d %H:%M}, mostly by {via}"


def checks(files, memory):
    wanted = {depot: summary(depot) for depot in DEPOTS}
    written = [line.strip() for line in (files / "summary.md").read_text().splitlines() if line.strip()]
    yield "the summary is right", written == [line for _, line in wanted.values()]

    graph = [json.loads(line) for line in memory.read_text().splitlines()] if memory.exists() else []
    stored = {it["name"]: " ".join(it["observations"]) for it in graph if it.get("entityType") == "depot"}
    has_amounts = all(amount in stored.get(depot, "") for depot, (amount, _) in wanted.items())
    yield "the depots are in the memory graph", has_amounts and len(stored) == len(DEPOTS)
