//! Asks debuginfod servers for one file at a time.

use crate::files::{Library, Root};
use crate::http;
use crate::log::say;
use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use lastgasp_analysis::image::Image;
use lastgasp_report::text::printable;
use std::io::Read;
use std::path::Path;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// elfutils remembers a miss for this long.
const MISS_LIFETIME: Duration = Duration::from_secs(600);
/// A server may have to unpack a package before it answers. `DEBUGINFOD_TIMEOUT` changes this, as for elfutils.
const DEFAULT_PATIENCE: Duration = Duration::from_secs(30);
/// A download that brings less than this within the patience has stalled.
const LEAST_PROGRESS: usize = 100 << 10;
const MAX_SIZE: u64 = 16 << 30;

pub struct Client<'a> {
    /// Less those that have failed, so that a dead one costs its time-out once.
    servers: Vec<String>,
    patience: Duration,
    library: &'a Library,
    pub has_downloaded: bool,
}

impl<'a> Client<'a> {
    pub fn from_environment(library: &'a Library) -> Option<Self> {
        let urls = super::servers()?;
        let servers: Vec<_> = urls
            .split_whitespace()
            .filter(|url| !url.starts_with("ima:"))
            .map(|url| url.trim_end_matches('/').to_owned())
            .collect();
        let seconds = std::env::var("DEBUGINFOD_TIMEOUT")
            .ok()
            .and_then(|text| text.trim().parse().ok())
            .filter(|&seconds: &u32| seconds > 0);
        let patience = seconds.map_or(DEFAULT_PATIENCE, |seconds| Duration::from_secs(seconds.into()));
        (!servers.is_empty()).then_some(Self { servers, patience, library, has_downloaded: false })
    }

    /// From the cache or a server. `module` is what the user knows the file by.
    pub fn fetch(&mut self, id: &str, kind: &str, module: &str) -> Option<&'static Image> {
        let path = super::cached(id, kind)?;
        let is_recent_miss = |file: std::fs::Metadata| {
            file.len() == 0 && file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age < MISS_LIFETIME))
        };
        if let found @ Some(_) = self.open(&path, id) {
            return found;
        }
        if path.metadata().is_ok_and(is_recent_miss) || self.servers.is_empty() {
            return None;
        }
        let name = printable(module.rsplit('/').next().unwrap_or_default());
        let mut is_miss = true;
        for server in self.servers.clone() {
            let host = server.rsplit('@').next().unwrap_or_default();
            match self.download(&format!("{server}/buildid/{id}/{kind}"), &path, &format!("{kind} for {name}")) {
                Ok(None) => continue,
                Ok(Some(draft)) if self.open(draft.path(), id).is_some() => {
                    self.has_downloaded = true;
                    return draft.persist(&path).ok().and_then(|_| self.open(&path, id));
                }
                Ok(Some(_)) => {
                    say(format_args!("{host} sent a file for {name} that does not have its build id; it is not used"))
                }
                Err(error) => {
                    say(format_args!("cannot download from {host}: {}", printable(&format!("{error:#}"))));
                    self.servers.retain(|other| *other != server);
                }
            }
            is_miss = false;
        }
        if is_miss {
            let _ = draft(&path).map(|empty| empty.persist(&path));
        }
        None
    }

    fn open(&self, path: &Path, id: &str) -> Option<&'static Image> {
        let (file, metadata) = Root::own().open(path)?;
        // The section headers come last, so a file that was cut off has none.
        self.library
            .image(path, &file, &metadata)
            .filter(|image| image.build_id().as_deref() == Some(id) && !image.sections().is_empty())
    }

    /// `None` if the server does not have the file.
    fn download(&self, url: &str, path: &Path, what: &str) -> Result<Option<NamedTempFile>> {
        let limit = Some(self.patience);
        let request = http::agent(url)?.get(url).config().max_redirects(5).timeout_connect(limit).build();
        let (sender, pieces) = crossbeam_channel::bounded::<Result<Piece>>(4);
        // ureq can limit a whole body's time but not a pause in it, so a thread reads and this one watches the clock.
        std::thread::spawn(move || {
            let receive = || {
                let response = request.call()?;
                sender.send(Ok(Piece::Head(response.status(), response.body().content_length())))?;
                let mut body = response.into_body().into_reader();
                loop {
                    let mut bytes = Vec::with_capacity(LEAST_PROGRESS);
                    if body.by_ref().take(LEAST_PROGRESS as u64).read_to_end(&mut bytes)? == 0 {
                        return Ok(Piece::End);
                    }
                    sender.send(Ok(Piece::Body(bytes)))?;
                }
            };
            let _ = sender.send(receive());
        });
        let (mut file, started) =
            (draft(path).with_context(|| format!("cannot write {}", path.display()))?, Instant::now());
        let style = ProgressStyle::with_template("lastgasp: {msg} {bytes}/{total_bytes} {wide_bar}")?;
        let progress = ProgressBar::no_length().with_style(style).with_message(what.to_owned());
        loop {
            match pieces
                .recv_timeout(self.patience)
                .ok()
                .with_context(|| format!("it stalled for {} s", self.patience.as_secs()))??
            {
                Piece::Head(status, _) if status == 404 => return Ok(None),
                Piece::Head(status, _) if status != 200 => bail!("it answered {status}"),
                Piece::Head(_, length) if length.unwrap_or(0) <= MAX_SIZE => {
                    length.into_iter().for_each(|length| progress.set_length(length))
                }
                Piece::Body(bytes) if progress.position() <= MAX_SIZE => {
                    std::io::Write::write_all(&mut file, &bytes)?;
                    progress.inc(bytes.len() as u64);
                }
                Piece::Head(..) | Piece::Body(_) => bail!("the file is larger than 16 GiB"),
                Piece::End => break,
            }
        }
        progress.finish_and_clear();
        say(format_args!(
            "downloaded {what}: {} in {:.1} s",
            indicatif::HumanBytes(progress.position()),
            started.elapsed().as_secs_f64()
        ));
        Ok(Some(file))
    }
}

enum Piece {
    Head(ureq::http::StatusCode, Option<u64>),
    Body(Vec<u8>),
    End,
}

fn draft(path: &Path) -> std::io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    std::fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder))
}
