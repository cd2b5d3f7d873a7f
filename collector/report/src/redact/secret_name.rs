//! Tells from the name of a variable, flag or header whether it holds a credential.

/// These make a name secret wherever they stand in it.
const STEMS: &[&str] = &["password", "passwd", "passphrase", "secret", "credential", "apikey"];
const ENDINGS: &[&str] = &["token", "authorization", "cookie", "accesskey", "privatekey", "accountkey"];
/// These count only as a whole last word: `DB_PASS`, but not `bypass`.
const LAST_WORDS: &[&str] = &["pass", "pw", "pwd", "auth", "jwt", "dsn", "key", "creds", "pat"];
/// A name that ends so tells about a secret without holding it.
const ABOUT: &[&str] = &["file", "path", "dir", "len", "length", "size", "name", "stdin"];

pub fn is_secret_name(name: &str) -> bool {
    let is_flag = name.starts_with('-');
    let name = name.trim_start_matches('-').trim_end_matches(|last: char| last.is_ascii_digit() || last == '_');
    let bytes = name.as_bytes();
    let starts_word = |at: usize| {
        matches!(bytes[at - 1], b'_' | b'-' | b'.')
            || bytes[at - 1].is_ascii_lowercase() && bytes[at].is_ascii_uppercase()
    };
    let last_word = (1..bytes.len()).rfind(|&at| starts_word(at)).unwrap_or(0);
    let lower = name.to_ascii_lowercase();
    let word = &lower[last_word..];
    // Alone, these are a dictionary's key, Python's statement, a pattern and the working directory.
    let is_everyday = last_word == 0 && !is_flag && (matches!(word, "key" | "pass" | "pat") || name == "PWD");
    let joined = lower.replace(['_', '-'], "");
    !ABOUT.contains(&word)
        && (STEMS.iter().any(|stem| joined.contains(stem))
            || ENDINGS.iter().any(|ending| lower.ends_with(ending))
            || LAST_WORDS.contains(&word) && !is_everyday)
}
