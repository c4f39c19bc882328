//! The CPUs in `nohz_full`. The kernel moves their timers to other CPUs (`get_nohz_timer_target`), so
//! a timer does not interrupt the thread that armed it there.

use core::ffi::CStr;

use super::read_file;
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicBool, AtomicU64};

const NOHZ_FULL_FILE: &CStr = c"/sys/devices/system/cpu/nohz_full";
/// CPUs from this index on share the last bit of the bitmap.
const MAX_CPU: u32 = 1_023;

/// The set is fixed at boot, so threads that race to read it store the same bits.
static BITMAP: [AtomicU64; 16] = [const { AtomicU64::new(0) }; 16];
/// Release and acquire: a thread that sees it set also sees `BITMAP`.
static HAS_BITMAP: AtomicBool = AtomicBool::new(false);

pub fn is_isolated(cpu: u32) -> bool {
    let locate = |cpu: u32| {
        (
            &BITMAP[cpu.min(MAX_CPU) as usize / 64],
            1 << (cpu.min(MAX_CPU) % 64),
        )
    };
    if !HAS_BITMAP.load(Acquire) {
        let mut list = [0; 1_024];
        // A kernel without CONFIG_NO_HZ_FULL has no such file, and `list` stays empty.
        let _ = read_file(NOHZ_FULL_FILE, &mut list);
        parse_cpu_list(&list, |cpu| {
            let (word, bit) = locate(cpu);
            word.fetch_or(bit, Relaxed);
        });
        HAS_BITMAP.store(true, Release);
    }
    let (word, bit) = locate(cpu);
    word.load(Relaxed) & bit != 0
}

/// Calls `visit` with each CPU of a list such as `1,4-7`, clamped to `MAX_CPU`.
fn parse_cpu_list(list: &[u8], mut visit: impl FnMut(u32)) {
    let (mut range_start, mut number) = (None, None);
    for &byte in list {
        if byte.is_ascii_digit() {
            number = Some((number.unwrap_or(0) * 10 + u32::from(byte - b'0')).min(MAX_CPU));
        } else if byte == b'-' {
            range_start = number.take();
        } else if let Some(last) = number.take() {
            (range_start.take().unwrap_or(last)..=last).for_each(&mut visit);
        }
    }
}

#[test]
fn cpu_lists_are_parsed() {
    let parse = |list: &str| {
        let mut cpus = Vec::new();
        parse_cpu_list(list.as_bytes(), |cpu| cpus.push(cpu));
        cpus
    };
    assert_eq!(parse("1,4-6,12\n"), [1, 4, 5, 6, 12]);
    assert_eq!(parse("1022-4095\n"), [1_022, 1_023]);
    assert!(parse("\n").is_empty() && parse("(null)\n").is_empty());
}
