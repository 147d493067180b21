//! Steers a resumed run along the course of the one that failed.
//!
//! Which promise settles first can decide which write gets which generated id. So while recorded writes remain to be
//! matched, results and timers reach the program in their old order, and waits that are over already are skipped.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::timers::Timers;
use crate::{
    executor::Recorded,
    journal::{CallEntry, Reuse, Settled, Start, Timer},
};

pub(super) struct Resumption {
    pub(super) reuse: Reuse,
    /// For each call, the place of the effect that it matches.
    places: HashMap<u32, usize>,
    /// By place, the matched calls that the program still waits for, with their results once those are here.
    awaited: BTreeMap<usize, Option<Settled>>,
    held_errors: usize,
    /// The timers that fired, each with the place of the next effect.
    timers: VecDeque<(usize, Timer)>,
    next_place: usize,
    repeats_clock: bool,
}

pub(super) enum Input {
    Result(Settled),
    Timer(Timer),
}

impl Resumption {
    pub(super) fn new(start: &Start) -> Self {
        let timers = start
            .effects
            .iter()
            .enumerate()
            .flat_map(|(place, effect)| effect.timers.iter().map(move |&timer| (place, timer)));
        Self {
            reuse: Reuse::new(start.effects.clone()),
            places: HashMap::new(),
            awaited: BTreeMap::new(),
            held_errors: 0,
            timers: timers.collect(),
            next_place: 0,
            repeats_clock: !start.clock.is_empty(),
        }
    }

    pub(super) fn claim(&mut self, number: u32, call: &CallEntry) {
        if let Some(place) = self.reuse.claim(call) {
            self.places.insert(number, place);
            self.awaited.insert(place, None);
        }
    }

    pub(super) fn place(&self, number: u32) -> Option<usize> {
        self.places.get(&number).copied()
    }

    pub(super) fn recorded(&self, number: u32, call: &CallEntry) -> Option<Recorded> {
        self.reuse.recorded(self.place(number)?, call)
    }

    /// Keeps a result until its turn, or gives it back if it has none.
    pub(super) fn hold(&mut self, settled: Settled) -> Option<Settled> {
        let Some(place) =
            self.place(settled.call).filter(|_| settled.reused.is_some() || self.reuse.has_unclaimed_writes())
        else {
            return Some(settled);
        };
        self.held_errors += usize::from(settled.result.is_err());
        self.awaited.insert(place, Some(settled));
        None
    }

    pub(super) fn holds_an_error(&self) -> bool {
        self.held_errors > 0
    }

    pub(super) fn holds_a_result(&self) -> bool {
        self.awaited.values().any(Option::is_some)
    }

    /// What an idle program gets next, if it need not wait. `is_running` says that some call is really under way.
    pub(super) fn next_input(&mut self, timers: &Timers, is_running: bool, has_written: bool) -> Option<Input> {
        if self.reuse.has_unclaimed_writes() {
            let first = self.awaited.first_key_value();
            if is_running && first.is_none_or(|(_, result)| result.is_none()) {
                return None;
            }
            let place = first.map_or(self.next_place, |(&place, _)| place);
            while let Some(&(_, timer)) = self.timers.front().filter(|(before, _)| *before <= place) {
                if timers.is_set(timer) {
                    // A timer that may be guarding or pacing real calls takes its real time.
                    return (!is_running && !has_written).then_some(Input::Timer(timer));
                }
                self.timers.pop_front();
            }
        }
        self.take_held().map(Input::Result)
    }

    pub(super) fn take_held(&mut self) -> Option<Settled> {
        let settled = self.awaited.values_mut().find_map(Option::take)?;
        self.held_errors -= usize::from(settled.result.is_err());
        self.forget(settled.call);
        Some(settled)
    }

    /// Stops waiting for a call, which is delivered or pending.
    pub(super) fn forget(&mut self, number: u32) {
        if let Some(place) = self.place(number) {
            self.awaited.remove(&place);
            self.next_place = self.next_place.max(place + 1);
        }
    }

    /// True once: at the first new result after which no recorded write is left, old readings would only mislead.
    pub(super) fn leaves_recorded_clock(&mut self) -> bool {
        !self.reuse.has_unclaimed_writes() && std::mem::take(&mut self.repeats_clock)
    }
}
