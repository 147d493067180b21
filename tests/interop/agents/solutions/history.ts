const repo_path = "FILES/project";
const log = await tools.mcp__git__git_log({ repo_path, max_count: 100 });
const commits = [...log.matchAll(/Commit: (\w+)\n.*\nDate: (\S+).*\nMessage: (.*)/g)];
const release = commits.findIndex(([, , , message]) => message === "Release 2.0");

const files = {};
for (const [, revision, last] of commits.slice(0, release).filter(([, , , message]) => message.startsWith("Fix"))) {
  const shown = await tools.mcp__git__git_show({ repo_path, revision });
  for (const [, path, diff] of shown.matchAll(/^\+\+\+ b\/(src\/.*)\n((?:[-+ @].*\n)*)/gm)) {
    const file = (files[path] ??= { path, fixes: 0, added: 0, removed: 0, last });
    file.fixes++;
    file.added += diff.match(/^\+/gm)?.length ?? 0;
    file.removed += diff.match(/^-/gm)?.length ?? 0;
  }
}
const lines = Object.values(files)
  .sort((a, b) => b.fixes - a.fixes || a.path.localeCompare(b.path))
  .map((it) => `- ${it.path}: fixes ${it.fixes}, +${it.added} -${it.removed}, last ${it.last}\n`);
await tools.mcp__filesystem__write_file({ path: "FILES/fixes.md", content: lines.join("") });
