//! Asking the person at the terminal about a call.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader, IsTerminal, Write},
    os::fd::AsFd,
    sync::{Arc, Mutex},
};

use ptc_host::{Approval, Request};

use crate::output::escape_controls;

/// Asks for approvals on the terminal, which is opened only when there is a question.
#[derive(Clone, Default)]
pub(crate) struct Terminal {
    /// The tools that are approved for the rest of the run. Holding its lock ensures one question at a time.
    always: Arc<Mutex<HashSet<String>>>,
}

impl Terminal {
    pub(crate) async fn approve(self, request: Request) -> Approval {
        match tokio::task::spawn_blocking(move || self.ask(&request)).await {
            Ok(Ok(true)) => Approval::Approve,
            Ok(Ok(false)) => Approval::Deny("the user said no".into()),
            _ => Approval::Deny("it needs approval, and there is no terminal to ask on".into()),
        }
    }

    fn ask(&self, request: &Request) -> io::Result<bool> {
        let mut always = self.always.lock().map_err(|_| io::ErrorKind::Other)?;
        let name = request.tool().name();
        if always.contains(name) {
            return Ok(true);
        }
        let terminal = open()?;
        let mut answers = BufReader::new(&terminal).lines();
        writeln!(&terminal, "{}", escape_controls(&format!("{name}({:#})", request.arguments())))?;
        loop {
            // The prompt repeats the tool's name, which long arguments may have scrolled away.
            write!(&terminal, "Allow {}? [y]es, [N]o, [a]lways in this run: ", escape_controls(name))?;
            let Some(answer) = answers.next().transpose()? else { return writeln!(&terminal).map(|()| false) };
            match answer.trim().to_lowercase().as_str() {
                "y" | "yes" => return Ok(true),
                "a" | "always" => return Ok(always.insert(name.to_owned())),
                "" | "n" | "no" => return Ok(false),
                _ => {}
            }
        }
    }
}

/// Opens the terminal itself for answers, because standard input may hold the program. Fails if stdin and stderr are
/// both redirected, because nobody is then likely to be watching.
fn open() -> io::Result<File> {
    let (stdin, stderr) = (io::stdin(), io::stderr());
    let attended = [stdin.as_fd(), stderr.as_fd()].into_iter().find(IsTerminal::is_terminal);
    let stream = attended.ok_or(io::ErrorKind::NotConnected)?;
    File::options().read(true).write(true).open("/dev/tty").or_else(|_| stream.try_clone_to_owned().map(File::from))
}
