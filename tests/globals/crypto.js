const ids = Array.from({ length: 100 }, () => crypto.randomUUID());
const version4 = /^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/;
console.log(
  new Set(ids).size,
  ids.every((id) => version4.test(id)),
);

const words = new Uint32Array(10);
crypto.getRandomValues(words.subarray(1, 9));
console.log(
  words[0],
  words[9],
  words.some((word) => word > 0xffff),
);
for (const array of [new Float64Array(1), new Uint8Array(65537)]) {
  try {
    crypto.getRandomValues(array);
  } catch (error) {
    console.log(error.name);
  }
}
console.log(Buffer.from(await crypto.subtle.digest("SHA-256", new TextEncoder().encode("abc"))).toString("hex"));
