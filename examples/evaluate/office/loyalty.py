"""Explore a database, fill a new table from a join, and export part of it."""

import csv
import sqlite3
from contextlib import closing

EXTRA_SERVERS = ("database",)
SCHEMA = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER, placed_on TEXT, status TEXT, total_cents INTEGER);
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id INTEGER, amount_cents INTEGER);
"""
STATUSES = ("paid", "shipped", "shipped", "cancelled", "paid", "shipped", "paid")


def order(n):
    placed_on = f"{2024 if n % 5 == 0 else 2025}-{1 + n % 12:02}-{1 + n % 28:02}"
    return n, 1 + n * n % 101 % 37, placed_on, STATUSES[n % 7], 4_000 + n * 7_919 % 36_000


TABLES = {
    # Some names need quotes in a CSV file, and some customers have no orders.
    "customers": [(n, f"Store {n}, Ltd" if n % 3 == 0 else f"Store {n}") for n in range(1, 41)],
    "orders": [order(n) for n in range(1, 301)],
    # Some orders have two refunds, which a careless join counts twice.
    "refunds": [(n, 1 + n * 13 % 45 * 6, 500 + n * 37 % 1_200) for n in range(1, 61)],
}


def connect(files):
    return closing(sqlite3.connect(files.parent / "shop.db"))


def prepare(files):
    with connect(files) as database, database:
        database.executescript(SCHEMA)
        for table, rows in TABLES.items():
            database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows)


def net(customer):
    counted = {
        order_id: cents
        for order_id, buyer, placed_on, status, cents in TABLES["orders"]
        if buyer == customer and placed_on.startswith("2025") and status != "cancelled"
    }
    return sum(counted.values()) - sum(cents for _, order_id, cents in TABLES["refunds"] if order_id in counted)


def tier(cents):
    return "gold" if cents >= 200_000 else "silver" if cents >= 100_000 else "none"


def checks(files, _memory):
    nets = {customer: net(customer) for customer, _ in TABLES["customers"]}
    with (files / "gold.csv").open(newline="", encoding="utf-8-sig") as file:
        written = [row for row in csv.reader(file) if row]
    gold = sorted(((nets[n], name) for n, name in TABLES["customers"] if tier(nets[n]) == "gold"), reverse=True)
    yield "the export is right", written == [["name", "net"], *([name, f"{cents / 100:.2f}"] for cents, name in gold)]

    with connect(files) as database:
        found = {table: database.execute(f"SELECT * FROM {table} ORDER BY id").fetchall() for table in TABLES}
        yield "the other tables are unchanged", found == TABLES
        rows = database.execute("SELECT customer_id, net_cents, tier FROM loyalty ORDER BY customer_id").fetchall()
        yield "the loyalty table is right", rows == [(n, cents, tier(cents)) for n, cents in nets.items()]
