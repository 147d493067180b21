//! Configuration files, from their text to the runtime that they describe.

mod clients;
mod faults;
mod merging;
mod oauth;
mod servers;

use std::fs;

use ptc_host::config::Config;

/// Loads files of these names and texts. Errors lose the folder's name.
fn load(files: &[(&str, &str)]) -> Result<Config, String> {
    let folder = tempfile::tempdir().unwrap();
    let prefix = format!("{}/", folder.path().display());
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text.replace("FOLDER/", &prefix)).unwrap();
    }
    let paths = files.iter().filter(|(name, _)| *name != ".env").map(|(name, _)| folder.path().join(name));
    let variable = |name: &str| match name {
        "TOKEN" => Some("s3cret-${HOME}".into()),
        "HOME" => Some("/home/user".into()),
        "PATH" => Some("/usr/bin:/bin".into()),
        "EMPTY" => Some(String::new()),
        _ => None,
    };
    Config::load_with(paths, variable).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn json(text: &str) -> Result<Config, String> {
    load(&[("a.json", text)])
}

fn yaml(text: &str) -> Result<Config, String> {
    load(&[("a.yaml", text)])
}
