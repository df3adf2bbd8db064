//! Timestamps that take the host's time when a lazy stream gets to them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::Streams;

/// The live timestamps, by number.
#[derive(Default)]
pub struct Timestamps {
    made: usize,
    times: HashMap<usize, Arc<OnceLock<Instant>>>,
}

impl Timestamps {
    /// Queues the taking of the time, and gives the timestamp's number.
    pub fn add(&mut self, streams: &mut Streams, stream: usize) -> usize {
        self.made += 1;
        let time = Arc::clone(self.times.entry(self.made).or_default());
        streams.submit(stream, move || _ = time.set(Instant::now()));
        self.made
    }

    /// The time between two live timestamps, once their streams have got to both.
    pub fn elapsed(&self, from: usize, to: usize) -> Option<Duration> {
        Some(self.times[&to].get()?.saturating_duration_since(*self.times[&from].get()?))
    }

    /// Destroys a live timestamp.
    pub fn remove(&mut self, timestamp: usize) {
        assert!(self.times.remove(&timestamp).is_some(), "it is destroyed once");
    }
}
