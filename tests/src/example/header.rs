//! The header and the embedded files of an example. `examples/README.md` describes the language.

/// The `key: value` lines that follow the first empty line of the opening comment.
pub fn directives(source: &str) -> Vec<(&str, &str)> {
    let marker = if source.starts_with('#') { "#" } else { "//" };
    let comment = source.lines().map_while(|line| line.strip_prefix(marker)).map(str::trim);
    let lines = comment.skip_while(|line| !line.is_empty()).filter(|line| !line.is_empty());
    lines.map(|line| line.split_once(": ").unwrap_or((line, ""))).collect()
}

/// The name and text of each file that lies between a line that ends in `--- NAME` and one that starts with `---`.
pub fn embedded_files(source: &str) -> Vec<(&str, String)> {
    let mut files = Vec::new();
    let mut open: Option<(&str, String)> = None;
    for line in source.lines() {
        if line.starts_with("---") {
            files.extend(open.take());
        }
        match (&mut open, line.split_once("--- ")) {
            (Some((_, text)), _) => text.extend([line, "\n"]),
            (None, Some((_, name))) if name.starts_with(|first: char| first.is_alphanumeric() || first == '_') => {
                open = Some((name, String::new()));
            }
            _ => {}
        }
    }
    files
}

/// Splits `text` into what precedes ` keyword ` and what follows it.
pub fn split_at_keyword<'a>(text: &'a str, keyword: &str) -> (&'a str, Option<&'a str>) {
    text.split_once(&format!(" {keyword} ")).map_or((text, None), |(before, after)| (before, Some(after)))
}

pub fn first_word(text: &str) -> (&str, &str) {
    text.split_once(' ').unwrap_or((text, ""))
}
