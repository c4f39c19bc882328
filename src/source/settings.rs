//! Everything that the choice of source depends on, and that choice.
//!
//! It all fits in one atomic word, a byte to a field. One word needs no lock, so the first read can
//! probe from a signal handler, and racing probes are harmless.

use super::name::Source;
use super::reason::Reason;
use crate::atomic::{AtomicU64, Ordering::Relaxed};
use crate::platform::{CounterFacts, Fence};

/// An enum that is stored as a byte, with the list of variants that reads it back.
macro_rules! byte_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$variant_doc])* $variant,)* }

        impl $name {
            const ALL: &[Self] = &[$(Self::$variant,)*];
        }
    };
}

byte_enum! {
    /// What the kernel's clocksource implies about the counter.
    ClocksourceStatus {
        None,
        Unreadable,
        Mismatch,
        Trusted,
        /// The kernel uses a paravirtual clock, and still offers the counter.
        Offered,
    }
}

byte_enum! {
    /// How the counter has behaved in this process.
    Health {
        Good,
        Erratic,
        Slow,
    }
}

byte_enum! {
    /// The counter's guarantees, according to the CPU.
    Hardware {
        NoCounter,
        VaryingRate,
        Invariant,
        /// Invariant, and with TSC_ADJUST to synchronize the cores.
        Adjustable,
    }
}

impl Hardware {
    pub fn from_counter(counter: Option<CounterFacts>) -> Self {
        match counter {
            None => Self::NoCounter,
            Some(facts) if !facts.invariant => Self::VaryingRate,
            Some(facts) if !facts.tsc_adjust => Self::Invariant,
            Some(_) => Self::Adjustable,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub requested: Source,
    /// The program chose `requested`, which overrides the environment.
    pub requested_by_call: bool,
    pub hardware: Hardware,
    pub fence: Fence,
    pub clocksource_status: ClocksourceStatus,
    pub health: Health,
}

impl Settings {
    pub fn select_reason(&self) -> Reason {
        match (
            self.requested,
            self.hardware,
            self.clocksource_status,
            self.health,
        ) {
            (Source::System, ..) => Reason::SystemRequested,
            (_, Hardware::NoCounter, ..) => Reason::NoCounter,
            (Source::Tsc, ..) => Reason::TscRequested,
            (_, _, ClocksourceStatus::Mismatch, _) => Reason::KernelVeto,
            (_, Hardware::VaryingRate, ..) => Reason::NotInvariant,
            // It may be a mismatch, which TSC_ADJUST must not override.
            (_, _, ClocksourceStatus::Unreadable, _) => Reason::VerdictUnreadable,
            (_, Hardware::Invariant, ClocksourceStatus::None, _) => Reason::NobodyVouches,
            (.., Health::Erratic) => Reason::CounterErratic,
            (.., Health::Slow) => Reason::CounterSlow,
            (.., ClocksourceStatus::None, Health::Good) => Reason::CpuVouchesForCounter,
            (.., ClocksourceStatus::Offered, Health::Good) => Reason::KernelOffersCounter,
            (.., ClocksourceStatus::Trusted, Health::Good) => Reason::KernelTrustsCounter,
        }
    }

    /// The first byte is the effective source, so that a read need not unpack the rest. That is
    /// never `auto`, so a word of zero means that nothing has been probed.
    fn pack(&self) -> u64 {
        const _: () = assert!(Source::Auto as u8 == 0);
        u64::from_le_bytes([
            self.select_reason().source() as u8,
            self.requested as u8,
            self.requested_by_call.into(),
            self.hardware as u8,
            self.fence as u8,
            self.clocksource_status as u8,
            self.health as u8,
            0,
        ])
    }

    fn unpack(word: u64) -> Self {
        fn decode_variant<T: Copy>(variants: &[T], byte: u8, otherwise: T) -> T {
            variants
                .get(usize::from(byte))
                .copied()
                .unwrap_or(otherwise)
        }
        let [
            _,
            requested,
            by_call,
            hardware,
            fence,
            clocksource_status,
            health,
            _,
        ] = word.to_le_bytes();
        Self {
            requested: decode_variant(&Source::ALL, requested, Source::Auto),
            requested_by_call: by_call != 0,
            hardware: decode_variant(Hardware::ALL, hardware, Hardware::NoCounter),
            fence: decode_variant(&[Fence::Lfence, Fence::Rdtscp], fence, Fence::Mfence),
            clocksource_status: decode_variant(
                ClocksourceStatus::ALL,
                clocksource_status,
                ClocksourceStatus::Mismatch,
            ),
            health: decode_variant(Health::ALL, health, Health::Erratic),
        }
    }
}

/// Relaxed throughout: the word is complete in itself, and a thread that changes the source
/// then moves the timeline's head, which orders the change before later reads.
pub struct SharedSettings(AtomicU64);

impl SharedSettings {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// `None` until the first probe.
    #[inline]
    pub fn uses_counter(&self) -> Option<bool> {
        let word = self.0.load(Relaxed);
        (word != 0).then_some(word as u8 == Source::Tsc as u8)
    }

    pub fn get(&self) -> Settings {
        Settings::unpack(self.0.load(Relaxed))
    }

    /// Keeps what a racing probe or request has stored.
    pub fn set_if_unprobed(&self, settings: &Settings) {
        let _ = self
            .0
            .compare_exchange(0, settings.pack(), Relaxed, Relaxed);
    }

    pub fn update(&self, change: impl Fn(Settings) -> Settings) {
        self.0.update(Relaxed, Relaxed, |word| {
            change(Settings::unpack(word)).pack()
        });
    }
}
