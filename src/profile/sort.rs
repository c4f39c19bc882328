//! Sorting with no allocation and no panic path, which `core`'s sorts would bring into the archive.

use crate::atomic::{AtomicU64, Ordering::Relaxed};

/// Heapsort of the items at `0..length`, into ascending order of their keys.
#[inline(never)]
pub fn sort_by_index(
    length: usize,
    get_key: &dyn Fn(usize) -> (u64, u64),
    swap: &dyn Fn(usize, usize),
) {
    let sift_down = |mut parent: usize, end: usize| {
        while 2 * parent + 1 < end {
            let left = 2 * parent + 1;
            let child = left + usize::from(left + 1 < end && get_key(left) < get_key(left + 1));
            if get_key(parent) >= get_key(child) {
                break;
            }
            swap(parent, child);
            parent = child;
        }
    };
    (0..length / 2)
        .rev()
        .for_each(|parent| sift_down(parent, length));
    for end in (1..length).rev() {
        swap(0, end);
        sift_down(0, end);
    }
}

/// Storage for one key. Relaxed: a sort has exclusive use of its entries.
pub struct SortEntry(AtomicU64, AtomicU64);

impl SortEntry {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0), AtomicU64::new(0))
    }

    fn get(&self) -> (u64, u64) {
        (self.0.load(Relaxed), self.1.load(Relaxed))
    }

    fn set(&self, key: (u64, u64)) {
        self.0.store(key.0, Relaxed);
        self.1.store(key.1, Relaxed);
    }
}

/// `capacity` entries, which must be at least 2.
pub struct SortBuffer<'a> {
    pub capacity: usize,
    pub get_entry: &'a dyn Fn(usize) -> Option<&'a SortEntry>,
}

impl SortBuffer<'_> {
    fn get(&self, index: usize) -> (u64, u64) {
        (self.get_entry)(index).map_or((0, 0), SortEntry::get)
    }

    fn set(&self, index: usize, key: (u64, u64)) {
        (self.get_entry)(index).inspect(|entry| entry.set(key));
    }

    fn sort(&self, length: usize) {
        sort_by_index(length, &|index| self.get(index), &|first, second| {
            let key = self.get(first);
            self.set(first, self.get(second));
            self.set(second, key);
        });
    }

    /// Visits at most `max_count` distinct `keys` in ascending order. That takes one pass over them if
    /// they fit the buffer, and otherwise one pass for each half of a buffer.
    pub fn visit_in_order(
        &self,
        keys: impl Iterator<Item = (u64, u64)> + Clone,
        max_count: usize,
        mut visit: impl FnMut((u64, u64)),
    ) {
        let (mut last_key, mut remaining_count) = (None, max_count);
        while remaining_count > 0 {
            // Keys from `limit` on are left for a later pass.
            let (mut length, mut limit) = (0, None);
            for key in keys.clone().filter(|&key| Some(key) > last_key) {
                if length == self.capacity {
                    self.sort(length);
                    length /= 2;
                    limit = Some(self.get(length));
                }
                if limit.is_none_or(|limit| key < limit) {
                    self.set(length, key);
                    length += 1;
                }
            }
            self.sort(length);
            for key in (0..length.min(remaining_count)).map(|index| self.get(index)) {
                visit(key);
                (last_key, remaining_count) = (Some(key), remaining_count - 1);
            }
            if limit.is_none() {
                break;
            }
        }
    }
}

#[test]
fn keys_are_visited_in_order_with_any_capacity() {
    let mut random = crate::work_clock::Random::new(1);
    let keys: Vec<_> = (0..500)
        .map(|index| (u64::from(random.generate_below(100)), index))
        .collect();
    let mut expected = keys.clone();
    expected.sort_unstable();
    for capacity in [2, 3, 64, 500, 501] {
        let entries: Vec<_> = (0..capacity).map(|_| SortEntry::new()).collect();
        let mut visited = Vec::new();
        let buffer = SortBuffer {
            capacity,
            get_entry: &|index| entries.get(index),
        };
        buffer.visit_in_order(keys.iter().copied(), keys.len(), |key| visited.push(key));
        assert_eq!(visited, expected);
    }
}
