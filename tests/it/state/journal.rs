//! The journal as a file: its format, and what survives a kill.

use std::{fs, os::unix::fs::PermissionsExt, sync::Arc};

use ptc_host::{ErrorKind, Journal, JournalError, Options, Suspended, Tool, ToolCall};
use serde_json::Value;

use super::suspend::{approvals, postponing, stored};
use crate::support::{World, assert_fails, output, spec};

const FAILED_V1: &str = include_str!("v1/failed.jsonl");
const SUSPENDED_V1: &str = include_str!("v1/suspended.json");
/// The program of both fixtures, but for its last line.
const FIXTURE_PROGRAM: &str = "const id = `${crypto.randomUUID()} ${Math.random()} ${Date.now()}`
await tools.picture()
await new Promise(done => setTimeout(done, 1, load('absent')))
await tools.fail().catch(() => {})
console.log(await tools.save({ tag: id }))
";
const FIXTURE_ID: &str = "ac96485d-960f-4485-aa13-e57eab031e13 0.6636551371285206 1798902899548";

#[tokio::test]
async fn version_1_opens_as_people_may_have_saved_it() {
    let world = World::new();
    let session = postponing(&world).build().unwrap().session();
    for text in [
        FAILED_V1.to_owned(),
        format!("\u{feff}{}", FAILED_V1.replace('\n', "\r\n\r\n")),
        FAILED_V1.trim_end().to_owned(),
    ] {
        let step = session.run_with(FIXTURE_PROGRAM, Options::new().resume_from(text.parse().unwrap())).await;
        // The sample's image is a placeholder, so the step counts it but does not show it.
        assert!(output(&step).starts_with(&format!("{FIXTURE_ID}\nResumed: 2 calls reused.\n[Image 1 of 1 not shown")));
    }
    let suspended: Suspended = serde_json::from_str(SUSPENDED_V1).unwrap();
    let step = session.continue_run(&suspended, approvals(&suspended), Options::new()).await.unwrap();
    assert!(output(&step).contains("\n?last\n[Image 1 of 1"));
    assert_eq!(world.log.started(), ["?last"]);
}

#[test]
fn damage_is_named() {
    let lines: Vec<&str> = FAILED_V1.split_inclusive('\n').collect();
    for (text, complaint) in [
        (FAILED_V1.replace("a dot", "a dog"), "fails its checksum"),
        ([&lines[..3], &lines[4..]].concat().concat(), "line 4 fails its checksum"),
        (FAILED_V1.replacen(":1}", ":3}", 1), "version 3"),
        (format!("{FAILED_V1}rubbish"), "is not an entry"),
        ("return 1".into(), "line 1 is not the header"),
        (String::new(), "line 1 is not the header"),
    ] {
        let error = text.parse::<Journal>().unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[tokio::test]
async fn a_file_may_end_at_any_byte_is_private_and_replaces_only_a_journal() {
    let (session, folder) = (World::new().session(), tempfile::tempdir().unwrap());
    let (path, cut) = (folder.path().join("journal"), folder.path().join("cut"));
    session
        .run_with(
            "await tools.save({ tag: 'é🙂' }); await tools.echo({ n: -1.5e-7, t: true, z: null }); throw 1",
            Options::new().journal(&path),
        )
        .await;
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let bytes = fs::read(&path).unwrap();
    // The first two lines are put in place together.
    let opening: usize = bytes.split_inclusive(|&byte| byte == b'\n').take(2).map(<[u8]>::len).sum();
    for length in 0..bytes.len() {
        fs::write(&cut, &bytes[..length]).unwrap();
        assert_eq!(Journal::open(&cut).is_ok(), length + 1 >= opening, "{length}");
    }

    fs::write(&cut, "notes").unwrap();
    assert_fails(&session.run_with("1", Options::new().journal(&cut)).await, ErrorKind::Aborted, &["not a journal"]);
    assert_eq!(fs::read_to_string(&cut).unwrap(), "notes");
    assert!(matches!(Journal::open(folder.path().join("absent")), Err(JournalError::Io { .. })));
}

#[tokio::test]
async fn version_2_opens() {
    let world = World::new();
    let journal = include_str!("v2/failed.jsonl").parse().unwrap();
    let step = world.session().run_with(FIXTURE_PROGRAM, Options::new().resume_from(journal)).await;
    assert!(output(&step).ends_with("Resumed: 2 calls reused."), "{}", step.output);
    let suspended: Suspended = serde_json::from_str(include_str!("v2/suspended.json")).unwrap();
    let step = world.session().continue_run(&suspended, approvals(&suspended), Options::new()).await.unwrap();
    assert!(output(&step).contains("\n?last"));
    assert_eq!(world.log.started(), ["?last"]);
}

#[tokio::test]
async fn a_later_program_does_not_destroy_the_record_of_writes() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    world.tools.add(Tool::json(spec("broken"), |_, _| async { Err::<(), _>("no".into()) })).unwrap();
    let path = folder.path().join("journal");
    let batch = async |programs: &[&str]| {
        let calls = programs.iter().map(|code| ToolCall::new(*code, "run_code", serde_json::json!({ "code": code })));
        world.session().execute_with(calls, Options::new().journal(&path)).await
    };
    let resume = async |code: &str| {
        world.session().run_with(code, Options::new().resume_from(Journal::open(&path).unwrap())).await
    };
    let save = "await tools.save({ tag: crypto.randomUUID() });";
    batch(&[&format!("{save} throw 1"), "return 1", "((", "await tools.echo(); throw 2", "await tools.broken()"]).await;
    assert_fails(&resume(&format!("{save} throw 3")).await, ErrorKind::Exception, &["1 call reused"]);

    batch(&["await tools.save({ tag: 'other' })"]).await;
    assert_fails(
        &resume(save).await,
        ErrorKind::Diverged,
        &["other", "failed before:\nsave({\"tag\":", &world.log.started()[0]],
    );
    assert_eq!(world.log.started().len(), 2);
}

#[tokio::test]
async fn two_runs_cannot_resume_from_one_file() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let (path, code) = (folder.path().join("journal"), "await tools.save({ tag: 'a' });");
    world.session().run_with(format!("{code} throw 1"), Options::new().journal(&path)).await;
    let options = Options::new().resume_from(Journal::open(&path).unwrap());
    let resume = async || {
        world.session().run_with(format!("{code} await tools.save({{ tag: 'b', ms: 50 }})"), options.clone()).await
    };
    let (one, other) = tokio::join!(resume(), resume());
    assert_fails(if one.ok { &other } else { &one }, ErrorKind::Aborted, &["another run"]);
    assert_eq!(world.log.started(), ["a", "b"]);
}

/// A program whose output and writes do not depend on timing, but whose course does.
fn random_program(rng: &mut fastrand::Rng) -> String {
    let mut program =
        "const seen = [], write = tag => tools.put({ tag, id: crypto.randomUUID(), at: Date.now() });\n".to_owned();
    for line in 0..rng.usize(2..7) {
        let mut call = |part: usize| match rng.usize(..5) {
            0 | 1 => format!("write('{}w{line}.{part}')", if rng.bool() { "?" } else { "" }),
            2 => format!("tools.read({{ tag: 'r{line}.{part}', ms: {} }})", rng.usize(..4)),
            3 => format!("tools.read({{ tag: 'r', ms: {} }}).then(() => write('?w{line}.{part}'))", rng.usize(..4)),
            _ => format!("new Promise(done => setTimeout(done, {}, 't'))", rng.usize(..4)),
        };
        let calls = [call(0), call(1), call(2)].join(", ");
        program += &match rng.usize(..3) {
            0 => format!("console.log(await Promise.all([{calls}]));\n"),
            1 => format!(
                "{{ const all = [{calls}]; seen.push(await Promise.race(all), Math.random()); await Promise.all(all) }}\n"
            ),
            _ => format!("for (const call of [{calls}]) console.log(await call);\n"),
        };
    }
    // Its arguments hold every winner of a race, so a replay in another order could not repeat this call.
    program + "await tools.echo({ seen }); return write('?last')"
}

#[tokio::test]
async fn suspended_or_killed_anywhere_a_program_ends_the_same_and_writes_once() {
    let (world, folder) = (World::new(), tempfile::tempdir().unwrap());
    let (path, log) = (Arc::new(folder.path().join("journal")), world.log.clone());
    // Each write notes how long the journal was when it took effect.
    let journal = path.clone();
    let put = move |arguments: Value, _| {
        log.push(format!(
            "put {} {}",
            arguments["tag"].as_str().unwrap(),
            fs::metadata(&*journal).map_or(0, |file| file.len())
        ));
        std::future::ready(Ok(arguments["tag"].clone()))
    };
    world.tools.add(Tool::json(spec("put"), put)).unwrap();
    let (plain, asking) = (world.builder().build().unwrap(), postponing(&world).build().unwrap());
    let mut read_up_to = 0;
    let mut new_writes = || {
        let events = world.log.events();
        let writes = events[std::mem::replace(&mut read_up_to, events.len())..]
            .iter()
            .filter_map(|event| event.strip_prefix("put ")?.split_once(' '));
        let mut writes: Vec<(String, usize)> =
            writes.map(|(tag, length)| (tag.to_owned(), length.parse().unwrap())).collect();
        writes.sort();
        writes
    };
    let tags = |writes: &[(String, usize)]| writes.iter().map(|(tag, _)| tag.clone()).collect::<Vec<_>>();

    for seed in 0..40 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let program = random_program(&mut rng);
        let reference = plain.session().run_with(&program, Options::new().journal(&*path)).await;
        let (writes, whole) = (new_writes(), fs::read(&*path).unwrap());

        let mut step = asking.session().run(&program).await;
        while step.suspended.is_some() {
            let suspended = stored(step);
            let some = approvals(&suspended).into_iter().filter(|_| rng.bool());
            step = asking.session().continue_run(&suspended, some, Options::new()).await.unwrap();
        }
        assert_eq!((output(&step), tags(&new_writes())), (output(&reference), tags(&writes)), "seed {seed}");

        // A kill leaves the journal cut short, and done only the writes that came before the cut.
        let opening: usize = whole.split_inclusive(|&byte| byte == b'\n').take(2).map(<[u8]>::len).sum();
        let cut = rng.usize(opening..=whole.len());
        fs::write(&*path, &whole[..cut]).unwrap();
        let step = plain.session().run_with(&program, Options::new().resume_from(Journal::open(&*path).unwrap())).await;
        let mut all: Vec<_> = writes.iter().filter(|(_, length)| *length <= cut).cloned().chain(new_writes()).collect();
        all.sort();
        assert!(all.windows(2).all(|pair| pair[0].0 != pair[1].0), "seed {seed}: {all:?}\n{program}");
        if step.ok {
            assert_eq!(
                (step.output.rsplit_once("\nResumed").unwrap().0, tags(&all)),
                (output(&reference), tags(&writes)),
                "seed {seed}"
            );
        } else {
            assert_fails(&step, ErrorKind::Exception, &["outcome is unknown"]);
        }
    }
}
