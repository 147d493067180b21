const source = await tools.mcp__excel__read_range({ path: "FILES/Harvest.xlsx", sheet: "Yields", range: "A4:E19" });
const yields = new Map(source.values.map(([year, apples, , pears, plums]) => [year, [apples, pears, plums]]));
const rows = [["Year", "Apples", "Pears", "Plums", "State"]];
for (let year = 2015; year <= 2024; year++) {
  rows.push([year, ...yields.get(year).map((now, crop) => now / yields.get(year - 1)[crop] - 1), "Draft"]);
}

const at = { path: "FILES/Growth.xlsx", sheet: "Rates" };
await tools.mcp__excel__create_workbook({ path: at.path, sheets: [at.sheet] });
await tools.mcp__excel__write_range({ ...at, at: "A1", rows });
await tools.mcp__excel__format_range({ ...at, range: "B2:D11", style: { number_format: "0.0%" } });
const dropdown = { type: "list", options: ["Draft", "Final"] };
await tools.mcp__excel__add_data_validation({ ...at, range: "E2:E11", rule: dropdown });
const scale = { type: "color_scale", colors: ["F8696B", "FFFFFF", "63BE7B"] };
await tools.mcp__excel__add_conditional_format({ ...at, range: "B2:D11", rule: scale });
const look = { style: "TableStyleLight9", striped_rows: true };
await tools.mcp__excel__set_table({ ...at, name: "CropGrowth", range: "A1:E11", options: look });
await tools.mcp__excel__set_sheet_layout({ ...at, layout: { freeze_panes: "A2" } });
