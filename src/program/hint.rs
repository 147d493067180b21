//! One-line hints that tell a model what to write instead of a common mistake.

use swc_ecma_parser::error::SyntaxError;

use crate::text::clip;

pub(super) const CUT_OFF: &str =
    "The program seems cut off, or a bracket or quote is not closed. Send all of it again.";
pub(super) const ONLY_CODE: &str = "Send one program, with no Markdown or prose around it.";
pub(super) const SPLIT_UP: &str = "Use variables, arrays and loops instead of one huge expression.";
pub(super) const DECORATOR: &str = "Decorators are the standard kind, not experimentalDecorators.";
pub(super) const AWAIT: &str = "Is an `await` missing? A tool call or async function gives a promise.";

pub(super) const CONSTANT: &str = "Declare it with let to assign to it.";
pub(super) const FRESH_RUN: &str = "No variable outlives a run. Keep values with store(key, value) and load(key).";
pub(super) const NO_COMMONJS: &str = "There is no CommonJS. Write the steps at the top level, and return the result.";
pub(super) const USE_EXPORT: &str = "There is no CommonJS. A module must use `export`.";
const PYTHON: &str = "This looks like Python. Write TypeScript, and print with console.log.";
const SHELL: &str = "This looks like a shell command. Write TypeScript, and act through `tools`.";
const NO_MODULES: &str = "There are no Node modules or packages. Use `tools` and standard JavaScript.";
const NO_NETWORK: &str = "There is no network access. Use `tools`.";
const NO_FILES: &str = "There is no file access. Use `tools`.";
const NO_PROCESS: &str =
    "There is no process or environment. Use `tools`; print with console.log; stop with return or throw.";

/// The hint for the label of a code fence, or the interpreter of a shebang.
pub(super) fn for_fence_language(language: &str) -> Option<&'static str> {
    match &*language.to_ascii_lowercase() {
        "py" | "python" | "python3" => Some(PYTHON),
        "sh" | "bash" | "zsh" | "shell" | "powershell" => Some(SHELL),
        _ => None,
    }
}

pub(super) fn for_module(name: &str) -> &'static str {
    match name.trim_start_matches("node:").trim_start_matches("npm:").split('/').next().unwrap_or(name) {
        "fs" => NO_FILES,
        "http" | "https" | "net" | "axios" | "node-fetch" | "undici" => NO_NETWORK,
        "child_process" | "os" | "process" => NO_PROCESS,
        "url" | "buffer" | "timers" => "URL, URLSearchParams, Buffer and the timers are globals.",
        "papaparse" | "csv" | "csv-parse" | "csv-parser" | "csv-stringify" | "csv-writer" | "fast-csv" | "d3-dsv"
        | "csvtojson" | "json2csv" | "json-2-csv" | "neat-csv" | "@fast-csv" | "@json2csv" => {
            "Use the global CSV: CSV.parse(text) and CSV.stringify(rows)."
        }
        "js-yaml" | "yaml" | "yamljs" | "yaml-js" => "Use the global YAML: YAML.parse(text) and YAML.stringify(value).",
        "crypto" | "uuid" => "The global `crypto` has randomUUID and getRandomValues.",
        _ => NO_MODULES,
    }
}

/// The hint for a variable that is not defined.
pub(super) fn for_undefined(name: &str) -> Option<&'static str> {
    Some(match name {
        "fetch" | "XMLHttpRequest" | "WebSocket" | "axios" => NO_NETWORK,
        "Papa" => for_module("papaparse"),
        "jsyaml" => for_module("js-yaml"),
        "require" | "path" | "os" | "util" | "_" => NO_MODULES,
        "fs" | "__dirname" | "__filename" | "readFile" | "readFileSync" | "writeFile" | "writeFileSync" => NO_FILES,
        "process" | "Deno" | "Bun" | "exit" | "exec" | "execSync" => NO_PROCESS,
        "module" | "exports" => NO_COMMONJS,
        "$ptc" => "A function that uses import or require cannot be run from its text.",
        "window" | "document" | "navigator" | "DOMParser" | "alert" => "This is not a browser. Use `tools`.",
        "localStorage" | "sessionStorage" => "Keep values between runs with store(key, value) and load(key).",
        "sleep" | "delay" => "Wait with `await new Promise(done => setTimeout(done, ms))`.",
        "tool" | "functions" | "mcp" | "callTool" => "Call a tool as `await tools.name(arguments)`.",
        "print" | "len" | "range" | "str" | "True" | "False" | "None" | "json" | "asyncio" => PYTHON,
        _ => return None,
    })
}

/// The hint for an assignment to a variable that was never declared. That may mean that the code is Python.
pub(super) fn for_undeclared(code: &str) -> &'static str {
    if code.lines().any(|line| line.starts_with("print(")) { PYTHON } else { "Declare it with let or const." }
}

/// The hint for a callee such as `tools.server.name`.
pub(super) fn for_nested_tool(callee: &str) -> Option<&'static str> {
    let path = callee.strip_prefix("tools.").filter(|path| !path.contains('('))?;
    path.contains('.').then_some("A tool has one flat name, such as tools.mcp__server__name.")
}

/// The hint for `tools.a-b(…)`, which JavaScript reads as a subtraction with an undefined `b`.
pub(super) fn for_hyphenated_tool(code: &str, undefined: &str) -> Option<String> {
    let mut names = code.split("tools.").skip(1).filter_map(|rest| rest.split(|c| !is_word(c) && c != '-').next());
    let name = names.find(|name| name.split('-').skip(1).any(|part| part == undefined))?;
    Some(format!("A name with a hyphen needs brackets: tools[\"{}\"](…).", clip(name, 200)))
}

/// The hint for a method that does not exist.
pub(super) fn for_method(name: &str) -> Option<&'static str> {
    Some(match name {
        "append" | "extend" | "strip" | "lower" | "upper" | "startswith" | "endswith" | "items" | "dumps" | "loads" => {
            "That is Python's name. Use JavaScript's: push, trim, toLowerCase, Object.entries, JSON.stringify…"
        }
        "json" | "text" => "A tool call gives its value directly, not an HTTP response.",
        "contains" => "Use includes, or has for a Set or Map.",
        "flatten" => "Use flat.",
        "group" | "groupBy" => "Use Object.groupBy(items, key).",
        _ => return None,
    })
}

/// The hint for a regular expression in the dialect of another language.
pub(super) fn for_pattern(pattern: &str) -> Option<&'static str> {
    let is_foreign = ["(?P<", "(?i)", "(?s)", "(?m)", "(?x)"].iter().any(|part| pattern.contains(part));
    is_foreign.then_some("Write flags after the closing slash, and a named group as (?<name>…).")
}

/// The hint for an engine message that needs no look at the source.
pub(super) fn for_message(message: &str) -> Option<&'static str> {
    Some(match message {
        "tools is not initialized" => "The program's own `tools` hides the global one. Give it another name.",
        "cannot convert BigInt to number" | "cannot convert to bigint" => {
            "A bigint, such as an integer beyond 2^53 from a tool, mixes only with bigints: write 1n or BigInt(n)."
        }
        _ if message.starts_with("cannot import \"") => match for_module(message.split('"').nth(1)?) {
            NO_MODULES if message.contains(": did you mean ") => return None,
            hint => hint,
        },
        _ if message.starts_with("too many arguments in function call") => {
            "Pass the array itself, or use a loop or reduce, instead of spreading it."
        }
        _ => return None,
    })
}

/// The hint for code that failed to parse at the offset `at`.
pub(super) fn for_syntax(code: &str, at: usize, error: &SyntaxError) -> Option<&'static str> {
    let line_start = code[..at].rfind('\n').map_or(0, |end| end + 1);
    let line = code[line_start..].lines().next().unwrap_or_default().trim();
    let line_before = code[..line_start].lines().next_back().unwrap_or_default().trim();
    let rest = &code[at..];
    if code.find("```").is_some_and(|fence| fence < at && code[..fence].matches('`').count() % 2 == 1) {
        Some("A backtick inside a template needs a backslash before it.")
    } else if rest.is_empty() {
        Some(CUT_OFF)
    } else if code.lines().any(|line| line.trim_start().starts_with("```")) && !code[..at].contains('`') {
        Some(ONLY_CODE)
    } else if is_shell(line) {
        Some(SHELL)
    } else if line.starts_with('#') {
        let first = code.lines().map(str::trim).find(|line| !line.is_empty() && !line.starts_with('#'));
        for_language(first.unwrap_or_default()).or(Some("A comment starts with //, not #."))
    } else if is_python(line) || (is_python(line_before) && line_before.ends_with(':')) {
        Some(PYTHON)
    } else if matches!(error, SyntaxError::AwaitInFunction | SyntaxError::AwaitForStmt) || is_after_await(code, at) {
        Some("Mark the enclosing function `async`. For a callback, await Promise.all(items.map(async …)).")
    } else if rest.starts_with(['“', '”', '‘', '’']) {
        Some("Use straight quotes.")
    } else if rest.starts_with("\\n") || rest.starts_with("\\\"") {
        Some("The code seems escaped twice. Send real line breaks and quotes.")
    } else if code.starts_with('{') && code[1..].trim_start().starts_with('"') {
        Some("This looks like JSON. Send the program itself; to give an object as the result, `return` it.")
    } else if rest.starts_with([':', ',', '}', '.']) && is_in_bare_object(code, at) {
        Some("A `{` that starts a statement opens a block. To give an object as the result, write `return {…}`.")
    } else if *error == SyntaxError::UnterminatedStrLit && rest.contains('\n') {
        Some("A quoted string cannot span lines. Use \\n or a `template`.")
    } else if is_sentence(line) {
        Some(ONLY_CODE)
    } else if *error == SyntaxError::NonTopLevelImportExport {
        Some("`tools` is a global and needs no import.")
    } else {
        None
    }
}

/// The hint for a line that is in another language.
pub(super) fn for_language(line: &str) -> Option<&'static str> {
    if is_shell(line) { Some(SHELL) } else { is_python(line).then_some(PYTHON) }
}

/// Whether `at` is in braces that start a statement, and whose text starts as an object's does.
fn is_in_bare_object(code: &str, at: usize) -> bool {
    let starts_statement = |&open: &usize| {
        let before = &code[..open];
        before.is_empty() || before.ends_with('\n') || before.trim_end().ends_with(';')
    };
    let Some(open) = code[..at].rmatch_indices('{').map(|it| it.0).find(starts_statement) else { return false };
    let is_open = code[open..at].matches('{').count() > code[open..at].matches('}').count();
    let inside = code[open + 1..].trim_start();
    let after_key = inside.trim_start_matches(|c| is_word(c) || matches!(c, '"' | '\'')).trim_start();
    is_open && (inside.starts_with("...") || after_key.starts_with([':', ',']))
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '_' | '$')
}

fn is_after_await(code: &str, at: usize) -> bool {
    code[at..].starts_with("await ") || code[..at].trim_end().ends_with("await")
}

fn is_sentence(line: &str) -> bool {
    line.starts_with(char::is_uppercase) && line.ends_with(['.', ':']) && line.matches(' ').count() > 1
}

fn is_python(line: &str) -> bool {
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    // The text inside a string could be anything, so only the part before the first quote counts.
    let unquoted = line.split_inclusive(['"', '\'', '`']).next().unwrap_or(line);
    let has = |part: &str| unquoted.contains(part);
    match word {
        "def" | "elif" | "except" | "except:" | "try:" | "else:" => true,
        "async" if rest.starts_with("def ") => true,
        "from" => has(" import "),
        "import" => !rest.is_empty() && !line.contains(['{', '"', '\'', '*']) && !has(" from"),
        "for" | "if" | "while" | "with" | "class" if line.ends_with(':') => true,
        "for" => !rest.starts_with('(') && has(" in "),
        _ => {
            line.starts_with("print(")
                || ["(f\"", "(f'", " f\"", " f'", "lambda ", " is None", " is not "].into_iter().any(has)
                || (line.contains(['[', '(']) && has(" for ") && has(" in ") && !line.ends_with(';'))
        }
    }
}

fn is_shell(line: &str) -> bool {
    const COMMANDS: &str = "$ apt awk bash cat cd chmod cp curl docker echo find git grep head jq ls mkdir mv node npm \
                            npx pip pwd python python3 rg rm sed sh sudo tail touch wc wget";
    let (word, rest) = line.split_once(' ').unwrap_or((line, ""));
    let is_javascript = rest.starts_with(['=', '(', '+', ':', '?']);
    (COMMANDS.split(' ').any(|command| command == word) && !is_javascript)
        || line.ends_with("; do")
        || line.ends_with("; then")
        || line.ends_with("; done")
}
