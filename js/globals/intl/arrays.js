/**
 * Replaces QuickJS's method, which does not pass the locale on to the items.
 * @this {ArrayLike<any>}
 * @param {unknown} [locales]
 * @param {unknown} [options]
 */
function toLocaleString(locales, options) {
  const texts = Array.from({ length: this.length }, (_, index) => {
    const item = this[index];
    return item === undefined || item === null ? "" : `${item.toLocaleString(locales, options)}`;
  });
  return texts.join(",");
}

module.exports = { toLocaleString };
