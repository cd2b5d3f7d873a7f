//! Brings one file from a URL, within the limits on size and time.

use super::cache;
use super::settings::Settings;
use crate::http;
use anyhow::{Context, Result, bail};
use crossbeam_channel::Receiver;
use indicatif::{ProgressBar, ProgressStyle};
use oxiri::{Iri, IriRef};
use percent_encoding::percent_decode_str;
use std::ffi::OsStr;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;
use ureq::Body;
use ureq::http::header::LOCATION;
use ureq::http::{HeaderMap, Response, StatusCode};

/// A download that brings less than this within the time limit has stalled.
const LEAST_PROGRESS: usize = 100 << 10;
const MOST_REDIRECTS: usize = 6;

pub enum Download {
    /// The file, and the reply's headers.
    Whole(NamedTempFile, HeaderMap),
    Missing,
    /// This file is past a limit, which is no failure of the server's.
    PastLimit(String),
}

/// `path` is where the file is meant to go, and `what` is its name on the progress bar.
pub fn download(url: &str, path: &Path, what: &str, settings: &Settings) -> Result<Download> {
    let Settings { stall_timeout, max_time, max_size, .. } = *settings;
    let too_large = || Download::PastLimit(format!("it is larger than DEBUGINFOD_MAXSIZE, {max_size} bytes"));
    let style = ProgressStyle::with_template("lastgasp: {msg} {bytes}/{total_bytes} {wide_bar}")?;
    let progress = ProgressBar::no_length().with_style(style).with_message(what.to_owned());
    let (pieces, deadline) = (receive(url, settings), Instant::now() + max_time);
    let mut download = None;
    loop {
        let piece = pieces.recv_deadline(deadline.min(Instant::now() + stall_timeout));
        if Instant::now() >= deadline && download.is_some() {
            return Ok(Download::PastLimit(format!(
                "it takes longer than DEBUGINFOD_MAXTIME, {} s",
                max_time.as_secs()
            )));
        }
        let piece =
            piece.ok().with_context(|| format!("it stalled for {} s", stall_timeout.min(max_time).as_secs()))?;
        match (piece?, &mut download) {
            (Piece::Head(StatusCode::NOT_FOUND, ..), _) => return Ok(Download::Missing),
            // This is how a server that was told the largest size declines.
            (Piece::Head(StatusCode::NOT_ACCEPTABLE, ..), _) => return Ok(too_large()),
            (Piece::Head(StatusCode::OK, Some(length), _), _) if length > max_size => return Ok(too_large()),
            (Piece::Head(StatusCode::OK, length, headers), _) => {
                length.into_iter().for_each(|length| progress.set_length(length));
                let file = cache::draft(path).with_context(|| format!("cannot write {}", path.display()))?;
                download = Some((file, headers));
            }
            (Piece::Head(status, ..), _) => bail!("it answered {status}"),
            (Piece::Body(bytes), _) if progress.position() + bytes.len() as u64 > max_size => return Ok(too_large()),
            (Piece::Body(bytes), Some((file, _))) if !bytes.is_empty() => {
                file.write_all(&bytes)?;
                progress.inc(bytes.len() as u64);
            }
            (Piece::Body(_), _) => {
                return Ok(download.map_or(Download::Missing, |(file, headers)| Download::Whole(file, headers)));
            }
        }
    }
}

enum Piece {
    /// The reply has begun. It holds the body's length, if that is known.
    Head(StatusCode, Option<u64>, HeaderMap),
    /// The next piece of the body. An empty one marks the end.
    Body(Vec<u8>),
}

/// ureq can limit a whole body's time but not a pause in it, and nothing limits a read from a stalled mount. So a
/// thread reads, until the caller, who watches the clock, drops the receiver.
fn receive(url: &str, settings: &Settings) -> Receiver<Result<Piece>> {
    let (url, headers, stall_timeout) = (url.to_owned(), settings.headers.clone(), settings.stall_timeout);
    let (sender, pieces) = crossbeam_channel::bounded(4);
    std::thread::spawn(move || {
        let receive = || -> Result<()> {
            let (head, mut body) = match url.strip_prefix("file://") {
                Some(place) => open_file(place)?,
                None => {
                    let (head, body) = get(url, headers, stall_timeout)?.into_parts();
                    (Piece::Head(head.status, body.content_length(), head.headers), Box::new(body.into_reader()) as _)
                }
            };
            sender.send(Ok(head))?;
            loop {
                let mut bytes = Vec::with_capacity(LEAST_PROGRESS);
                body.by_ref().take(LEAST_PROGRESS as u64).read_to_end(&mut bytes)?;
                sender.send(Ok(Piece::Body(bytes)))?;
            }
        };
        let _ = receive().map_err(|error| sender.send(Err(error)).is_ok());
    });
    pieces
}

fn open_file(place: &str) -> Result<(Piece, Box<dyn Read>)> {
    let path: Vec<u8> = percent_decode_str(place.strip_prefix("localhost").unwrap_or(place)).collect();
    let head = |status, length| Piece::Head(status, length, HeaderMap::new());
    match std::fs::File::open(OsStr::from_bytes(&path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Ok((head(StatusCode::NOT_FOUND, None), Box::new(std::io::empty())))
        }
        Err(error) => Err(error.into()),
        Ok(file) => Ok((head(StatusCode::OK, Some(file.metadata()?.len())), Box::new(file))),
    }
}

/// Follows redirects itself, since each URL has its own proxy, and the user's headers may hold a key for one server.
fn get(url: String, mut headers: HeaderMap, stall_timeout: Duration) -> Result<Response<Body>> {
    let mut url = Iri::parse(url)?;
    for _ in 0..=MOST_REDIRECTS {
        let mut request = http::agent(&url)?.get(url.as_str()).config().timeout_connect(Some(stall_timeout)).build();
        for (name, value) in &headers {
            request = request.header(name, value);
        }
        let reply = request.call()?;
        let Some(location) = reply.headers().get(LOCATION).filter(|_| reply.status().is_redirection()) else {
            return Ok(reply);
        };
        let next = url.resolve(&IriRef::parse(location.to_str()?)?)?;
        if next.authority() != url.authority() || next.scheme() != url.scheme() && next.scheme() != "https" {
            headers.clear();
        }
        url = next;
    }
    bail!("it redirected more than {MOST_REDIRECTS} times")
}
