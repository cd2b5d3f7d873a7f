//! The memory map, as `/proc/PID/maps` gives it.

use bstr::ByteSlice;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Mapping {
    pub range: Range<u64>,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
    pub shared: bool,
    pub offset: u64,
    /// Its major and minor number.
    pub device: (u64, u64),
    pub inode: u64,
    /// A file's path, a name such as `[stack]`, or empty.
    pub path: Arc<Path>,
    pub deleted: bool,
}

impl Mapping {
    fn parse(line: &[u8], previous: Option<&Self>) -> Option<Self> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let number = |digits: &[u8], radix| u64::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        let pair = |text: &[u8], separator| {
            text.split_once_str(separator).and_then(|(one, other)| number(one, 16).zip(number(other, 16)))
        };
        let (start, end) = pair(fields.next()?, "-")?;
        let &[read, write, execute, share] = fields.next()? else { return None };
        let offset = number(fields.next()?, 16)?;
        let device = pair(fields.next()?, ":")?;
        let inode = number(fields.next()?, 10)?;
        let name = fields.next().unwrap_or_default().trim_ascii_start();
        let undeleted = name.strip_suffix(b" (deleted)");
        let path = match undeleted.unwrap_or(name) {
            same if previous.is_some_and(|previous| previous.path.as_os_str().as_bytes() == same) => {
                previous?.path.clone()
            }
            // The newline is the one byte that the kernel escapes.
            path if path.contains(&b'\\') => Path::new(OsStr::from_bytes(&path.replace("\\012", "\n"))).into(),
            path => Path::new(OsStr::from_bytes(path)).into(),
        };
        Some(Self {
            range: start..end,
            readable: read == b'r',
            writable: write == b'w',
            executable: execute == b'x',
            shared: share == b's',
            offset,
            device,
            inode,
            path,
            deleted: undeleted.is_some(),
        })
    }

    /// Its line in `/proc/PID/maps`.
    pub fn line(&self) -> Vec<u8> {
        let Self { range: Range { start, end }, offset, device: (major, minor), inode, .. } = self;
        let fields = format!("{start:x}-{end:x} {} {offset:08x} {major:02x}:{minor:02x} {inode} ", self.permissions());
        let ending = if self.deleted { " (deleted)\n" } else { "\n" };
        [fields.as_bytes(), &self.path.as_os_str().as_bytes().replace("\n", "\\012"), ending.as_bytes()].concat()
    }

    pub fn size(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn is_file(&self) -> bool {
        self.path.as_os_str().as_bytes().starts_with(b"/")
    }

    pub fn is_of_same_file(&self, other: &Self) -> bool {
        self.inode == other.inode && self.path.as_os_str() == other.path.as_os_str()
    }

    /// Reading a device's memory, such as a GPU's, can hang or have effects.
    pub fn is_device(&self) -> bool {
        let path = self.path.as_os_str().as_bytes();
        let is_plain_memory = path.starts_with(b"/dev/shm/") || path == b"/dev/zero";
        let prefixes = ["/dev/", "/sys/", "/dmabuf", "anon_inode:", "[vvar", "[vsyscall"];
        !is_plain_memory && prefixes.iter().any(|prefix| path.starts_with(prefix.as_bytes()))
    }

    /// Its permissions as the kernel spells them, such as `r-xp`.
    pub fn permissions(&self) -> String {
        let flag = |set, letter| if set { letter } else { '-' };
        let sharing = if self.shared { 's' } else { 'p' };
        [flag(self.readable, 'r'), flag(self.writable, 'w'), flag(self.executable, 'x'), sharing].iter().collect()
    }
}

/// Mappings in order of address, none empty and none overlapping. Clones share them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Maps {
    text: Arc<Vec<u8>>,
    mappings: Arc<Vec<Mapping>>,
}

impl Maps {
    /// Skips lines that are cut off, malformed or out of order: other threads may have changed the map as it was read.
    pub fn parse(text: Vec<u8>) -> Self {
        let mut mappings: Vec<Mapping> = Vec::new();
        for line in text.lines_with_terminator().filter_map(|line| line.strip_suffix(b"\n")) {
            let floor = mappings.last().map_or(0, |last| last.range.end);
            if let Some(mut mapping) = Mapping::parse(line, mappings.last()) {
                mapping.offset = mapping.offset.wrapping_add(floor.saturating_sub(mapping.range.start));
                mapping.range.start = mapping.range.start.max(floor);
                if !mapping.range.is_empty() {
                    mappings.push(mapping);
                }
            }
        }
        Self { text: text.into(), mappings: mappings.into() }
    }

    /// The same map, with mappings split so that these ranges are executable.
    pub fn with_code(&self, code: &[Range<u64>]) -> Self {
        self.with_changed(code, |mapping| mapping.executable = true)
    }

    /// The same map, with a mapping split so that this range allows no access.
    pub fn with_guard(&self, guard: Range<u64>) -> Self {
        self.with_changed(&[guard], |part| (part.readable, part.writable, part.executable) = (false, false, false))
    }

    fn with_changed(&self, ranges: &[Range<u64>], change: impl Fn(&mut Mapping)) -> Self {
        let mut text = Vec::new();
        for mapping in self.iter() {
            let inside =
                ranges.iter().flat_map(|range| [range.start, range.end]).filter(|cut| mapping.range.contains(cut));
            let mut cuts: Vec<_> = inside.chain([mapping.range.start, mapping.range.end]).collect();
            cuts.sort_unstable();
            cuts.dedup();
            for &[start, end] in cuts.array_windows() {
                let offset = mapping.offset.wrapping_add(start - mapping.range.start);
                let mut part = Mapping { range: start..end, offset, ..mapping.clone() };
                if ranges.iter().any(|range| range.contains(&start)) {
                    change(&mut part);
                }
                text.extend(part.line());
            }
        }
        Self::parse(text)
    }

    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The index of the first mapping that ends after `address`.
    pub fn position(&self, address: u64) -> usize {
        self.mappings.partition_point(|mapping| mapping.range.end <= address)
    }

    pub fn at(&self, address: u64) -> Option<&Mapping> {
        self.mappings.get(self.position(address)).filter(|mapping| mapping.range.contains(&address))
    }

    pub fn is_executable(&self, address: u64) -> bool {
        self.at(address).is_some_and(|mapping| mapping.executable)
    }
}

impl std::ops::Deref for Maps {
    type Target = [Mapping];

    fn deref(&self) -> &[Mapping] {
        &self.mappings
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_paths_are_read_and_a_cut_line_is_not() {
        let maps = Maps::parse(
            b"1000-2000 r-xp 00001000 fe:00 12    /a b/\xff\\012.so (deleted)\n\
              2000-3000 rw-s 00000000 00:00 0 \n\
              3000-4000 r--p 00000000 fe:00 13    /usr/li"
                .to_vec(),
        );
        assert_eq!(maps.len(), 2);
        assert_eq!(maps[0].path.as_os_str().as_bytes(), b"/a b/\xff\n.so");
        assert!(maps[0].deleted && maps.is_executable(0x1fff));
        assert_eq!(maps.at(0x2000).map(Mapping::permissions).as_deref(), Some("rw-s"));
        assert_eq!(maps.at(0x3000), None);
    }
}
