// For the whole repository. It lives here, beside the packages that it imports.
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["**/target/", "**/.venv/", ".fuzz/", "packages/node/"] },
  js.configs.recommended,
  { files: ["**/*.mjs", "tests/**/*.js"], languageOptions: { globals: globals.node } },
  { files: ["js/prelude/*.js"], languageOptions: { sourceType: "script" } },
  {
    files: ["js/globals/**/*.js"],
    languageOptions: {
      sourceType: "commonjs",
      globals: { DOMException: "readonly", atob: "readonly", btoa: "readonly", setTimeout: "readonly" },
    },
  },
];
