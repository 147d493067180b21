// Replaces `intl/` in a build without the `intl` feature. Each method throws, because QuickJS's own would ignore the
// locale and give wrong results.

/** @type {(name: string, instead: string) => () => never} */
const refusal = (name, instead) => () => {
  throw new TypeError(`${name} is not available: this host was built without the "intl" feature. Use ${instead}.`);
};

module.exports = {
  Intl: new Proxy({}, { get: refusal("Intl", "toFixed, toISOString, < and >") }),
  localeCompare: refusal("localeCompare", "< and >"),
  toLocaleString: refusal("toLocaleString", "toFixed or toISOString"),
  toLocaleDateString: refusal("toLocaleDateString", "toISOString"),
  toLocaleTimeString: refusal("toLocaleTimeString", "toISOString"),
  toLocaleLowerCase: refusal("toLocaleLowerCase", "toLowerCase"),
  toLocaleUpperCase: refusal("toLocaleUpperCase", "toUpperCase"),
};
