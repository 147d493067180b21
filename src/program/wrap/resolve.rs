//! Finds the module that an import names.

use crate::text::{clip, nearest};

/// A file of the host that programs may import.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ModuleSource<'a> {
    /// A relative path with `/` between its parts, such as `reports/sales.ts`.
    pub file: &'a str,
    pub source: &'a str,
}

pub(crate) const MODULE_EXTENSIONS: [&str; 4] = [".ts", ".mts", ".js", ".mjs"];

/// The name under which `file` is imported: its path without the extension, and without a final `/index`.
pub(crate) fn module_name(file: &str) -> &str {
    let stem = MODULE_EXTENSIONS.iter().find_map(|extension| file.strip_suffix(extension)).unwrap_or(file);
    stem.strip_suffix("/index").unwrap_or(stem)
}

#[derive(Clone, Copy)]
pub(in crate::program) struct Resolver<'a> {
    pub modules: &'a [ModuleSource<'a>],
    /// The index of the module that imports, or `None` for the program.
    pub importer: Option<usize>,
}

impl<'a> Resolver<'a> {
    /// The index of the module that `specifier` names. A relative path starts at the importer's folder.
    pub(super) fn find(self, specifier: &str) -> Option<usize> {
        let importer = self.importer.filter(|_| specifier.starts_with('.'));
        let mut path: Vec<_> = importer.iter().flat_map(|&index| self.modules[index].file.split('/')).collect();
        path.pop();
        for part in specifier.split('/') {
            match part {
                "." | "" => {}
                ".." => _ = path.pop()?,
                _ => path.push(part),
            }
        }
        let path = if path.is_empty() { "index".to_owned() } else { path.join("/") };
        self.names().position(|name| name == module_name(&path))
    }

    pub(super) fn name(self, index: usize) -> &'a str {
        module_name(self.modules[index].file)
    }

    /// The message for a `specifier` that names no module.
    pub(super) fn unknown(self, specifier: &str) -> String {
        let known = match nearest(module_name(specifier.trim_start_matches("./")), self.names()) {
            _ if self.modules.is_empty() => "the only module is \"tools\"".to_owned(),
            Some(near) => format!("did you mean {near:?}?"),
            None => format!("the modules are tools, {}", clip(&self.names().collect::<Vec<_>>().join(", "), 500)),
        };
        format!("cannot import {:?}: {known}", clip(specifier, 100))
    }

    fn names(self) -> impl Iterator<Item = &'a str> {
        self.modules.iter().map(|module| module_name(module.file))
    }
}
