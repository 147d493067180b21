const source = await tools.mcp__excel__read_range({ path: "FILES/Harvest.xlsx", sheet: "Yields", range: "A4:E19" });
const rows = source.values.map(([year, apples, , pears, plums]) => [year, apples, pears, plums]);
const recent = rows.filter(([year]) => year >= 2013).sort((a, b) => a[0] - b[0]);

const at = { path: "FILES/Outlook.xlsx", sheet: "Orchard" };
await tools.mcp__excel__create_workbook({ path: at.path, sheets: [at.sheet] });
await tools.mcp__excel__write_range({ ...at, at: "A1", rows: [["Year", "Apples", "Pears", "Plums"], ...recent] });
await tools.mcp__excel__format_range({ ...at, range: "A1:D1", style: { bold: true } });
await tools.mcp__excel__format_range({ ...at, range: "B2:D13", style: { number_format: "0.0" } });
await tools.mcp__excel__create_chart({
  ...at,
  at: "F2",
  chart_type: "line",
  categories: "Orchard!A2:A13",
  series: [..."BCD"].map((column) => ({ name: `Orchard!${column}1`, values: `Orchard!${column}2:${column}13` })),
  options: { title: "Yield by crop", x_axis: { title: "Year" }, y_axis: { title: "Tonnes" }, legend: "bottom" },
});
const page = { paper_size: "a4", orientation: "landscape", fit_to_pages: { wide: 1, tall: 0 }, title_rows: "1:1" };
await tools.mcp__excel__set_sheet_layout({ ...at, layout: { freeze_panes: "B2", print_setup: page } });
