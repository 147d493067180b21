//! The order in which an earlier run's results and timers reached the program.
//!
//! Which promise settles first decides which write gets which generated id, so a resumed run keeps to that order.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::entry::{Effect, Timer};

/// A position in the recorded order: the result of one effect, or one of the timers that fired just before that result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) effect: usize,
    timer: usize,
}

impl Place {
    pub(super) fn of_result(effect: usize) -> Self {
        Self { effect, timer: usize::MAX }
    }
}

/// The recorded results and timers that the resumed program has not yet received.
#[derive(Default)]
pub(super) struct Order {
    /// Every place that is left. The value is `Some` for a timer and `None` for a result.
    left: BTreeMap<Place, Option<Timer>>,
    timers_by_delay: HashMap<u32, BTreeSet<Place>>,
}

impl Order {
    pub(super) fn new(effects: &[Effect]) -> Self {
        let mut order = Self::default();
        for (effect, recorded) in effects.iter().enumerate() {
            order.left.insert(Place::of_result(effect), None);
            for (index, &timer) in recorded.timers.iter().enumerate() {
                let place = Place { effect, timer: index };
                order.left.insert(place, Some(timer));
                order.timers_by_delay.entry(timer.delay_ms).or_default().insert(place);
            }
        }
        order
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Place, Option<Timer>)> {
        self.left.iter().map(|(&place, &timer)| (place, timer))
    }

    /// The first remaining position of a recorded timer that has the same delay as `timer`.
    pub(super) fn place_of(&self, timer: Timer) -> Option<Place> {
        self.timers_by_delay.get(&timer.delay_ms)?.first().copied()
    }

    pub(super) fn remove(&mut self, place: Place) {
        if let Some(Some(timer)) = self.left.remove(&place) {
            self.timers_by_delay.entry(timer.delay_ms).or_default().remove(&place);
        }
    }
}
