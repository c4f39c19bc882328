//! Reads a clock back to back, and counts the differences.

use std::collections::BTreeMap;
use std::time::Duration;

use instrtime::{Instant, OsClock, Reference};

use crate::progress::Progress;

/// Reads are counted a batch at a time, so that the counting is no part of their cost.
const BATCH_SIZE: usize = 2048;
const SMALL_DELTA_NS: usize = 4096;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub enum Read {
    System,
    Ordered,
    Fast,
    Coarse,
}

impl Read {
    pub const ALL: [Self; 4] = [Self::System, Self::Ordered, Self::Fast, Self::Coarse];

    pub fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Ordered => "ordered",
            Self::Fast => "fast",
            Self::Coarse => "coarse",
        }
    }

    fn fill(self, batch: &mut [i64]) {
        match self {
            Self::System => batch.fill_with(|| OsClock.now_ns() as i64),
            Self::Ordered => batch.fill_with(|| Instant::now().as_nanos()),
            Self::Fast => batch.fill_with(|| Instant::now_fast().as_nanos()),
            Self::Coarse => batch.fill_with(|| Instant::now_coarse().as_nanos()),
        }
    }

    pub fn time(self, duration: Duration, progress: &Progress) -> Timing {
        let mut timing = Timing {
            read: self,
            cost_ns: 0.0,
            step_back_count: 0,
            deltas: BTreeMap::new(),
        };
        let mut small_deltas = vec![0; SMALL_DELTA_NS];
        let (mut batch, mut latest) = (vec![0; BATCH_SIZE], i64::MIN);
        let (mut read_count, mut read_duration, mut next_progress) =
            (0, Duration::ZERO, Duration::ZERO);
        let start = std::time::Instant::now();
        while read_count == 0 || start.elapsed() < duration {
            if start.elapsed() >= next_progress {
                progress.show(self.name(), start.elapsed().div_duration_f64(duration));
                next_progress += PROGRESS_INTERVAL;
            }
            let batch_start = std::time::Instant::now();
            self.fill(&mut batch);
            read_duration += batch_start.elapsed();
            read_count += BATCH_SIZE as u64;
            timing.step_back_count += u64::from(batch[0] < latest);
            latest = batch[BATCH_SIZE - 1];
            // Counting runs of one delta saves a store for each, and the coarse read has long ones.
            let deltas: Vec<i64> = batch.windows(2).map(|pair| pair[1] - pair[0]).collect();
            for run in deltas.chunk_by(|a, b| a == b) {
                *match usize::try_from(run[0]) {
                    Err(_) => &mut timing.step_back_count,
                    Ok(ns) if ns < SMALL_DELTA_NS => &mut small_deltas[ns],
                    Ok(ns) => timing.deltas.entry(ns as u64).or_default(),
                } += run.len() as u64;
            }
        }
        timing
            .deltas
            .extend((0..).zip(small_deltas).filter(|&(_, count)| count > 0));
        timing.cost_ns = read_duration.as_nanos() as f64 / read_count as f64;
        timing
    }
}

pub struct Timing {
    pub read: Read,
    pub cost_ns: f64,
    pub step_back_count: u64,
    /// How often each difference between successive reads occurred.
    deltas: BTreeMap<u64, u64>,
}

pub struct Row {
    pub ns: u64,
    pub count: u64,
    pub percent: f64,
    pub running_percent: f64,
}

impl Timing {
    pub fn count_deltas(&self) -> u64 {
        self.deltas.values().sum()
    }

    fn build_rows(
        &self,
        counts: impl IntoIterator<Item = (u64, u64)>,
    ) -> impl Iterator<Item = Row> {
        let total = self.count_deltas().max(1) as f64;
        counts.into_iter().scan(0, move |running, (ns, count)| {
            *running += count;
            let percent = |count| 100.0 * count as f64 / total;
            Some(Row {
                ns,
                count,
                percent: percent(count),
                running_percent: percent(*running),
            })
        })
    }

    /// A row for each power of two that has any deltas; `ns` is its upper limit.
    pub fn build_histogram(&self) -> Vec<Row> {
        let mut buckets = BTreeMap::new();
        for (ns, count) in &self.deltas {
            *buckets.entry((ns + 1).next_power_of_two() - 1).or_default() += count;
        }
        self.build_rows(buckets).collect()
    }

    /// Most frequent first, through the row that reaches `cutoff` percent.
    pub fn list_most_frequent(&self, cutoff: f64) -> Vec<Row> {
        let mut deltas: Vec<(u64, u64)> = self.deltas.clone().into_iter().collect();
        deltas.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let mut rows: Vec<Row> = self.build_rows(deltas).collect();
        rows.truncate(rows.partition_point(|row| row.running_percent < cutoff) + 1);
        rows
    }
}

/// How far ordered reads lay outside a bracket of two OS clock reads.
pub struct Offset {
    pub max_ns: u64,
    pub read_count: u64,
}

impl Offset {
    pub fn measure(duration: Duration) -> Self {
        let mut offset = Self {
            max_ns: 0,
            read_count: 0,
        };
        let start = std::time::Instant::now();
        while offset.read_count == 0 || start.elapsed() < duration {
            let (before, ns, after) = (
                OsClock.now_ns(),
                Instant::now().as_nanos() as u64,
                OsClock.now_ns(),
            );
            offset.max_ns = offset
                .max_ns
                .max(before.saturating_sub(ns))
                .max(ns.saturating_sub(after));
            offset.read_count += 1;
        }
        offset
    }
}
