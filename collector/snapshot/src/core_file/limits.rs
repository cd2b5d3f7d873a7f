//! Refuses input that is small when it is compressed, but would fill the memory when it is parsed.

const MOST_JSON_BYTES: usize = 256 << 20;
const MOST_STRING_BYTES: usize = 8 << 20;
const MOST_JSON_VALUES: usize = 8_000_000;
/// This limits the entries of all lists together. An entry of two bytes can become a structure of hundreds.
const MOST_LIST_ENTRIES: usize = 1_000_000;

#[derive(Debug, thiserror::Error)]
#[error("it has more than {limit} {what}, which is the most that lastgasp reads")]
pub struct TooLarge {
    limit: usize,
    what: &'static str,
}

pub fn at_most(count: usize, limit: usize, what: &'static str) -> Result<(), TooLarge> {
    if count > limit { Err(TooLarge { limit, what }) } else { Ok(()) }
}

/// Measures JSON without building any of it, and stops at the first limit that it passes.
pub fn check_json_size(json: &[u8]) -> Result<(), TooLarge> {
    at_most(json.len(), MOST_JSON_BYTES, "bytes of JSON")?;
    let (mut open, mut values, mut entries) = (Vec::new(), 0, 0);
    let mut bytes = json.iter().enumerate();
    while let Some((start, &byte)) = bytes.next() {
        match byte {
            b'"' => {
                while let Some((at, &byte)) = bytes.next().filter(|&(_, &byte)| byte != b'"') {
                    at_most(at - start, MOST_STRING_BYTES, "bytes in one string")?;
                    if byte == b'\\' {
                        bytes.next();
                    }
                }
            }
            b']' | b'}' => drop(open.pop()),
            b'[' | b'{' | b',' => {
                open.extend((byte != b',').then_some(byte));
                values += 1;
                entries += usize::from(open.last() == Some(&b'[') && json.get(start + 1) != Some(&b']'));
                at_most(values, MOST_JSON_VALUES, "JSON values")?;
                at_most(entries, MOST_LIST_ENTRIES, "entries in its lists")?;
            }
            _ => {}
        }
    }
    Ok(())
}
