//! The `ptc` command, as a person or a script uses it.

mod describe;
mod log;
mod run;
mod servers;

use std::{
    fs,
    io::Write,
    process::{Child, Command, Stdio},
};

use tempfile::TempDir;

const PTC: &str = env!("CARGO_BIN_EXE_ptc");

/// A scratch folder in which commands run.
struct Shell(TempDir);

#[derive(Debug)]
struct Finished {
    status: i32,
    stdout: String,
    stderr: String,
}

impl Shell {
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::write(folder.path().join(name), text).unwrap();
        }
        Self(folder)
    }

    fn spawn(&self, arguments: &[&str]) -> Child {
        let mut command = Command::new(PTC);
        command
            .args(arguments)
            .current_dir(&self.0)
            .env("PTC_BINARY", PTC)
            .env("XDG_STATE_HOME", self.0.path().join("state"))
            .envs([("DISPLAY", ":7"), ("SSH_AUTH_SOCK", "agent.sock")])
            .env_remove("PTC_TOKEN")
            .env_remove("PTC_LOG");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn ptc(&self, arguments: &[&str]) -> Finished {
        finish(self.spawn(arguments))
    }

    fn pipe(&self, input: &str, arguments: &[&str]) -> Finished {
        let mut child = self.spawn(arguments);
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        finish(child)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path().join(name)).ok()
    }
}

fn finish(child: Child) -> Finished {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Finished { status: output.status.code().expect("ptc was killed by a signal"), stdout, stderr }
}

impl Finished {
    #[track_caller]
    fn expect(&self, status: i32, stdout: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (status, stdout), "{}", self.stderr);
    }
}

#[test]
fn a_fault_in_usage_or_configuration_is_named_and_exits_with_2() {
    let shell = Shell::new(&[("bad.json", "{\n\"mode\": 1 }"), ("notes.txt", "Dear diary")]);
    for (arguments, named) in [
        ("run missing.ts", "missing.ts"),
        ("run -e 1 --config missing.json", "missing.json"),
        ("run -e 1 --config bad.json", "bad.json:2: mode"),
        ("run -e 1 --root missing", "folder missing"),
        ("run -e 1 --allow-write", "--root"),
        ("run -e 1 --timeout 5", "500ms"),
        ("run -e 1 --resume missing.journal", "missing.journal"),
        ("run -e 1 --resume notes.txt", "notes.txt"),
        ("sdk --catalog notes.txt", "notes.txt"),
        ("sdk --presentation huge", "signatures"),
        ("tools --root . read_fil", "read_file"),
    ] {
        let finished = shell.ptc(&arguments.split(' ').collect::<Vec<_>>());
        assert!(finished.status == 2 && finished.stderr.contains(named), "{arguments}: {finished:?}");
        assert_eq!(finished.stdout, "");
    }
    assert_eq!(shell.read("notes.txt").unwrap(), "Dear diary");
}

#[test]
fn every_command_has_an_example_and_completions() {
    let shell = Shell::new(&[]);
    let script = shell.ptc(&["completions", "bash"]).stdout;
    for command in ["run", "check", "sdk", "tools", "serve", "completions"] {
        assert!(shell.ptc(&[command, "--help"]).stdout.contains(&format!("\n  ptc {command} ")));
        assert!(script.contains(command));
    }
}
