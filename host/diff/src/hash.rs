//! Texts, names and places are compared by 64-bit hashes.

pub fn of_bytes(bytes: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(bytes)
}

/// Depends on the order of its arguments.
pub fn mix(first: u64, second: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&(u128::from(first) << 64 | u128::from(second)).to_le_bytes())
}
