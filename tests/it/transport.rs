//! The shared-memory ring and the frames over it. They are private, so their source is compiled in here.

#[path = "../../src/ipc"]
mod ipc {
    pub(super) mod link;
    pub(super) mod ring;
}

use std::{fs::File, os::unix::fs::FileExt, thread};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use self::ipc::{
    link::Link,
    ring::{DATA, Ring, SPACE},
};

fn rings() -> (Ring, Ring) {
    let (host, end) = Ring::pair().unwrap();
    (host, Ring::open(end).unwrap())
}

fn read(ring: &mut Ring, max: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ring.read(&mut bytes, max);
    bytes
}

fn is_woken(ring: &Ring, seconds: i64) -> bool {
    poll(&mut [PollFd::new(ring.socket(), PollFlags::IN)], Some(&Timespec { tv_sec: seconds, tv_nsec: 0 })) == Ok(1)
}

fn sleep_until(ring: &Ring, wanted: u8) {
    while ring.request_wakeup(wanted) {
        assert!(is_woken(ring, 30), "a wake-up was lost");
        assert!(ring.drain_wakeups() || ring.has(wanted), "the peer has gone");
    }
}

#[test]
fn bytes_arrive_in_order_between_threads_that_sleep() {
    let (mut host, mut worker) = rings();
    let (mut rng, mut sent, mut received) = (fastrand::Rng::with_seed(1), vec![0; 8 << 20], Vec::new());
    rng.fill(&mut sent);
    let size = |rng: &mut fastrand::Rng| {
        let bits = rng.u32(..19);
        rng.usize(1..=1 << bits)
    };
    thread::scope(|scope| {
        let (mut rest, mut writer_rng, host) = (&sent[..], rng.fork(), &mut host);
        scope.spawn(move || {
            while !rest.is_empty() {
                sleep_until(host, SPACE);
                rest = &rest[host.write(&rest[..size(&mut writer_rng).min(rest.len())])..];
            }
        });
        while received.len() < sent.len() {
            sleep_until(&worker, DATA);
            worker.read(&mut received, size(&mut rng));
        }
    });
    assert!(received == sent);
    assert_eq!(host.positions(), (sent.len(), sent.len()));
}

#[test]
fn a_side_is_woken_only_for_what_it_waits_for() {
    let (mut host, mut worker) = rings();
    let capacity = host.write(&vec![7; 1 << 20]);
    assert_eq!((host.write(b"full"), is_woken(&worker, 0)), (0, false));
    assert!(host.request_wakeup(SPACE) && !worker.request_wakeup(DATA));
    worker.write(b"data");
    assert!(!is_woken(&host, 0));
    assert_eq!(read(&mut worker, usize::MAX), vec![7; capacity]);
    assert!(is_woken(&host, 0) && host.drain_wakeups() && !is_woken(&host, 0));
}

#[test]
fn what_a_side_wrote_outlives_it() {
    let (mut host, mut worker) = rings();
    worker.write(b"last words");
    assert!(!host.is_closed());
    drop(worker);
    assert!(host.is_closed() && is_woken(&host, 0) && !host.drain_wakeups());
    assert_eq!(read(&mut host, 100), b"last words");
}

#[test]
fn a_hostile_peer_cannot_move_a_copy_out_of_bounds() {
    let capacity = rings().0.write(&vec![0; 1 << 20]);
    let (mut host, end) = Ring::pair().unwrap();
    let memory = File::from(end.memory);
    assert!(memory.set_len(0).is_err());
    let (mut rng, mut header, bytes) = (fastrand::Rng::with_seed(2), [0; 1024], vec![0; 1 << 20]);
    for _ in 0..500 {
        for position in header.chunks_mut(8) {
            let hostile = [rng.u64(..), rng.u64(..1 << 26), u64::MAX][rng.usize(..3)];
            position.copy_from_slice(&hostile.to_ne_bytes());
        }
        memory.write_all_at(&header, 0).unwrap();
        assert!(read(&mut host, usize::MAX).len() <= capacity && host.write(&bytes) <= capacity);
    }
}

#[test]
fn frames_of_any_size_arrive_whole_and_in_order() {
    let (host, worker) = rings();
    let (mut host, mut worker) = (Link::new(host, 0), Link::new(worker, usize::MAX));
    let (mut rng, mut sent, mut received, mut frame) = (fastrand::Rng::with_seed(3), vec![], vec![], vec![]);
    while sent.len() < 300 || received.len() < sent.len() {
        if sent.len() < 300 && rng.bool() {
            let (number, bits) = (sent.len(), rng.u32(..19));
            let text = rng.alphabetic().to_string().repeat(rng.usize(..1 << bits));
            if rng.bool() {
                host.send(&(number, &text))
            } else {
                host.send_ending_with(&(number, ""), text.clone())
            }
            sent.push((number, text));
        } else if worker.receive(&mut frame).unwrap() {
            received.push(postcard::from_bytes::<(usize, String)>(&frame).unwrap());
        } else {
            host.flush();
        }
    }
    assert!(received == sent);
    assert_eq!((host.unsent(), host.wanted()), (0, DATA));
}

#[test]
fn a_frame_past_the_limit_is_refused_by_its_prefix() {
    let (host, mut worker) = rings();
    worker.write(&101u32.to_le_bytes());
    assert!(Link::new(host, 100).receive(&mut Vec::new()).is_err());
}
