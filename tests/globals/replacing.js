globalThis.Buffer = "mine";
console.log(Buffer, new TextDecoder().decode(Uint8Array.of(104, 105)));

console.log(typeof URL, URL === globalThis.URL, global === globalThis);
const { writable, configurable } = Object.getOwnPropertyDescriptor(globalThis, "URL");
console.log(writable, configurable, delete globalThis.structuredClone, typeof structuredClone);

const date = new Date(0);
date.toLocaleDateString = () => "mine";
console.log(date.toLocaleDateString(), Date.prototype.toLocaleDateString === date.toLocaleDateString);
