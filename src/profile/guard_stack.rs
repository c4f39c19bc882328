//! The open guards of a profile. Closing one closes those opened after it, and closing a closed one
//! does nothing. The C header does the same inline.

use core::cell::Cell;

/// The tokens of this many of the innermost guards are kept.
pub const GUARD_SLOTS: u32 = 32;

/// A guard's token is its serial number above its depth, which is 1 for the outermost.
#[repr(C, align(8))]
pub struct GuardStack {
    /// Shifted as it is in a token.
    pub(crate) serial: Cell<u64>,
    pub(crate) depth: Cell<u32>,
    /// By depth, modulo `GUARD_SLOTS`: the token of the last guard that was opened there.
    pub(crate) tokens: [Cell<u64>; GUARD_SLOTS as usize],
}

impl GuardStack {
    pub const fn new() -> Self {
        Self {
            depth: Cell::new(0),
            serial: Cell::new(0),
            tokens: [const { Cell::new(0) }; GUARD_SLOTS as usize],
        }
    }

    #[inline(always)]
    pub fn open(&self) -> u64 {
        let (depth, serial) = (
            self.depth.get().wrapping_add(1),
            self.serial.get().wrapping_add(1 << 32),
        );
        let token = serial | u64::from(depth);
        self.depth.set(depth);
        self.serial.set(serial);
        self.tokens[(depth % GUARD_SLOTS) as usize].set(token);
        token
    }

    /// Returns whether the guard was open.
    #[inline(always)]
    pub fn close(&self, token: u64) -> bool {
        let depth = token as u32;
        let last_token = self.tokens[(depth % GUARD_SLOTS) as usize].get();
        // If a guard at another depth has taken the slot, the depth alone decides.
        let is_open = depth.wrapping_sub(1) < self.depth.get()
            && (last_token == token || last_token as u32 != depth);
        if is_open {
            self.depth.set(depth.wrapping_sub(1));
        }
        is_open
    }
}

#[test]
fn guards_match_a_reference_stack() {
    let mut random = crate::work_clock::Random::new(1);
    let (stack, mut open_tokens, mut all_tokens) = (GuardStack::new(), Vec::new(), Vec::new());
    for _ in 0..100_000 {
        if all_tokens.is_empty()
            || random.generate_below(2) == 0 && open_tokens.len() < GUARD_SLOTS as usize
        {
            open_tokens.push(stack.open());
            all_tokens.extend(open_tokens.last());
            continue;
        }
        let age = random.generate_below(all_tokens.len().min(40) as u32) as usize;
        let token = all_tokens[all_tokens.len() - 1 - age];
        let index = open_tokens
            .iter()
            .position(|&open_token| open_token == token);
        assert_eq!(stack.close(token), index.is_some());
        open_tokens.truncate(index.unwrap_or(usize::MAX));
    }
}

#[test]
fn deep_guards_close_in_order() {
    let stack = GuardStack::new();
    let tokens: Vec<_> = (0..1_000).map(|_| stack.open()).collect();
    assert!(
        tokens
            .iter()
            .rev()
            .all(|&token| stack.close(token) && !stack.close(token))
    );
}
