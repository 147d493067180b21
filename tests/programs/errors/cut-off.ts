const rows = await tools.echo({ rows: [1, 2] });
for (const row of rows.rows) {
  console.log(row,
