#!/usr/bin/env node
// Two quick tasks for the evaluation: each is solved by noting its name, once.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { writeConfig } from "./examples.mjs";

const [command, task, folder] = process.argv.slice(2);
if (command === "list") {
  console.log("one\ntwo");
} else if (command === "prepare") {
  writeConfig(folder);
  console.log(task);
} else {
  const log = join(folder, "log");
  if (!existsSync(log) || readFileSync(log, "utf8") !== `${task}\n`) console.log("the name is noted");
}
