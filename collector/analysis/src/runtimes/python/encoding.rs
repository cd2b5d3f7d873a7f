//! The encoding that a Python file declares in a `coding` comment (PEP 263).

use bstr::ByteSlice;
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// Python's names, without punctuation, that the Encoding Standard spells otherwise.
const LABELS: [(&str, &str); 20] = [
    ("latin", "latin1"),
    ("isolatin1", "latin1"),
    ("latin7", "iso885913"),
    ("latin8", "iso885914"),
    ("latin9", "iso885915"),
    ("latin10", "iso-8859-16"),
    ("iso885916", "iso-8859-16"),
    ("cp932", "sjis"),
    ("shiftjis", "sjis"),
    ("eucjp", "euc-jp"),
    ("ujis", "euc-jp"),
    ("iso2022jp", "iso-2022-jp"),
    ("cp936", "gbk"),
    ("euccn", "gbk"),
    ("cp949", "euc-kr"),
    ("euckr", "euc-kr"),
    ("cp950", "big5"),
    ("tis620", "tis-620"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
];

pub enum Encoding {
    Standard(&'static encoding_rs::Encoding),
    /// A code page of DOS, such as `cp437`.
    Dos(&'static TableType),
}

impl Encoding {
    /// `None` for UTF-8, and for an encoding that is not known here.
    pub fn declared<'a>(first_two_lines: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        // A declaration after a line of code does not count.
        let lines = first_two_lines.map(<[u8]>::trim_ascii_start).filter(|line| !line.is_empty());
        let name = lines.take_while(|line| line.starts_with(b"#")).find_map(name_in)?;
        // Emacs adds the kind of line end.
        let name = ["-unix", "-dos", "-mac"].iter().find_map(|end| name.strip_suffix(end)).unwrap_or(&name);
        let plain = name.replace('-', "");
        let label = LABELS.iter().find(|label| label.0 == plain).map_or(&*plain, |label| label.1);
        match [name, label].iter().find_map(|label| encoding_rs::Encoding::for_label(label.as_bytes())) {
            Some(encoding) => (encoding != encoding_rs::UTF_8).then_some(Self::Standard(encoding)),
            None => {
                DECODING_TABLE_CP_MAP.get(&plain.trim_start_matches(char::is_alphabetic).parse().ok()?).map(Self::Dos)
            }
        }
    }

    pub fn decode(&self, line: &[u8]) -> String {
        match self {
            Self::Standard(encoding) => encoding.decode_without_bom_handling(line).0.into_owned(),
            Self::Dos(table) => table.decode_string_lossy(line),
        }
    }
}

/// In lower case, with hyphens for underscores.
fn name_in(comment: &[u8]) -> Option<String> {
    let (_, rest) = comment.split_once_str("coding:").or_else(|| comment.split_once_str("coding="))?;
    let name = rest.trim_ascii_start().split(|byte| !byte.is_ascii_alphanumeric() && !b"-_.".contains(byte)).next()?;
    Some(name.to_str().ok()?.to_ascii_lowercase().replace('_', "-"))
}
