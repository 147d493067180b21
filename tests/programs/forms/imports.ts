console.log(await early.echo({ hoisted: true }));
import early, { echo as renamed, ToolCallError, type Result } from "tools";
import * as all from "tools";
import type { Stats } from "node:fs";
import { OnlyAType } from "./types";

export const typed: OnlyAType | Stats | Result = await renamed({ n: 1 });
export function check(error: unknown) {
  return error instanceof ToolCallError && error instanceof all.ToolCallError;
}
console.log(typed, await all.echo({ n: 2 }), await all.tools.echo({ n: 3 }));
console.log(await all.fail({}).catch(check));
const { tools: late } = await import("tools");
console.log(await late.echo({ n: 4 }), await require("tools").echo({ n: 5 }));
console.log(await import("node:fs").catch((error) => error.message));
export { late };
