const reply = { rows: [1, 2] };
console.log("got", reply);
const doubled = reply
  .map((row: number) => {
    return row * 2;
  });
