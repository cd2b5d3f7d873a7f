//! The files behind a crash: its modules, their debug info and sources.

mod cache;
mod debug;
mod derived;
pub mod downloads;
mod identity;
mod images;
mod mapping;
mod packages;
mod programs;
mod root;

pub use debug::{DEBUG_DIR_VARIABLE, build_id_path, debug_folders, own_folders};
pub use identity::FileIdentity;
pub use images::ImageCache;
pub use mapping::map_whole;
pub use programs::find_program;
pub use root::{Root, open_in, with_contents};

use lastgasp_analysis::Files;
use lastgasp_binary::image::Image;
use lastgasp_report::Package;
use lastgasp_snapshot::{ModuleFacts, Origin};
use packages::Packages;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::Path;

const MAX_SOURCE_SIZE: u64 = 32 << 20;

/// The files of one process.
pub struct ProcessFiles<'a> {
    pub images: &'a ImageCache,
    pub root: Root,
    /// The files that capture found while the process was held, by their module's address.
    pinned: RefCell<HashMap<u64, &'static Image>>,
    packages: Packages<'a>,
}

impl<'a> ProcessFiles<'a> {
    pub fn new(images: &'a ImageCache, root: Root) -> Self {
        Self { images, packages: Packages::new(images, root.clone()), root, pinned: RefCell::default() }
    }

    /// The same files, for another thread.
    pub fn share(&self) -> Self {
        Self { pinned: self.pinned.clone(), ..Self::new(self.images, self.root.clone()) }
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
                let (file, identity) =
                    self.root.open(path).filter(|(_, now)| module.origin == Origin::File(now.version))?;
                self.images.load(path, &file, identity)
            }
        }
    }

    fn source(&self, path: &Path) -> Option<Vec<u8>> {
        self.root.read(path, MAX_SOURCE_SIZE)
    }

    fn modified(&self, path: &Path) -> Option<i64> {
        Some(FileIdentity::of(&self.root.open_any(path)?)?.version.modified)
    }

    fn identity(&self, path: &Path) -> Option<(u64, u64)> {
        FileIdentity::of(&self.root.open_any(path)?).map(|file| (file.device, file.inode))
    }

    fn package(&self, path: &Path) -> Option<Package> {
        self.packages.find(path)
    }

    fn requirements(&self, path: &Path, package: &Package) -> Vec<String> {
        packages::requirements::of(&self.root, path, package).unwrap_or_default()
    }
}
