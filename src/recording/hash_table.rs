//! A hash table with linear probing, over memory that its user supplies.

const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// All zero is an empty entry.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub key: (usize, usize),
    /// Never 0 in an entry that is in use.
    pub value: usize,
}

/// Returns the entry for `key`, or else the empty one in which it belongs. The number of `entries` must
/// be a power of two, and at least one of them must be empty.
#[inline]
pub fn find_entry(entries: &mut [Entry], key: (usize, usize)) -> Option<&mut Entry> {
    let hash = ((key.0 as u64).rotate_left(20) ^ key.1 as u64).wrapping_mul(MULTIPLIER);
    let mask = entries.len().wrapping_sub(1);
    let mut index = (hash >> 32) as usize & mask;
    while entries
        .get(index)
        .is_some_and(|entry| entry.value != 0 && entry.key != key)
    {
        index = (index + 1) & mask;
    }
    entries.get_mut(index)
}

/// Returns the key under which `name` is stored, or else the unused one under which it belongs.
/// `get_name` returns the name for a value. A key's first half counts hash collisions, so it is never an
/// address.
#[inline(never)]
pub fn find_name_key(
    entries: &mut [Entry],
    name: &[u8],
    get_name: &dyn Fn(usize) -> &'static [u8],
) -> (usize, usize) {
    let mut key = (0, hash_name(name) as usize);
    while find_entry(entries, key)
        .is_some_and(|entry| entry.value != 0 && get_name(entry.value) != name)
    {
        key.0 += 1;
    }
    key
}

/// FNV-1a.
pub const fn hash_name(mut name: &[u8]) -> u64 {
    let mut hash: u64 = 0xCBF2_9CE4_8422_2325;
    while let [byte, rest @ ..] = name {
        (hash, name) = ((hash ^ *byte as u64).wrapping_mul(0x100_0000_01B3), rest);
    }
    hash
}
