// Which product comes back most often? Joins a catalog, three months of orders and a support log,
// so that a model reads seven lines rather than five files.
//
//   ptc run --root examples/data examples/programs/refunds.ts

interface Product {
  sku: string;
  name: string;
  cents: number;
}

const [catalog, months, refunds] = await Promise.all([
  tools.read_file({ path: "products.json" }),
  tools.list_files({ glob: "orders/*.csv" }),
  tools.search_files({ path: "support.log", pattern: "^order \\d+ refunded" }),
]);
const refunded = new Set(refunds.matches.map(({ text }) => text.split(" ")[1]));

const sheets = await Promise.all(months.map(({ path }) => tools.read_file({ path })));
const orders = sheets
  .flatMap((sheet) => sheet.trim().split("\n").slice(1))
  .map((line) => line.split(","))
  .map(([id, , sku, quantity]) => ({ id, sku, quantity: Number(quantity) }));

const report = (JSON.parse(catalog) as Product[]).map(({ sku, name, cents }) => {
  const sold = orders.filter((order) => order.sku === sku);
  const kept = sold.filter((order) => !refunded.has(order.id));
  const dollars = kept.reduce((sum, order) => sum + order.quantity * cents, 0) / 100;
  return { name, sold: sold.length, returned: sold.length - kept.length, dollars };
});

console.log(`${orders.length} orders in ${months.length} months, ${refunded.size} refunded`);
for (const { name, sold, returned, dollars } of report.sort((a, b) => b.returned / b.sold - a.returned / a.sold)) {
  const rate = `${Math.round((100 * returned) / sold)}%`;
  console.log(`${name.padEnd(8)} ${rate.padStart(4)} refunded (${returned} of ${sold}), net $${dollars.toFixed(2)}`);
}
