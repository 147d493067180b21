"""The workbook that the spreadsheet tasks start from: a heading to skip, years out of order, a column to leave out."""

import openpyxl

CROPS = ("Apples", "Cherries", "Pears", "Plums")
WANTED = ("Apples", "Pears", "Plums")
YEARS = [2009 + step * 7 % 16 for step in range(16)]


def tonnes(year, crop):
    index = CROPS.index(crop)
    return (4000 - 700 * index + (year - 2009) * (61 + 9 * index) + year * year * (index + 5) % 233) / 10


def rows():
    heading = [("Orchard yields in tonnes", None, None, None, None), (None,) * 5, ("Year", *CROPS)]
    return heading + [(year, *(tonnes(year, crop) for crop in CROPS)) for year in YEARS]


def prepare(files):
    book = openpyxl.Workbook()
    book.active.title = "Yields"
    for row in rows():
        book.active.append(row)
    book.save(files / "Harvest.xlsx")


def is_unchanged(files):
    book = openpyxl.load_workbook(files / "Harvest.xlsx")
    return book.sheetnames == ["Yields"] and list(book.active.values) == rows()


def has_format(sheet, area, number_format):
    return all(cell.number_format == number_format for row in sheet[area] for cell in row)
