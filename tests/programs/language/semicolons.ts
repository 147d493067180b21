// A type at the end of a line ends its statement, whatever starts the next.
const seen: string[] = []
const label = "a" as string
(() => seen.push("call"))()
let unset: number
[1, 2].forEach((n) => seen.push(`item ${n}`))
const third = "c"
type Between = string
`template`.split("").length
if (!label) type: seen.push("never")

class Fields {
  get: string = "field"
  static: number = 1
  first: unknown
  *values() { yield typeof this.first }
}
console.log(label, third, seen, unset!, [...new Fields().values()], new Fields().get)
