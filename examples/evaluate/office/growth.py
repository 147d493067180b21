"""Compute rates, and add a table, a dropdown and a colour scale."""

import math

import harvest
import openpyxl

YEARS = range(2015, 2025)

prepare = harvest.prepare


def checks(files, _memory):
    yield "Harvest.xlsx is unchanged", harvest.is_unchanged(files)
    sheet = openpyxl.load_workbook(files / "Growth.xlsx")["Rates"]
    header, *rows = sheet.values
    yield "the header is right", header == ("Year", *harvest.WANTED, "State")
    yield "the years and states are right", [(row[0], row[-1]) for row in rows] == [(year, "Draft") for year in YEARS]
    rates = [
        (year, crop, sheet.cell(r, c).value)
        for r, year in enumerate(YEARS, 2)
        for c, crop in enumerate(harvest.WANTED, 2)
    ]
    yield "the rates are right", all(is_growth(*rate) for rate in rates)
    yield "the rates show as percentages", harvest.has_format(sheet, "B2:D11", "0.0%")
    yield "the header row is frozen", sheet.freeze_panes == "A2"

    lists = [(str(it.sqref), it.type, it.formula1) for it in sheet.data_validations.dataValidation]
    yield "the states have the dropdown", lists == [("E2:E11", "list", '"Draft,Final"')]

    scales = [(str(area.sqref), stops(rule)) for area in sheet.conditional_formatting for rule in area.rules]
    wanted = [("min", "F8696B"), (("percentile", 50), "FFFFFF"), ("max", "63BE7B")]
    yield "the rates have the colour scale", scales == [("B2:D11", wanted)]

    table = sheet.tables.get("CropGrowth")
    style = table and table.tableStyleInfo
    found = style and (table.ref, style.name, style.showRowStripes)
    yield "the table is right", found == ("A1:E11", "TableStyleLight9", True)


def is_growth(year, crop, rate):
    growth = harvest.tonnes(year, crop) / harvest.tonnes(year - 1, crop) - 1
    return isinstance(rate, int | float) and math.isclose(rate, growth, abs_tol=1e-6)


def stops(rule):
    scale = rule.colorScale
    return scale and [
        (point.type if point.type in ("min", "max") else (point.type, float(point.val)), colour.rgb[-6:].upper())
        for point, colour in zip(scale.cfvo, scale.color, strict=True)
    ]
