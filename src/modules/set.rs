//! A set of modules that has been checked.

use std::{fmt, path::Path, sync::Arc, thread};

use super::{error::ModuleError, folder};
use crate::{
    limits::Limits,
    program::{self, ModuleSource, Outline, module_name},
};

/// TypeScript or JavaScript files that programs import by name. Clones share them.
///
/// A module runs inside the program that imports it, with the same tools, policy and limits. The host parses the files
/// to check and describe them, so the files must be trusted, and not written by a model.
///
/// ```
/// use ptc_host::{Modules, Runtime};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let modules = Modules::new([("text.ts", "export const shout = (text: string) => text.toUpperCase()")])?;
/// let session = Runtime::builder().modules(modules).build()?.session();
/// assert_eq!(session.run("import { shout } from 'text'; return shout('hi')").await.output, "HI");
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Modules(Arc<[Module]>);

pub(crate) struct Module {
    file: String,
    source: String,
    pub(crate) outline: Outline,
}

impl Module {
    pub(crate) fn name(&self) -> &str {
        module_name(&self.file)
    }
}

impl Modules {
    /// Takes each module's file name and text. `reports/sales.ts` is imported as `"reports/sales"`.
    pub fn new(files: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Result<Self, ModuleError> {
        Self::check(Path::new(""), files.into_iter().map(|(file, source)| (file.into(), source.into())).collect())
    }

    /// Reads the `.ts`, `.mts`, `.js` and `.mjs` files under `folder`, except hidden ones and `node_modules`.
    pub fn from_folder(folder: impl AsRef<Path>) -> Result<Self, ModuleError> {
        let mut files = Vec::new();
        folder::read(folder.as_ref(), "", &mut files)?;
        Self::check(folder.as_ref(), files)
    }

    /// The names under which the modules are imported, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Module::name)
    }

    pub(crate) fn all(&self) -> &[Module] {
        &self.0
    }

    /// The file names and texts to send to a worker with `program`. Empty if the program cannot import anything.
    pub(crate) fn sources_for(&self, program: &str) -> Vec<(&str, &str)> {
        if self.0.is_empty() || !["import", "require", "export"].iter().any(|word| program.contains(word)) {
            return Vec::new();
        }
        self.0.iter().map(|module| (&*module.file, &*module.source)).collect()
    }

    fn check(root: &Path, mut files: Vec<(String, String)>) -> Result<Self, ModuleError> {
        files.sort_by(|a, b| (module_name(&a.0), &a.0).cmp(&(module_name(&b.0), &b.0)));
        for (index, (file, _)) in files.iter().enumerate() {
            let name = module_name(file);
            let fault = if name == "tools" {
                "the name \"tools\" is reserved".to_owned()
            } else if name.split('/').any(|part| ["", ".", ".."].contains(&part)) || name.contains(char::is_control) {
                "the name of a module must be a plain relative path".to_owned()
            } else if let Some((other, _)) = files[..index].last().filter(|(other, _)| module_name(other) == name) {
                format!("{other} is imported as {name:?} too")
            } else {
                continue;
            };
            return Err(ModuleError::of_file(root.join(file), fault));
        }
        let sources: Vec<_> = files.iter().map(|(file, source)| ModuleSource { file, source }).collect();
        let outline = |index: usize| {
            program::outline(&sources, index, Limits::default().source_depth).map_err(|refusal| {
                let file = root.join(sources[index].file).display().to_string();
                ModuleError(refusal.in_module(&file, sources[index].source).message)
            })
        };
        // The parser recurses, so it gets a thread with a large stack.
        let outlines: Vec<Outline> = thread::scope(|scope| {
            let parser = thread::Builder::new().stack_size(program::STACK_BYTES);
            let parser = parser.spawn_scoped(scope, || (0..sources.len()).map(outline).collect());
            let parser =
                parser.map_err(|error| ModuleError(format!("cannot start a thread to parse modules: {error}")))?;
            parser.join().unwrap_or_else(|_| Err(ModuleError("the modules could not be parsed".to_owned())))
        })?;
        let modules = files.into_iter().zip(outlines).map(|((file, source), outline)| Module { file, source, outline });
        Ok(Self(modules.collect()))
    }
}

impl fmt::Debug for Modules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
