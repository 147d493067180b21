const teams = [
  ["Design", 12, 3],
  ["Finance", 8, 4],
  ["Legal", 5, 4],
  ["Sales", 21, 5],
  ["Support", 17, 6],
];
await tools.mcp__filesystem__create_directory({ path: "FILES/notices" });
for (const [name, desks, day] of teams) {
  const line = `${name} moves ${desks} desks on ${day} May.`;
  await tools.mcp__filesystem__write_file({ path: `FILES/notices/${name.toLowerCase()}.md`, content: line });
  await tools.mcp__memory__create_entities({ entities: [{ name, entityType: "team", observations: [line] }] });
}
const rows = [["Team", "Desks"], ...teams.map((team) => team.slice(0, 2)), ["Total", "=SUM(B2:B6)"]];
await tools.mcp__excel__create_workbook({ path: "FILES/Move.xlsx", sheets: ["Desks"] });
await tools.mcp__excel__write_range({ path: "FILES/Move.xlsx", sheet: "Desks", at: "A1", rows });
