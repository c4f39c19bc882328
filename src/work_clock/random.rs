//! A pseudorandom number generator, for the times of samples and calibration windows.

/// Knuth's MMIX linear congruential generator. Only its upper bits are used, which have long periods.
#[derive(Clone, Copy)]
pub struct Random(u64);

impl Random {
    pub const fn new(seed: u64) -> Self {
        Self(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15))
    }

    /// Returns a uniformly distributed integer in `0..limit`.
    #[inline]
    pub fn generate_below(&mut self, limit: u32) -> u32 {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * u64::from(limit)) >> 32) as u32
    }
}
