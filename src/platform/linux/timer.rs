//! A one-shot timer whose interrupt writes to user memory, with no signal and no thread.
//!
//! `io_setup` maps an AIO completion ring into the process. An `IOCB_CMD_POLL` request on a timerfd
//! completes inside the timer's interrupt (`timerfd_triggered`, `aio_poll_wake`), and `aio_complete`
//! then stores the ring's `tail`. The request holds a reference to the timerfd, so the descriptor is
//! closed at once. All of this is in the kernel's fs/aio.c and fs/timerfd.c, from Linux 4.18 on.
//!
//! The kernel keeps its own copy of `tail`, and reads the ring's only in `io_getevents`, which is
//! never called here. So `tail` also serves as a lease. Arming replaces it with a unique token by
//! compare-and-swap, and the completion overwrites the token. A ring is therefore free again as soon as
//! its timer expires: no thread owns one, and nothing must be released when a thread exits.
//!
//! Rings are never destroyed, because `io_destroy` blocks for an RCU grace period.

use core::ffi::{c_long, c_void};
use core::ptr::{self, null_mut};

use super::isolated_cpus::is_isolated;
use super::{check_result, preserve_errno};
use crate::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use crate::platform::{KernelLong, ORPHANED_TIMER, SYS_TIMERFD_SETTIME, runtime};

const MAX_RINGS: usize = 1_024;
const AIO_RING_MAGIC: u32 = 0xA10A_10A1;
const IOCB_CMD_POLL: u16 = 5;
/// Set in every token, and in no index that the kernel stores. Tokens are even, unlike `ORPHANED_TIMER`.
const TOKEN_BIT: u32 = 1 << 31;
/// Replaces a token, and keeps the ring leased until its timer expires.
const REVOKED_TOKEN: u32 = TOKEN_BIT | 1;
const NS_PER_S: u64 = 1_000_000_000;

/// Release and acquire: a thread that loads a ring's address also sees its mapping.
static RINGS: [AtomicPtr<Ring>; MAX_RINGS] = [const { AtomicPtr::new(null_mut()) }; MAX_RINGS];
/// Relaxed: tokens only need to differ.
static TOKEN_COUNT: AtomicU32 = AtomicU32::new(0);
/// Relaxed: libc orders the registration before any later `fork`.
static HAS_FORK_HANDLER: AtomicBool = AtomicBool::new(false);

/// The start of the kernel's `struct aio_ring`. Relaxed throughout: the fields publish no other data.
#[repr(C)]
struct Ring {
    id: AtomicU32,
    capacity: AtomicU32,
    head: AtomicU32,
    tail: AtomicU32,
    magic: AtomicU32,
    compatible_features: AtomicU32,
    incompatible_features: AtomicU32,
}

/// The kernel's `struct iocb`. The two fields whose order depends on endianness are both zero.
#[derive(Default)]
#[repr(C)]
struct Request {
    data: u64,
    key_and_rw_flags: u64,
    opcode: u16,
    priority: i16,
    fd: u32,
    poll_events: u64,
    unused: [u64; 4],
}

macro_rules! system_call {
    ($($argument:expr),*) => {
        // SAFETY: each use passes integers, and pointers to locals that have the kernel's layout.
        check_result(unsafe { libc::syscall($($argument),*) }).ok()
    };
}

impl Ring {
    /// Stores `token` in `tail`, unless a timer is pending. Returns the index that it replaced.
    fn try_lease(&self, token: u32) -> Option<u32> {
        let lease = |tail| (tail & TOKEN_BIT == 0).then_some(token);
        let is_known_format = self.magic.load(Relaxed) == AIO_RING_MAGIC
            && self.incompatible_features.load(Relaxed) == 0;
        let tail = is_known_format.then(|| self.tail.try_update(Relaxed, Relaxed, lease))?;
        // Consumes the last completion. `user_refill_reqs_available` reads `head` to find free space.
        tail.ok().inspect(|&tail| self.head.store(tail, Relaxed))
    }
}

fn load_ring(slot: &AtomicPtr<Ring>) -> Option<&'static Ring> {
    // SAFETY: a slot is null or holds a ring, whose first page stays mapped for the process's life.
    unsafe { slot.load(Acquire).as_ref() }
}

/// Leases a free ring, or a new one. `first_index` spreads concurrent threads over different rings.
fn lease_ring(token: u32, first_index: usize) -> Option<(&'static Ring, u32)> {
    let try_slot = |slot: &AtomicPtr<Ring>| {
        let ring = load_ring(slot)?;
        Some((ring, ring.try_lease(token)?))
    };
    let is_filled = |slot: &&AtomicPtr<Ring>| !slot.load(Relaxed).is_null();
    let filled_slots = RINGS.iter().take_while(is_filled);
    if let Some(lease) = RINGS
        .get(first_index)
        .into_iter()
        .chain(filled_slots)
        .find_map(try_slot)
    {
        return Some(lease);
    }
    if RINGS.iter().all(|slot| is_filled(&slot)) {
        return None;
    }
    let mut context: usize = 0;
    system_call!(libc::SYS_io_setup, 1_usize, &raw mut context)?;
    let ring = ptr::with_exposed_provenance_mut::<Ring>(context);
    // A ring of an unknown format fails its lease, and fills a slot: that bounds the retries.
    let store_ring = |slot: &&AtomicPtr<Ring>| {
        slot.compare_exchange(null_mut(), ring, Release, Relaxed)
            .is_ok()
    };
    RINGS.iter().find(store_ring).and_then(try_slot)
}

/// A forked child shares the parent's rings, and gets SIGBUS from them once the parent has exited.
/// Private memory replaces each.
extern "C" fn replace_rings_in_child() {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED;
    for slot in RINGS
        .iter()
        .take_while(|slot| !slot.load(Relaxed).is_null())
    {
        let ring = slot.swap(null_mut(), Relaxed);
        // SAFETY: `ring` is the page-aligned start of a mapping that only this module uses, and is
        // written only once that is private.
        preserve_errno(|| unsafe {
            if libc::mmap(ring.cast(), size_of::<Ring>(), protection, flags, -1, 0)
                != libc::MAP_FAILED
            {
                (*ring).tail.store(ORPHANED_TIMER, Relaxed);
            }
        });
    }
}

pub fn prepare() {
    // The handler is idempotent, so threads that race may both register it.
    if !HAS_FORK_HANDLER.load(Relaxed) && runtime::register_fork_handler(replace_rings_in_child) {
        HAS_FORK_HANDLER.store(true, Relaxed);
    }
}

pub fn expire_all() {
    let revoke = |tail| (tail & TOKEN_BIT != 0).then_some(REVOKED_TOKEN);
    for ring in RINGS.iter().map_while(load_ring) {
        let _ = ring.tail.try_update(Relaxed, Relaxed, revoke);
    }
}

pub fn get_cpu() -> u32 {
    // SAFETY: `sched_getcpu` has no preconditions.
    preserve_errno(|| unsafe { libc::sched_getcpu() }) as u32
}

pub fn arm(delay_ns: u64, cpu: u32) -> Option<(&'static AtomicU32, u32)> {
    if !HAS_FORK_HANDLER.load(Relaxed) || is_isolated(cpu) {
        return None;
    }
    preserve_errno(|| {
        let clock = c_long::from(libc::CLOCK_MONOTONIC);
        let fd = system_call!(
            libc::SYS_timerfd_create,
            clock,
            c_long::from(libc::O_CLOEXEC)
        )?;
        let timer = poll_timerfd(fd, delay_ns, cpu);
        system_call!(libc::SYS_close, fd);
        timer
    })
}

fn poll_timerfd(fd: usize, delay_ns: u64, cpu: u32) -> Option<(&'static AtomicU32, u32)> {
    // An itimerspec with no interval. A delay of zero would disarm the timer.
    let expiration =
        [0, 0, delay_ns / NS_PER_S, (delay_ns % NS_PER_S).max(1)].map(|field| field as KernelLong);
    system_call!(
        SYS_TIMERFD_SETTIME,
        fd,
        0_usize,
        &raw const expiration,
        null_mut::<c_void>()
    )?;
    let token = TOKEN_COUNT.fetch_add(2, Relaxed) | TOKEN_BIT;
    let (ring, tail) = lease_ring(token, cpu as usize)?;
    let request = Request {
        opcode: IOCB_CMD_POLL,
        fd: fd as u32,
        poll_events: libc::POLLIN as u64,
        ..Request::default()
    };
    let requests = [&raw const request];
    if system_call!(
        libc::SYS_io_submit,
        ptr::from_ref(ring),
        1_usize,
        &raw const requests
    ) != Some(1)
    {
        ring.tail.store(tail, Relaxed);
        return None;
    }
    Some((&ring.tail, token))
}
