// Finds the `ptc` executable.

import { createRequire } from "node:module";
import { PtcError } from "./errors.js";

/** The path in `PTC_BINARY`, or else that of the executable in this platform's package. */
export function binaryPath(): string {
  if (process.env.PTC_BINARY) return process.env.PTC_BINARY;
  const name = `ptc-host-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${name}/ptc`);
  } catch (cause) {
    throw new PtcError(
      `the package ${name}, which holds the ptc executable, is not installed. ptc-host needs Linux on x64 or arm64, ` +
        "or macOS on arm64, and its optional dependencies; or set PTC_BINARY to the path of an executable",
      { cause },
    );
  }
}
