//! The files behind a crash: its modules, their debug info and sources.

mod cache;
mod debug;
mod derived;
mod images;
mod packages;
mod root;

pub use cache::cache_home;
pub use debug::{DEBUG_DIR_VARIABLE, build_id_path, debug_folders, is_build_id};
use images::map;
pub use images::{Identity, Library, changed, map_whole, version};
pub use root::{Root, open_in, with_contents};

use lastgasp_analysis::Files;
use lastgasp_binary::image::Image;
use lastgasp_report::Package;
use lastgasp_snapshot::{ModuleFacts, Origin};
use std::cell::RefCell;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const MAX_SOURCE_SIZE: u64 = 32 << 20;

/// The files of one process.
pub struct ProcessFiles<'a> {
    pub library: &'a Library,
    pub root: Root,
    /// By the module's address: what capture found while the process was held.
    pinned: RefCell<HashMap<u64, &'static Image>>,
    databases: packages::Databases,
}

impl<'a> ProcessFiles<'a> {
    pub fn new(library: &'a Library, root: Root) -> Self {
        Self { library, root, pinned: RefCell::default(), databases: Default::default() }
    }

    /// The same files, for another thread.
    pub fn share(&self) -> Self {
        Self { pinned: self.pinned.clone(), ..Self::new(self.library, self.root.clone()) }
    }

    pub fn pinned(&self, module: &ModuleFacts) -> Option<&'static Image> {
        self.pinned.borrow().get(&module.range.start).copied()
    }

    pub fn pin(&self, module: &ModuleFacts, image: &'static Image) {
        self.pinned.borrow_mut().insert(module.range.start, image);
    }
}

impl Files for ProcessFiles<'_> {
    fn binary(&self, module: &ModuleFacts, path: &Path) -> Option<&'static Image> {
        if let Some(image) = self.pinned(module) {
            return Some(image);
        }
        match &module.build_id {
            Some(id) => self.find_binary(id, path),
            None => {
                let (file, metadata) =
                    self.root.open(path).filter(|(_, now)| module.origin == Origin::File(version(now)))?;
                self.library.image(path, &file, &metadata)
            }
        }
    }

    fn source(&self, path: &Path) -> Option<Vec<u8>> {
        self.root.read(path, MAX_SOURCE_SIZE)
    }

    fn modified(&self, path: &Path) -> Option<i64> {
        Some(version(&self.root.open_any(path)?.metadata().ok()?).modified)
    }

    fn identity(&self, path: &Path) -> Option<(u64, u64)> {
        let metadata = self.root.open_any(path)?.metadata().ok()?;
        Some((metadata.dev(), metadata.ino()))
    }

    fn package(&self, path: &Path) -> Option<Package> {
        self.find_package(path)
    }
}
