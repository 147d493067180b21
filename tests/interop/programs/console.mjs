// Makes Node's console.log print plain data as a program's does: strings raw, objects as compact JSON.

const show = (value) => (typeof value === "object" ? JSON.stringify(value) : String(value));
console.log = (...values) => void process.stdout.write(`${values.map(show).join(" ")}\n`);
