//! Marks the archive as fit for a shadow stack. A linker drops a program's mark if one object lacks it.
//!
//! Rust's calls and returns always pair up. It does not mark the targets of indirect branches, so that
//! other property cannot be claimed.

/// GNU_PROPERTY_X86_FEATURE_1_AND with SHSTK, or GNU_PROPERTY_AARCH64_FEATURE_1_AND with GCS.
const PROPERTY: (u32, u32) = match cfg!(target_arch = "aarch64") {
    true => (0xC000_0000, 4),
    false => (0xC000_0002, 2),
};

core::arch::global_asm!(
    ".pushsection .note.gnu.property, \"a\", %note",
    ".balign {word}",
    // The lengths of the name and of what follows it, and NT_GNU_PROPERTY_TYPE_0.
    ".long 4, 8 + {word}, 5",
    ".asciz \"GNU\"",
    ".long {kind}, 4, {bits}",
    ".balign {word}",
    ".popsection",
    word = const size_of::<usize>(),
    kind = const PROPERTY.0,
    bits = const PROPERTY.1,
);
