//! The note by which an ELF file names its own package.

use lastgasp_binary::image::Image;
use lastgasp_report::Package;

const PACKAGING_METADATA: object::elf::NoteType = object::elf::NoteType(0xcafe_1a7e);

pub fn noted_package(image: &Image) -> Option<Package> {
    let json = lastgasp_snapshot::text(image.headers().note(b"FDO", PACKAGING_METADATA)?);
    let note: serde_json::Value = serde_json::from_str(&json).ok()?;
    let field = |name| note[name].as_str().map(str::to_owned);
    Some(Package { manager: field("type")?, name: field("name")?, version: field("version") })
}
