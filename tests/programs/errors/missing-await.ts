enum Page {
  First = 1,
}
async function list(page: Page) {
  return { page, rows: [] };
}
const reply = list(Page.First);
for (const row of reply.rows) console.log(row);
