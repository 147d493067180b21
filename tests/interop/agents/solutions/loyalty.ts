await tools.mcp__database__write_query({
  sql: `CREATE TABLE loyalty AS
    SELECT id AS customer_id, net AS net_cents, iif(net >= 200000, 'gold', iif(net >= 100000, 'silver', 'none')) AS tier
    FROM (SELECT c.id, coalesce((
      SELECT sum(total_cents - (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE order_id = o.id))
      FROM orders o WHERE customer_id = c.id AND placed_on LIKE '2025%' AND status != 'cancelled'
    ), 0) AS net FROM customers c)`,
});
const sql = "SELECT * FROM loyalty JOIN customers ON id = customer_id WHERE tier = 'gold' ORDER BY net_cents DESC";
const gold = JSON.parse(await tools.mcp__database__read_query({ sql }));
const rows = gold.map(({ name, net_cents }) => `"${name}",${(net_cents / 100).toFixed(2)}\n`);
await tools.mcp__filesystem__write_file({ path: "FILES/gold.csv", content: `name,net\n${rows.join("")}` });
