const listing = await tools.mcp__filesystem__list_directory({ path: "FILES/shipments" });
const read = async (name) => (await tools.mcp__filesystem__read_text_file({ path: `FILES/shipments/${name}` })).content;
const shipments = (await Promise.all(listing.content.match(/\d+\.json/g).map(read))).map((text) => JSON.parse(text));

const byDepot = Object.groupBy(shipments, (it) => it.depot);
const lines = [];
const entities = [];
for (const name of Object.keys(byDepot).sort((a, b) => a.localeCompare(b, "en"))) {
  const own = byDepot[name];
  const amount = own
    .reduce((sum, it) => sum + it.fee, 0)
    .toLocaleString("en-US", { style: "currency", currency: "USD" });
  const latest = new Date(Math.max(...own.map((it) => Date.parse(it.sent))));
  const time = latest.toLocaleString("sv-SE", { timeZone: "Europe/Lisbon" }).slice(0, 16);
  const routes = Object.entries(Object.groupBy(own, (it) => new URL(it.tracking).searchParams.get("via")));
  const [[via]] = routes.sort((a, b) => b[1].length - a[1].length);
  lines.push(`- ${name}: ${own.length} shipments, ${amount}, last sent ${time}, mostly by ${via}\n`);
  entities.push({ name, entityType: "depot", observations: [`Fees: ${amount}`] });
}
await tools.mcp__filesystem__write_file({ path: "FILES/summary.md", content: lines.join("") });
await tools.mcp__memory__create_entities({ entities });
