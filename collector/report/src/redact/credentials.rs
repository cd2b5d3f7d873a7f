//! Finds credentials in messages, source lines and command lines, by their label or their shape.

use super::secret_name::is_secret_name;
use super::{WITHHELD, is_quote, is_word, masked, run_length};
use std::borrow::Cow;
use std::ops::Range;

pub const MASK: &str = "***";
const SHORTEST_KEY: usize = 16;

/// How the keys of well-known services begin.
#[rustfmt::skip]
const KEY_PREFIXES: &[&str] = &[
    "AKIA", "ASIA", "AIza", "ya29.", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "hf_", "sk-",
    "sk_live_", "sk_test_", "rk_live_", "xoxa-", "xoxb-", "xoxp-", "xoxs-", "xapp-", "pypi-", "npm_", "dop_v1_", "eyJ",
];

/// The text with its credentials masked.
pub fn credentials(text: &str) -> Cow<'_, str> {
    masked(text, find(text).into_iter().map(|secret| (secret, MASK)).collect())
}

/// Where the credentials are.
pub fn find(text: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let (mut secrets, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let end = at + run_length(&bytes[at..], is_name);
        let secret = match bytes[at] {
            b'@' => url_password(bytes, at),
            _ if end > at => known_key(text, at..end).or_else(|| labelled(text, at..end)),
            _ => None,
        };
        at = end.max(at + 1);
        if let Some(secret) = secret.filter(|secret| !secret.is_empty() && text.get(secret.clone()) != Some(WITHHELD)) {
            at = at.max(secret.end);
            secrets.push(secret);
        }
    }
    secrets
}

/// Where a word mixes letters and digits as keys and passwords do, or a URL goes on past its host. Most of these are
/// harmless, so this is only for text that leaves the machine.
pub fn find_possible(text: &str) -> Vec<Range<usize>> {
    const SHORTEST: usize = 8;
    let bytes = text.as_bytes();
    let (mut found, mut at) = (Vec::new(), 0);
    while at < bytes.len() {
        let word = &bytes[at..][..run_length(&bytes[at..], |byte| byte.is_ascii_alphanumeric())];
        let is_mixed = word.iter().any(u8::is_ascii_digit) && word.iter().any(u8::is_ascii_alphabetic);
        if word.len() >= SHORTEST && is_mixed && !word.starts_with(b"0x") {
            found.push(at..at + word.len());
        }
        at += word.len().max(1);
    }
    found.extend(text.match_indices("://").filter_map(|(at, separator)| {
        let host = at + separator.len();
        let end = host + run_length(&bytes[host..], |byte| !ends_value(byte));
        Some(host + text[host..end].find(['/', '?'])? + 1..end).filter(|path| !path.is_empty())
    }));
    found
}

/// The arguments with their credentials masked.
pub fn masked_arguments(arguments: &[String]) -> Vec<String> {
    let mask = |(argument, secrets): (&str, Vec<_>)| {
        masked(argument, secrets.into_iter().map(|secret| (secret, MASK)).collect()).into_owned()
    };
    in_arguments(arguments).map(mask).collect()
}

/// Each argument, and where its credentials are. A labelled one reaches to the argument's end, spaces and all.
pub fn in_arguments(arguments: &[String]) -> impl Iterator<Item = (&str, Vec<Range<usize>>)> {
    let is_secret = |name: &str| name.bytes().all(|byte| is_name(byte) || byte == b'.') && is_secret_name(name);
    let previous = std::iter::once("").chain(arguments.iter().map(String::as_str));
    previous.zip(arguments).map(move |(previous, argument)| {
        let start = match (argument.split_once('='), argument.split_once(':')) {
            _ if previous.starts_with('-') && is_secret(previous) && !argument.starts_with("--") => 0,
            (Some((name, _)), _) if is_secret(name) => name.len() + 1,
            (_, Some((user, _))) if matches!(previous, "-u" | "--user") || user.starts_with("--user=") => {
                user.len() + 1
            }
            _ => return (argument.as_str(), find(argument)),
        };
        (argument.as_str(), std::iter::once(start..argument.len()).collect())
    })
}

fn is_name(byte: u8) -> bool {
    is_word(byte) || byte == b'-'
}

fn ends_value(byte: u8) -> bool {
    byte.is_ascii_whitespace() || is_quote(byte) || byte == b'`'
}

fn known_key(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    const MOST_PARTS: usize = 8;
    let name = &text[word.clone()];
    if name.starts_with("KEY-----") && text[..word.start].ends_with("PRIVATE ") {
        return Some(word.end..text.len());
    }
    if name.len() < SHORTEST_KEY && !text[word.end..].starts_with('.') {
        return None;
    }
    let parts = std::iter::once(0).chain(name.match_indices('-').map(|(at, _)| at + 1));
    parts.take(MOST_PARTS).find_map(|at| key_at(text, word.start + at))
}

fn key_at(text: &str, start: usize) -> Option<Range<usize>> {
    let rest = &text[start..];
    let prefix = KEY_PREFIXES.iter().find(|prefix| rest.starts_with(**prefix))?;
    let body = &rest.as_bytes()[prefix.len()..];
    let body = &body[..run_length(body, |byte| is_name(byte) || byte == b'.')];
    // An identifier such as `hf_hub_download_with_retries` is made of short words.
    let is_random = body.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| part.len() >= SHORTEST_KEY)
        || body.len() >= SHORTEST_KEY && body.iter().filter(|byte| byte.is_ascii_digit()).count() >= 4;
    is_random.then(|| start..start + prefix.len() + body.len())
}

/// The password of `user:password@host`, or the token of `scheme://token@host`.
fn url_password(bytes: &[u8], at_sign: usize) -> Option<Range<usize>> {
    const LONGEST: usize = 512;
    let length = bytes[..at_sign].iter().rev().take(LONGEST).take_while(|&&byte| !ends_value(byte)).count();
    let word = at_sign - length;
    let authority = bytes[word..at_sign].windows(3).rposition(|three| three == b"://").map(|at| word + at + 3);
    let start = authority.unwrap_or(word);
    let user = &bytes[start..at_sign];
    match user.iter().position(|&byte| byte == b':') {
        // `std::terminate()@plt` and `host:8080/@scope` hold no password.
        Some(colon) if user.get(colon + 1) == Some(&b':') || user[..colon].contains(&b'/') => None,
        // The token of `https://token:@host` stands where a user would.
        Some(colon) if authority.is_some() && matches!(&user[colon + 1..], b"" | b"x-oauth-basic") => {
            Some(start..start + colon)
        }
        Some(colon) => {
            let port = run_length(&user[colon + 1..], |byte| byte.is_ascii_digit());
            (port == 0 || user.get(colon + 1 + port) != Some(&b'/')).then_some(start + colon + 1..at_sign)
        }
        None => (authority.is_some() && user.len() >= SHORTEST_KEY && !user.contains(&b'/')).then_some(start..at_sign),
    }
}

/// The value that follows a word such as `password`, `--token` or `Bearer`.
fn labelled(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let in_query = text[..word.start].ends_with(['?', '&']) && rest.starts_with('=');
    let takes_next_word = name.starts_with('-') || text[..word.start].ends_with("#define ");
    let value = if name.eq_ignore_ascii_case("bearer") {
        rest.starts_with(' ').then(|| quoted_or_bare(rest, 1))?
    } else if in_query && (is_secret_name(name) || matches!(name, "key" | "sig") || name.ends_with("Signature")) {
        1..run_length(rest.as_bytes(), |byte| !ends_value(byte) && byte != b'&')
    } else if name == "PWD" && rest.starts_with('=') && !rest.starts_with("=/") {
        // ODBC's password has the name of the working directory.
        1..run_length(rest.as_bytes(), |byte| !ends_value(byte) && byte != b';')
    } else if let Some(colon) = prose_label(text, word.clone()) {
        quoted_or_bare(rest, colon)
    } else if let Some(tuple) = ["=(", " = (", "=[", " = ["].iter().find(|opening| rest.starts_with(**opening))
        && rest[tuple.len()..].starts_with(['"', '\''])
    {
        is_secret_name(name).then(|| tuple.len()..rest.rfind(['"', '\'']).unwrap_or(0) + 1)?
    } else if takes_next_word && rest.starts_with(' ') && !rest.starts_with(" --") {
        is_secret_name(name).then(|| quoted_or_bare(rest, 1))?
    } else {
        let quote = assigned_quote(rest);
        let operator = [" = ", "=", "\": ", ": ", ":"].into_iter().find(|operator| rest.starts_with(operator));
        // The name is checked first. Measuring a value after each word of a long search path would take quadratic time.
        ((quote.is_some() || operator.is_some()) && is_secret_name(name)).then_some(())?;
        quote.map(|quote| quoted_or_bare(rest, quote)).or_else(|| assigned_word(rest, operator?))?
    };
    Some(word.end + value.start..word.end + value.end)
}

/// How far after the word the value starts in `API key: x`, `token provided: x` and the like.
fn prose_label(text: &str, word: Range<usize>) -> Option<usize> {
    const VERBS: &[&str] = &[" provided: ", " given: ", " supplied: ", " used: ", " is: ", " was: "];
    const KINDS_OF_KEY: &[&str] = &["api", "access", "secret", "private", "license"];
    let (name, rest) = (&text[word.clone()], &text[word.end..]);
    let is_key = name.eq_ignore_ascii_case("key") && {
        let before = text[..word.start].rsplit(' ').nth(1).unwrap_or_default();
        KINDS_OF_KEY.iter().any(|kind| kind.eq_ignore_ascii_case(before))
    };
    let label = VERBS.iter().chain(is_key.then_some(&": ")).find(|label| rest.starts_with(**label))?;
    (is_key || is_secret_name(name)).then_some(label.len())
}

/// Where the string opens in ` = "…"`, `"] = "…"`, `: &str = "…"`, `, "…"` and the like.
fn assigned_quote(rest: &str) -> Option<usize> {
    let bytes = rest.as_bytes();
    let closing = run_length(bytes, |byte| is_quote(byte) || byte == b'\\').min(2);
    let in_gap = |byte| is_word(byte) || b" =:,>![]&(\\".contains(&byte);
    let quote = closing + run_length(&bytes[closing..bytes.len().min(closing + 32)], in_gap);
    let gap = &rest[closing..quote];
    let operator = gap.trim_end_matches(['\\', 'b', 'r', 'f', 'u', 'L']).trim_end();
    // After a comma and a name, the string belongs to that name.
    let is_assigned =
        matches!(operator, "," | ":" | "]:" | "(") || operator.ends_with(['=', '>']) && !operator.contains([',', '(']);
    (is_assigned && is_quote(*bytes.get(quote)?)).then_some(quote)
}

/// The word in `=word` or `: word`, unless it is plainly code.
fn assigned_word(rest: &str, operator: &str) -> Option<Range<usize>> {
    let mut value = quoted_or_bare(rest, operator.len());
    if matches!(&rest[value.clone()], "Bearer" | "bearer" | "Basic" | "Token" | "token") {
        value = quoted_or_bare(rest, (value.end + 1).min(rest.len()));
    }
    let word = rest.get(value.clone())?.trim_end_matches([',', ';', ')', '.']);
    let is_code = word.starts_with(['=', ':'])
        || matches!(word, "" | "None" | "NULL" | "nullptr" | "nothing" | "True" | "False" | "0x0" | "str")
        || operator == " = " && (word.contains(['(', '[', '>']) || !word.contains(|c: char| c.is_ascii_digit()));
    (!is_code).then_some(value)
}

/// The inside of the string that opens at `start`, else the word there.
pub fn quoted_or_bare(text: &str, start: usize) -> Range<usize> {
    let bytes = text.as_bytes();
    let Some(&quote) = bytes.get(start).filter(|&&byte| is_quote(byte)) else {
        return start..start + run_length(&bytes[start..], |byte| !ends_value(byte));
    };
    let start = start + if bytes[start..].starts_with(&[quote; 3]) { 3 } else { 1 };
    let mut end = start;
    while end < bytes.len() && bytes[end] != quote {
        end += if bytes[end] == b'\\' { 2 } else { 1 };
    }
    start..end.min(bytes.len())
}
