//! Reads a program's source, and finds the tools that it names.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use crate::{Result, args::Program};

/// Reads the program. It stops one byte past `limit`, which is enough for the runtime to refuse the program.
pub(crate) fn read(program: &Program, limit: usize) -> Result<String> {
    let (name, text) = match (&program.eval, program.file.as_deref()) {
        (Some(code), _) => return Ok(code.clone()),
        (None, None) if io::stdin().is_terminal() => return Err("give a FILE, -e CODE, or - for standard input".into()),
        (None, Some(file)) if file != Path::new("-") => {
            (file, File::open(file).and_then(|file| read_text(file, limit)))
        }
        (None, _) => (Path::new("standard input"), read_text(io::stdin(), limit)),
    };
    Ok(text.map_err(|error| format!("{}: cannot read the program: {error}", name.display()))?)
}

fn read_text(reader: impl Read, limit: usize) -> io::Result<String> {
    let mut bytes = Vec::new();
    if reader.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)? > limit {
        return Ok(String::from_utf8_lossy(&bytes).into());
    }
    String::from_utf8(bytes).map_err(|_| io::Error::other("it is not UTF-8 text"))
}

/// The names that `code` writes as `tools.name`, or `None` if it might also reach tools in another way.
pub(crate) fn named_tools(code: &str) -> Option<Vec<&str>> {
    if ["tool_help", "globalThis", "eval", "Function", "import"].iter().any(|indirect| code.contains(indirect)) {
        return None;
    }
    let is_name_part = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    code.match_indices("tools")
        .map(|(at, word)| code[at + word.len()..].strip_prefix('.')?.split(|c| !is_name_part(c)).next())
        .collect()
}
