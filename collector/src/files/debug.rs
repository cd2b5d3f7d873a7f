//! Finds separate debug files: where gdb would, in the folders that the user names, and among debuginfod's downloads.

use super::downloads::{self, is_build_id};
use super::{FileIdentity, ProcessFiles, Root};
use lastgasp_binary::image::Image;
use lastgasp_binary::{DebugFiles, DebugLink};
use std::path::{Path, PathBuf};

/// Folders, separated by colons. `--debug-dir` sets it, which is how it reaches workers and one-shot collectors.
pub const DEBUG_DIR_VARIABLE: &str = "LASTGASP_DEBUG_DIR";
const SYSTEM_FOLDER: &str = "/usr/lib/debug";

pub fn debug_folders() -> impl Iterator<Item = PathBuf> {
    own_folders().into_iter().chain([SYSTEM_FOLDER.into()])
}

pub fn own_folders() -> Vec<PathBuf> {
    let folders = std::env::var_os(DEBUG_DIR_VARIABLE).unwrap_or_default();
    std::env::split_paths(&folders).filter_map(|folder| std::path::absolute(folder).ok()).collect()
}

pub fn build_id_path(folder: &Path, id: &str) -> Option<PathBuf> {
    is_build_id(id).then(|| folder.join(format!(".build-id/{}/{}.debug", &id[..2], &id[2..])))
}

impl DebugFiles for ProcessFiles<'_> {
    fn debug_file(&self, link: DebugLink, from: &Path) -> Option<&'static Image> {
        let folder = from.parent().unwrap_or(Path::new("/"));
        match link {
            DebugLink::BuildId(id) => {
                let has_more = |image: &Image| image.has_dwarf() || image.has_symbol_table();
                let named = in_own_folders(from).flat_map(|path| [path.with_added_extension("debug"), path]);
                self.first(by_build_id(id).chain(named), |image| has_id(image, id) && has_more(image))
            }
            DebugLink::Checksum { name, crc, build_id } => {
                let mirrored = debug_folders().map(|top| top.join(folder.strip_prefix("/").unwrap_or(folder)));
                let places =
                    [folder.to_owned(), folder.join(".debug")].into_iter().chain(mirrored).chain(own_folders());
                // The checksum means reading the whole file, so it is the last resort.
                let matches =
                    |image: &Image| build_id.map_or_else(|| crc32fast::hash(image.data) == crc, |id| has_id(image, id));
                self.first(places.map(|folder| folder.join(name)).filter(|place| place != from), matches)
            }
            DebugLink::Supplementary { path, build_id } => {
                let places = [folder.join(path)].into_iter().chain(by_build_id(build_id)).chain(in_own_folders(path));
                self.first(places, |image| has_id(image, build_id))
            }
            DebugLink::Split { path } => {
                self.first([folder.join(path)].into_iter().chain(in_own_folders(path)), |_| true)
            }
        }
    }
}

impl ProcessFiles<'_> {
    /// Finds a module's own file, or a copy of it if that is gone.
    pub(super) fn find_binary(&self, id: &str, path: &Path) -> Option<&'static Image> {
        let places =
            [path.to_owned()].into_iter().chain(in_own_folders(path)).chain(downloads::path(id, downloads::EXECUTABLE));
        let has_code = |image: &Image| image.section(".text").is_none_or(|(_, code)| !code.is_empty());
        self.first(places, |image| has_id(image, id) && has_code(image))
    }

    /// A file of the module's name in the user's folders that begins as the module did in memory. Its headers give the
    /// place and size of all that follows, and are the only evidence where there is no build id.
    pub fn copy_of(&self, path: &Path, start: &[u8]) -> Option<(&'static Image, FileIdentity)> {
        in_own_folders(path).find_map(|place| {
            let (file, identity) = Root::own().open(&place)?;
            Some((self.images.load(&place, &file, identity).filter(|image| image.data.starts_with(start))?, identity))
        })
    }

    /// Looks for each place among the process's files, and then among the collector's, which for a container are others.
    fn first(
        &self,
        places: impl IntoIterator<Item = PathBuf>,
        matches: impl Fn(&Image) -> bool,
    ) -> Option<&'static Image> {
        places.into_iter().find_map(|place| {
            self.root.and_own().find_map(|root| {
                let (file, identity) = root.open(&place)?;
                self.images.load(&place, &file, identity).filter(|image| matches(image))
            })
        })
    }
}

fn has_id(image: &Image, id: &str) -> bool {
    image.build_id().as_deref() == Some(id)
}

fn by_build_id(id: &str) -> impl Iterator<Item = PathBuf> {
    debug_folders().filter_map(|folder| build_id_path(&folder, id)).chain(downloads::path(id, downloads::DEBUG_INFO))
}

/// The files of the same name in the user's folders.
fn in_own_folders(path: &Path) -> impl Iterator<Item = PathBuf> {
    own_folders().into_iter().filter_map(|folder| Some(folder.join(path.file_name()?)))
}
