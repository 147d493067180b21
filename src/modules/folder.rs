//! Reads the modules in a folder and its subfolders.

use std::{fs, path::Path};

use super::error::ModuleError;
use crate::program::MODULE_EXTENSIONS;

/// Limits the nesting of folders, so that a symbolic link to an enclosing folder cannot cause endless recursion.
const MAX_DEPTH: usize = 16;

/// Adds the path from `root` and the text of each module under `root/prefix` to `files`.
pub(super) fn read(root: &Path, prefix: &str, files: &mut Vec<(String, String)>) -> Result<(), ModuleError> {
    let folder = root.join(prefix);
    if prefix.matches('/').count() > MAX_DEPTH {
        return Err(ModuleError::of_file(folder, format!("the folders are nested more than {MAX_DEPTH} deep")));
    }
    for entry in fs::read_dir(&folder).map_err(|error| ModuleError::of_file(&folder, error))? {
        let path = entry.map_err(|error| ModuleError::of_file(&folder, error))?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_module = |extension: &&str| name.strip_suffix(extension).is_some_and(|stem| !stem.ends_with(".d"));
        if name.starts_with('.') || name == "node_modules" {
            continue;
        } else if path.is_dir() {
            read(root, &format!("{prefix}{name}/"), files)?;
        } else if MODULE_EXTENSIONS.iter().any(is_module) {
            let bytes = fs::read(&path).map_err(|error| ModuleError::of_file(&path, error))?;
            let text =
                String::from_utf8(bytes).map_err(|_| ModuleError::of_file(&path, "the file is not UTF-8 text"))?;
            files.push((format!("{prefix}{name}"), text));
        }
    }
    Ok(())
}
