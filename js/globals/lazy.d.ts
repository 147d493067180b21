// What `js/prelude/globals.js` gives as `require("./lazy")`.

/** Defines each of `names` on `owner` as the export of that name from `file`, which is compiled on first use. */
export function lazily(owner: object, file: string, names: string[]): void;
