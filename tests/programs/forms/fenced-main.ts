```typescript
type Order = { id: number; total: number };

async function main(): Promise<string> {
  const { orders } = await tools.echo({ orders: [{ id: 1, total: 5 }, { id: 2, total: 7 }] });
  console.log(`${orders.length} orders`);
  return `total ${sum(orders)}`;
}

function sum(orders: Order[]) {
  return orders.reduce((main, order) => main + order.total, 0);
}
```
