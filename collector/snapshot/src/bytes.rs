//! Reads words and text out of a process's bytes.

/// The value of an `AT_*` entry of an auxiliary vector.
pub fn auxiliary(auxv: &[u8], key: u64) -> Option<u64> {
    let mut words = words(auxv);
    std::iter::from_fn(|| words.next().zip(words.next())).find(|entry| entry.0 == key).map(|entry| entry.1)
}

/// The whole machine words in `bytes`.
pub fn words(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u64> + ExactSizeIterator + '_ {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word))
}

/// The texts in `bytes`, each of which ends in NUL.
pub fn nul_terminated(bytes: &[u8]) -> Vec<String> {
    bytes.split_inclusive(|&byte| byte == 0).map(text).collect()
}

/// The text up to the first NUL.
pub fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned()
}
