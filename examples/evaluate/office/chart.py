"""Copy part of a table, chart it, and set up the page."""

import harvest
import openpyxl
from openpyxl.chart import LineChart

A4 = 9

prepare = harvest.prepare


def checks(files, _memory):
    yield "Harvest.xlsx is unchanged", harvest.is_unchanged(files)
    sheet = openpyxl.load_workbook(files / "Outlook.xlsx")["Orchard"]
    table = [(year, *(harvest.tonnes(year, crop) for crop in harvest.WANTED)) for year in range(2013, 2025)]
    yield "the values are right", list(sheet.values) == [("Year", *harvest.WANTED), *table]
    yield "the header is bold", all(cell.font.b for cell in sheet["A1:D1"][0])
    yield "the yields show one decimal", harvest.has_format(sheet, "B2:D13", "0.0")
    yield "the first row and column are frozen", sheet.freeze_panes == "B2"

    page, fitting = sheet.page_setup, sheet.sheet_properties.pageSetUpPr
    yield "the page is A4 in landscape", (page.paperSize, page.orientation) == (A4, "landscape")
    yield "the print is one page wide", fitting and fitting.fitToPage and page.fitToWidth in (None, 1)
    yield "row 1 is on every page", sheet.print_title_rows == "$1:$1"

    # openpyxl has no public way to the charts of a sheet that it has read.
    charts = sheet._charts
    yield "there is one line chart", [type(chart) for chart in charts] == [LineChart]
    if charts:
        yield from chart_checks(charts[0])


def chart_checks(chart):
    corner = chart.anchor._from
    yield "the chart is at F2", (corner.col, corner.row) == (5, 1)
    plotted = sorted((cells(series.val), cells(series.cat)) for series in chart.series)
    yield "the series are the crops by year", plotted == [(f"{column}2:{column}13", "A2:A13") for column in "BCD"]
    titles = [text(part.title) for part in (chart, chart.x_axis, chart.y_axis)]
    yield "the titles are right", titles == ["Yield by crop", "Year", "Tonnes"]
    yield "the legend is at the bottom", chart.legend and chart.legend.position == "b"


def cells(source):
    reference = source and (source.numRef or getattr(source, "strRef", None))
    return reference.f.rpartition("!")[2].replace("$", "") if reference else ""


def text(title):
    return title and "".join(run.t for paragraph in title.tx.rich.p for run in paragraph.r)
