//! Using ptc-host changes nothing for the rest of a program. There is one test, because it examines the process.
#![cfg(test)]

use std::{
    env, fs,
    io::Read,
    net::TcpListener,
    panic,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use ptc_host::{Placement, Registry, Runtime, config::Config};

fn process_state() -> String {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let fields = ["Umask", "SigIgn", "SigCgt", "NoNewPrivs", "Seccomp", "THP_enabled"];
    let status: Vec<_> = status.lines().filter(|line| fields.iter().any(|field| line.starts_with(field))).collect();
    let limits = fs::read_to_string("/proc/self/limits").unwrap();
    let globals = (rustls::crypto::CryptoProvider::get_default().is_some(), tracing::dispatcher::has_been_set());
    format!("{status:?} {limits} {globals:?} {:?} {:?}", env::current_dir(), env::vars_os().collect::<Vec<_>>())
}

/// Starts a TLS handshake with an MCP server, and runs programs in the host's process and outside it.
async fn use_ptc_host() {
    let (server, folder) = (TcpListener::bind("127.0.0.1:0").unwrap(), tempfile::tempdir().unwrap());
    let file = folder.path().join("ptc.yaml");
    fs::write(&file, format!("mcpServers:\n  s:\n    url: https://{}/mcp", server.local_addr().unwrap())).unwrap();
    let first_byte = std::thread::spawn(move || {
        let mut byte = [0];
        server.accept().unwrap().0.read_exact(&mut byte).map(|()| byte[0]).unwrap()
    });
    let (_, upstreams) = Config::load(&[file]).unwrap().start(&Registry::new());
    upstreams.settled().await;
    assert!(first_byte.is_finished(), "{:?}", upstreams.status());
    assert_eq!(first_byte.join().unwrap(), 22, "not a TLS handshake");

    for placement in [Placement::Process, Placement::Thread] {
        let session = Runtime::builder().placement(placement).build().unwrap().session();
        assert_eq!(session.run("return (1234.5).toLocaleString('de')").await.output, "1.234,5");
        assert!(!session.run("const = ;").await.ok);
        // With `parallel`, rquickjs resets the stack limit whenever Rust calls JavaScript.
        let recursion = session.run("const o = { toJSON() { store('k', o) } }; store('k', o)").await.output;
        assert!(recursion.contains("RangeError") || recursion.contains("TypeError"), "{recursion}");
    }
}

#[tokio::test]
async fn the_process_and_other_libraries_are_left_alone() {
    static HOOK_RAN: AtomicBool = AtomicBool::new(false);
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        HOOK_RAN.store(true, Relaxed);
        report(info);
    }));

    let before = process_state();
    use_ptc_host().await;
    assert!(process_state() == before, "the state of the process has changed");
    assert!(panic::catch_unwind(|| panic!("on purpose")).is_err() && HOOK_RAN.load(Relaxed));

    reqwest::Client::new();
    #[expect(deprecated, reason = "much code still calls it")]
    rustls::ClientConfig::builder();
    // That has installed this crate's provider, which ptc-host now uses too.
    use_ptc_host().await;
}
