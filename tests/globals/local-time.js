// These hold in any zone. The days are those on which the clocks change in America, Europe and Australia.
const misplaced = [];
for (const [month, day] of [
  [2, 10],
  [2, 31],
  [3, 7],
  [9, 6],
  [9, 27],
  [10, 3],
]) {
  for (const hour of [0, 4, 5, 6, 12, 18, 23]) {
    const stepped = new Date(2024, month, day - 2, hour);
    stepped.setDate(stepped.getDate() + 1);
    stepped.setDate(stepped.getDate() + 1);
    const set = new Date(2024, month, day, 12);
    set.setHours(hour, 0, 0, 0);
    for (const date of [
      new Date(2024, month, day, hour),
      new Date(`2024/${month + 1}/${day} ${hour}:00`),
      stepped,
      set,
    ]) {
      if (date.getDate() !== day || date.getHours() !== hour) misplaced.push(`${date}`);
    }
  }
}
console.log(JSON.stringify(misplaced));

class Deadline extends Date {}
const invalid = new Date(2024, NaN);
console.log(new Deadline(99, 0) instanceof Deadline, new Date(99, 0).getFullYear(), `${invalid.setHours(1)}`);
invalid.setFullYear(2024);
console.log(invalid.toDateString(), invalid.getHours());
