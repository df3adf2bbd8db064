//! Timestamps that read the host's clock when a lazy stream reaches them.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use crate::Streams;

/// The timestamps that have not been destroyed, each identified by a number.
#[derive(Default)]
pub struct Timestamps {
    made: usize,
    times: HashMap<usize, Arc<OnceLock<Instant>>>,
}

impl Timestamps {
    /// Queues a reading of the clock on `stream`, and returns the number of the new timestamp.
    pub fn add(&mut self, streams: &mut Streams, stream: usize) -> usize {
        self.made += 1;
        let time = Arc::clone(self.times.entry(self.made).or_default());
        streams.submit(stream, move || _ = time.set(Instant::now()));
        self.made
    }

    /// Returns the time between two live timestamps, or `None` until their streams have reached
    /// both.
    pub fn elapsed(&self, from: usize, to: usize) -> Option<Duration> {
        Some(self.times[&to].get()?.saturating_duration_since(*self.times[&from].get()?))
    }

    /// Destroys a live timestamp.
    pub fn remove(&mut self, timestamp: usize) {
        assert!(self.times.remove(&timestamp).is_some(), "it is destroyed once");
    }
}
