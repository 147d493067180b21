use std::{process::Command, thread::sleep, time::Duration};

use serde_json::{Value, json};

use super::{Shell, finish};

#[test]
fn the_bundled_example_gives_the_right_answer() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    Shell::new(&[])
        .ptc(&["run", "--root", &format!("{examples}/data"), &format!("{examples}/programs/refunds.ts")])
        .expect(
            0,
            "90 orders in 3 months, 13 refunded\n\
         Dock      53% refunded (9 of 17), net $2098.50\n\
         Mouse     13% refunded (1 of 8), net $514.50\n\
         Webcam     8% refunded (1 of 13), net $1144.00\n\
         Headset    5% refunded (1 of 19), net $1858.45\n\
         Keyboard   5% refunded (1 of 22), net $3792.00\n\
         Monitor    0% refunded (0 of 11), net $6870.00\n",
        );
}

#[test]
fn a_program_comes_from_a_file_an_argument_or_stdin() {
    let shell = Shell::new(&[("a.ts", "\u{feff}const n: number = 6\r\nreturn n * 7\r\n")]);
    shell.ptc(&["run", "a.ts"]).expect(0, "42\n");
    shell.ptc(&["run", "-e", "return 42"]).expect(0, "42\n");
    shell.pipe("return 42", &["run", "-"]).expect(0, "42\n");
    shell.pipe("return 42", &["run"]).expect(0, "42\n");
}

#[test]
fn a_failure_is_one_json_object_and_exits_with_1() {
    let finished = Shell::new(&[]).ptc(&["run", "--json", "-e", "console.log('a')\nthrow new Error('b')"]);
    let step: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!((finished.status, &step["ok"], &step["error"]["line"]), (1, &json!(false), &json!(2)));
}

#[test]
fn flags_override_the_configured_limits() {
    let shell = Shell::new(&[("a.yaml", "limits: { timeout: 1h, compute: 1h, memory: 2GiB }")]);
    for (flag, code, kind) in [
        ("--timeout=100ms", "for (;;);", "timeout"),
        ("--memory=16MiB", "return new Uint8Array(64 << 20).length", "memory"),
    ] {
        let step: Value =
            serde_json::from_str(&shell.ptc(&["run", "--json", "-c", "a.yaml", flag, "-e", code]).stdout).unwrap();
        assert_eq!(step["error"]["kind"], kind);
    }
}

#[test]
fn too_long_a_source_is_refused_rather_than_cut() {
    let finished = Shell::new(&[("a.ts", &"// é\n".repeat(400_000))]).ptc(&["run", "--json", "a.ts"]);
    assert!(finished.status == 1 && finished.stdout.contains(r#""kind":"limit""#), "{finished:?}");
}

#[test]
fn redirected_output_is_exact() {
    Shell::new(&[]).ptc(&["run", "-e", r"return '\x1b[1m\r'"]).expect(0, "\x1b[1m\r\n");
}

#[test]
fn a_closed_pipe_is_no_fault() {
    let mut child = Shell::new(&[]).spawn(&["run", "-"]);
    drop(child.stdout.take());
    std::io::Write::write_all(&mut child.stdin.take().unwrap(), b"return 1").unwrap();
    let finished = finish(child);
    assert_eq!((finished.status, finished.stderr.as_str()), (0, ""));
}

#[test]
fn without_a_terminal_a_call_that_needs_approval_is_denied() {
    let shell = Shell::new(&[("a.yaml", "tools: { ask: [write_file, wrte_*] }")]);
    let code = "return tools.write_file({ path: 'b', content: '' }).catch(e => e.code)";
    let finished = shell.pipe("y\n", &["run", "-c", "a.yaml", "--root", ".", "--allow-write", "-e", code]);
    finished.expect(0, "DENIED\n");
    assert!(finished.stderr.contains(r#"tools.ask[1]: "wrte_*" matches no tool"#));
    assert_eq!(shell.read("b"), None);
}

#[test]
fn a_signal_ends_the_run_with_its_result() {
    for signal in ["-INT", "-TERM"] {
        let shell = Shell::new(&[]);
        let code = "console.log('so far'); await tools.write_file({ path: 'started', content: '' }); for (;;);";
        let mut child = shell.spawn(&["run", "--json", "--root", ".", "--allow-write", "-e", code]);
        while shell.read("started").is_none() && child.try_wait().unwrap().is_none() {
            sleep(Duration::from_millis(20));
        }
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        let finished = finish(child);
        let step: Value = serde_json::from_str(&finished.stdout).unwrap();
        assert_eq!((finished.status, &step["error"]["kind"]), (1, &json!("aborted")));
        assert!(step["output"].as_str().unwrap().starts_with("so far\n"));
    }
}

#[test]
fn resuming_twice_repeats_no_write() {
    let shell = Shell::new(&[]);
    let run = |flag, names: &str, end: &str| {
        let code = format!("for (const path of '{names}') await tools.write_file({{ path, content: '' }}); {end}");
        let status = shell.ptc(&["run", "--root", ".", "--allow-write", flag, "run.journal", "-e", &code]).status;
        let written =
            ["a", "b", "c"].into_iter().filter(|name| std::fs::remove_file(shell.0.path().join(name)).is_ok());
        (status, written.collect::<String>())
    };
    assert_eq!(run("--journal", "a", "throw 1"), (1, "a".into()));
    assert_eq!(run("--resume", "ab", "throw 1"), (1, "b".into()));
    assert_eq!(run("--resume", "abc", ""), (0, "c".into()));
}

#[test]
fn check_finds_a_wrong_name_and_calls_nothing() {
    let shell = Shell::new(&[]);
    let check = |code: &str| shell.ptc(&["check", "--root", ".", "--allow-write", "-e", code]);
    let write = "await tools.write_file({ path: 'a', content: '' })";
    assert_eq!(check(write).status, 0);
    let finished = check(&format!("{write}\nawait tools.read_fil({{ path: 'a' }})"));
    assert!(finished.status == 1 && finished.stdout.contains("read_file"), "{finished:?}");
    assert_eq!(shell.read("a"), None);
}
