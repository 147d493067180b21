//! The program that knows the tasks. It has three commands, each of which answers on stdout.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
    process::Stdio,
};

use tokio::process::Command;

use crate::common::Error;

pub(crate) struct Suite(pub(crate) PathBuf);

impl Suite {
    /// `list` prints one task a line. Keeps those that are `wanted`, if any are named.
    pub(crate) async fn tasks(&self, wanted: &[String]) -> Result<Vec<String>, Error> {
        let mut tasks = lines(&self.run(&["list".as_ref()]).await?);
        if let Some(unknown) = wanted.iter().find(|task| !tasks.contains(task)) {
            return Err(format!("there is no task {unknown}; the suite has {}", tasks.join(", ")).into());
        }
        tasks.retain(|task| wanted.is_empty() || wanted.contains(task));
        Ok(tasks)
    }

    /// `prepare TASK FOLDER` fills the empty folder, writes `ptc.json` there, and prints the prompt.
    pub(crate) async fn prepare(&self, task: &str, folder: &Path) -> Result<String, Error> {
        Ok(self.run(&["prepare".as_ref(), task.as_ref(), folder.as_ref()]).await?.trim().into())
    }

    /// `grade TASK FOLDER` prints one line for each check that fails.
    pub(crate) async fn grade(&self, task: &str, folder: &Path) -> Result<Vec<String>, Error> {
        Ok(lines(&self.run(&["grade".as_ref(), task.as_ref(), folder.as_ref()]).await?))
    }

    async fn run(&self, args: &[&OsStr]) -> Result<String, Error> {
        let failure = |cause: String| format!("{} {} failed: {cause}", self.0.display(), args[0].display());
        let mut command = Command::new(std::path::absolute(&self.0)?);
        let child = command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).kill_on_drop(true).spawn();
        let output = child.map_err(|error| failure(error.to_string()))?.wait_with_output().await?;
        if !output.status.success() {
            return Err(failure(output.status.to_string()).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(str::to_owned).collect()
}
