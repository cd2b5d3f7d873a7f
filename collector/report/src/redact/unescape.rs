//! Undoes the escapes of C, Python, Julia and Rust, so that a string is recognised however it was rendered.

/// The bytes that the text stands for, and for each of them (and for the end) where in the text it starts.
pub fn unescape(text: &str) -> (Vec<u8>, Vec<usize>) {
    let (mut bytes, mut origins, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(&byte) = text.as_bytes().get(at) {
        let escape = if byte == b'\\' { escape(&text[at + 1..], &mut bytes) } else { None };
        if escape.is_none() {
            bytes.push(byte);
        }
        origins.resize(bytes.len(), at);
        at += 1 + escape.unwrap_or(0);
    }
    origins.push(text.len());
    (bytes, origins)
}

/// Decodes what follows a backslash and returns its length.
fn escape(text: &str, bytes: &mut Vec<u8>) -> Option<usize> {
    let number = |start: usize, most: usize, radix: u32| {
        let digits = text[start..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        Some((u32::from_str_radix(&text[start..start + digits], radix).ok()?, start + digits))
    };
    let letter = *text.as_bytes().first()?;
    let (code, length) = match letter {
        b'u' if text.starts_with("u{") => number(2, 6, 16).filter(|&(_, end)| text[end..].starts_with('}'))?,
        b'u' => number(1, 4, 16)?,
        b'U' => number(1, 8, 16)?,
        b'x' => number(1, 2, 16)?,
        b'0'..=b'7' => number(0, 3, 8)?,
        b'\\' | b'"' | b'\'' | b'$' => (letter.into(), 1),
        b'e' => (0x1b, 1),
        _ => (7 + b"abtnvfr".iter().position(|&known| known == letter)? as u32, 1),
    };
    match letter {
        b'u' | b'U' => bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
        _ => bytes.push(u8::try_from(code).ok()?),
    }
    Some(length + usize::from(text.starts_with("u{")))
}
