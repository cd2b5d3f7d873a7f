//! Finds separate debug files, where gdb would.

use super::{ProcessFiles, Root};
use lastgasp_analysis::Link;
use lastgasp_analysis::image::Image;
use std::path::{Path, PathBuf};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

impl ProcessFiles<'_> {
    pub(super) fn find_debug_file(&self, link: Link, from: &Path) -> Option<&'static Image> {
        let folder = from.parent().unwrap_or(Path::new("/"));
        let has_id = |image: &Image, id: &str| image.build_id().as_deref() == Some(id);
        match link {
            Link::BuildId(id) => self.first(by_build_id(id), |image| has_id(image, id)),
            Link::Checksum { name, crc, build_id } => {
                let mirrored = Path::new(SYSTEM_FOLDER).join(folder.strip_prefix("/").unwrap_or(folder));
                let places = [folder.to_owned(), folder.join(".debug"), mirrored].map(|folder| folder.join(name));
                // The checksum means reading the whole file, so it is the last resort.
                let matches =
                    |image: &Image| build_id.map_or_else(|| crc32fast::hash(image.data) == crc, |id| has_id(image, id));
                self.first(places.into_iter().filter(|place| place != from), matches)
            }
            Link::Supplementary { path, build_id } => self
                .first([folder.join(path)].into_iter().chain(by_build_id(build_id)), |image| has_id(image, build_id)),
        }
    }

    /// In the process's files, and then in the collector's, which for a container are others.
    fn first(
        &self,
        places: impl IntoIterator<Item = PathBuf>,
        matches: impl Fn(&Image) -> bool,
    ) -> Option<&'static Image> {
        places.into_iter().find_map(|place| {
            [&self.root, &Root::own()].into_iter().find_map(|root| {
                let (file, metadata) = root.open(&place)?;
                self.library.image(&place, &file, &metadata).filter(|image| matches(image))
            })
        })
    }
}

fn by_build_id(id: &str) -> Option<PathBuf> {
    let (first, rest) = id.split_at_checked(2).filter(|_| id.bytes().all(|digit| digit.is_ascii_hexdigit()))?;
    Some(format!("{SYSTEM_FOLDER}/.build-id/{first}/{rest}.debug").into())
}
