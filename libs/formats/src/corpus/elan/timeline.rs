//! Matching the annotations of independent tiers by time.

use itertools::Itertools;

/// In milliseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Interval {
    pub start: u64,
    pub end: u64,
}

impl Interval {
    /// The limit keeps sums of durations from overflowing.
    pub fn new(start: u64, end: u64) -> Self {
        const MAX_TIME: u64 = u32::MAX as u64;
        Self { start: start.min(MAX_TIME), end: end.max(start).min(MAX_TIME) }
    }

    pub fn get_duration(self) -> u64 {
        self.end - self.start
    }

    pub fn get_overlap(self, other: Self) -> u64 {
        self.end.min(other.end).saturating_sub(self.start.max(other.start))
    }
}

/// The annotations of one tier, which ELAN does not let overlap, with their indices.
pub(super) struct Timeline(Vec<(Interval, usize)>);

impl Timeline {
    pub fn new(entries: impl Iterator<Item = (Interval, usize)>) -> Self {
        Self(entries.sorted().collect())
    }

    /// The entries that share at least half of their own duration, or of `interval`'s, with `interval`.
    pub fn list_matches(&self, interval: Interval) -> impl Iterator<Item = (Interval, usize)> {
        let first = self.0.partition_point(|(it, _)| it.end <= interval.start);
        let nearby =
            self.0[first..].iter().copied().take_while(move |(it, _)| it.start < interval.end);
        nearby.filter(move |(it, _)| {
            2 * it.get_overlap(interval) >= it.get_duration().min(interval.get_duration())
        })
    }

    pub fn find_best_match(&self, interval: Interval) -> Option<usize> {
        let best = self.list_matches(interval).max_by_key(|(it, _)| it.get_overlap(interval));
        best.map(|(_, index)| index)
    }

    /// The intersection over the union of `interval` and its matches, from 0 to 1.
    pub fn measure_fit(&self, interval: Interval) -> f64 {
        let overlap: u64 =
            self.list_matches(interval).map(|(it, _)| it.get_overlap(interval)).sum();
        let duration: u64 = self.list_matches(interval).map(|(it, _)| it.get_duration()).sum();
        overlap as f64 / (duration + interval.get_duration() - overlap).max(1) as f64
    }

    /// Whether most of the shorter of the two is simultaneous with the other.
    pub fn is_simultaneous_with(&self, other: &Self) -> bool {
        let sum_durations = |all: &Self| all.0.iter().map(|(it, _)| it.get_duration()).sum::<u64>();
        let overlaps = other.0.iter().flat_map(|&(interval, _)| {
            self.list_matches(interval).map(move |(it, _)| it.get_overlap(interval))
        });
        2 * overlaps.sum::<u64>() > sum_durations(self).min(sum_durations(other))
    }
}
