//! Asks debuginfod servers for one file at a time.

use super::download::{Download, download};
use super::settings::{self, Server, Settings};
use super::{cache, signature};
use crate::files::{ImageCache, Root, downloads};
use crate::log::say;
use anyhow::{Result, anyhow, ensure};
use indicatif::HumanBytes;
use lastgasp_binary::image::Image;
use lastgasp_report::text::{file_name, printable};
use std::path::Path;
use std::time::Instant;
use tempfile::NamedTempFile;
use ureq::http::HeaderMap;

pub struct Client<'a> {
    /// A server that fails is taken out, so that a dead one costs its time-out only once.
    servers: Vec<Server>,
    settings: Settings,
    images: &'a ImageCache,
    pub has_downloaded: bool,
}

impl<'a> Client<'a> {
    pub fn from_environment(images: &'a ImageCache) -> Option<Self> {
        let servers = Some(settings::servers()).filter(|servers| !servers.is_empty())?;
        Some(Self { servers, settings: Settings::from_environment(), images, has_downloaded: false })
    }

    /// Takes the file from the cache or a server. `module` is what the user knows the file by.
    pub fn fetch(&mut self, id: &str, kind: &str, module: &str) -> Option<&'static Image> {
        let path = downloads::path(id, kind)?;
        if let found @ Some(_) = self.open(&path, id) {
            return found;
        }
        let what = format!("{kind} for {}", printable(file_name(module)));
        for server in self.servers.clone() {
            let (url, started) = (format!("{}/buildid/{id}/{kind}", server.url), Instant::now());
            if cache::is_recent_miss(&url) {
                continue;
            }
            let kept = match download(&url, &path, &what, &self.settings) {
                Ok(Download::Whole(file, headers)) => self.keep(file, &headers, &server, id, &path),
                Ok(Download::PastLimit(reason)) => Err(anyhow!(reason)),
                Ok(Download::Missing) => {
                    // A folder costs nothing to ask again.
                    if !url.starts_with("file:") {
                        cache::note_miss(&url);
                    }
                    continue;
                }
                Err(error) => {
                    say(format_args!("cannot download from {}: {}", server.name(), printable(&format!("{error:#}"))));
                    self.servers.retain(|other| *other != server);
                    continue;
                }
            };
            match kept {
                Err(reason) => say(format_args!("{what} from {} is not used: {reason}", server.name())),
                Ok(size) => {
                    say(format_args!("downloaded {what}: {size} in {:.1} s", started.elapsed().as_secs_f64()));
                    self.has_downloaded = true;
                    return self.open(&path, id);
                }
            }
        }
        None
    }

    /// Puts a download in the cache if it is what was asked for, and returns its size.
    fn keep(&self, file: NamedTempFile, reply: &HeaderMap, from: &Server, id: &str, path: &Path) -> Result<HumanBytes> {
        if from.must_sign {
            signature::verify(file.as_file(), reply)?;
        }
        ensure!(self.open(file.path(), id).is_some(), "it does not have its build id");
        Ok(HumanBytes(file.persist(path)?.metadata()?.len()))
    }

    fn open(&self, path: &Path, id: &str) -> Option<&'static Image> {
        let (file, identity) = Root::own().open(path)?;
        // The section headers come last, so a file that was cut off has none.
        self.images
            .load(path, &file, identity)
            .filter(|image| image.build_id().as_deref() == Some(id) && !image.sections().is_empty())
    }
}
