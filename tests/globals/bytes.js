const show = (...values) => console.log(JSON.stringify(values));

const buffer = Buffer.from("héllo €😀\ud800");
show(...["utf8", "base64", "base64url", "hex", "latin1", "ascii"].map((encoding) => buffer.toString(encoding)));
show(buffer.length, Buffer.byteLength("é\udc00"), buffer instanceof Uint8Array, Buffer.isBuffer(buffer.subarray(1)));
show(
  ...["aGk=", "aGk", "a G\nk=", "-_-_", "+/-_", "aGk=aGk=", "a", "data:;aGk="].map((text) =>
    Buffer.from(text, "base64"),
  ),
);
show(
  Buffer.from("0aFfzz11", "hex"),
  Buffer.from("abc", "hex"),
  Buffer.from("é€", "latin1"),
  Buffer.from("a😀", "utf16le"),
);
show(Buffer.from([0xff, 97, 0xe2, 0x82]).toString(), Buffer.from("a😀", "ucs2").toString("UTF-16LE"), `${buffer}`);
show(
  Buffer.concat([Buffer.from("a"), new Uint8Array([98])]).toString(),
  Buffer.alloc(5, "ab").toString(),
  Buffer.alloc(2),
);
show(buffer.indexOf("llo"), buffer.lastIndexOf("l"), buffer.includes("x"), buffer.toString("utf8", 1, 3));
show(
  Buffer.compare(Buffer.from("a"), Buffer.from("ab")),
  buffer.equals(Buffer.from(buffer)),
  Buffer.from(buffer.toJSON()).length,
);

const numbers = Buffer.alloc(8);
show(numbers.writeUInt16BE(258), numbers.writeInt32LE(-2, 2), numbers.readUint16LE(), numbers.toString("hex"));
numbers.slice(6).fill(7);
show(numbers.write("€€€"), numbers, `${numbers.readBigUInt64BE()}`);

show([...new TextEncoder().encode("é\ud800")], new TextEncoder().encodeInto("a€😀", new Uint8Array(6)));
show(
  new TextDecoder().decode(Buffer.from("\ufeffa")),
  new TextDecoder("UTF8", { ignoreBOM: true }).decode(Buffer.from("\ufeffa")).length,
);
show(
  new TextDecoder("latin1").decode(Uint8Array.of(0xe9)),
  new TextDecoder("utf-16le").decode(Uint8Array.of(0xff, 0xfe, 97, 0, 1)),
);
const stream = new TextDecoder();
show(...[...Buffer.from("a😀é")].map((byte) => stream.decode(Uint8Array.of(byte), { stream: true })), stream.decode());
show(btoa("é"), atob("aGk"));

for (const fault of [
  () => Buffer.from(5),
  () => Buffer.from({}),
  () => Buffer.from("a", "utf9"),
  () => numbers.readUInt32LE(5),
  () => numbers.writeUInt8(256),
  () => new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff)),
  () => new TextDecoder().decode("text"),
  () => btoa("€"),
]) {
  try {
    show(fault());
  } catch (error) {
    show(error.name);
  }
}
