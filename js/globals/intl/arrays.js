/**
 * QuickJS's own does not pass the locale on.
 * @this {ArrayLike<any>}
 * @param {unknown} [locales]
 * @param {unknown} [options]
 */
function toLocaleString(locales, options) {
  return Array.from(this, (item) => item?.toLocaleString(locales, options)).join(",");
}

module.exports = { toLocaleString };
