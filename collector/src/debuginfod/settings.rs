//! The variables that elfutils' client reads, as its page debuginfod-client-config(7) gives them.

use crate::log::say;
use lastgasp_report::text::printable;
use std::time::Duration;
use ureq::http::{HeaderMap, HeaderName, HeaderValue};

/// A server may have to unpack a package before it answers.
const DEFAULT_STALL_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_MAX_SIZE: u64 = 16 << 30;
const FOR_EVER: Duration = Duration::from_secs(u32::MAX as u64);

#[derive(Clone, PartialEq)]
pub struct Server {
    /// The URL has a scheme, and no slash at the end.
    pub url: String,
    /// Its files count only with a trusted signature.
    pub must_sign: bool,
}

/// The settings that apply to every download.
pub struct Settings {
    /// How long a download may make next to no progress.
    pub stall_timeout: Duration,
    pub max_time: Duration,
    pub max_size: u64,
    pub headers: HeaderMap,
}

/// The servers that a collector may ask by itself.
pub fn opted_in_servers() -> Option<String> {
    std::env::var("LASTGASP_DEBUGINFOD_URLS").ok()
}

/// The servers for a command that the user typed. Distributions set `DEBUGINFOD_URLS` for everyone, so it is no opt-in.
pub fn servers() -> Vec<Server> {
    let gdbs = parse_servers(&std::env::var("DEBUGINFOD_URLS").unwrap_or_default());
    let Some(ours) = opted_in_servers() else { return gdbs };
    // gdb trusts whatever is in the cache, so what it demands of a server holds here too.
    let gdb_demands = |url: &str| gdbs.iter().any(|server| server.must_sign && server.url == url);
    let as_strict = |server: Server| Server { must_sign: server.must_sign || gdb_demands(&server.url), ..server };
    parse_servers(&ours).into_iter().map(as_strict).collect()
}

/// A word such as `ima:enforcing` sets the policy for the URLs after it.
fn parse_servers(text: &str) -> Vec<Server> {
    let (mut servers, mut must_sign) = (Vec::new(), false);
    for word in text.split_whitespace() {
        match word.strip_prefix("ima:") {
            Some("enforcing") => must_sign = true,
            Some("ignore") => must_sign = false,
            Some(_) => {}
            None => {
                let (scheme, rest) = word
                    .split_once("://")
                    .or(word.split_once(':').filter(|it| it.0 == "file"))
                    .unwrap_or(("http", word));
                servers.push(Server {
                    url: format!("{}://{}", scheme.to_ascii_lowercase(), rest.trim_end_matches('/')),
                    must_sign,
                });
            }
        }
    }
    servers
}

impl Server {
    /// The URL without a password.
    pub fn name(&self) -> &str {
        self.url.rsplit('@').next().unwrap_or_default()
    }
}

impl Settings {
    pub fn from_environment() -> Self {
        let number = |name| std::env::var(name).ok()?.trim().parse::<i64>().ok();
        // Zero or less stands for no limit.
        let limit = |number: i64| u64::try_from(number).ok().filter(|&limit| limit > 0);
        let time = |seconds| limit(seconds).map_or(FOR_EVER, Duration::from_secs).min(FOR_EVER);
        let (max_size, mut headers) = (number("DEBUGINFOD_MAXSIZE").and_then(limit), headers_from_file());
        if let Some(size) = max_size {
            headers.insert("x-debuginfod-maxsize", size.into());
        }
        Self {
            stall_timeout: number("DEBUGINFOD_TIMEOUT").map_or(DEFAULT_STALL_TIMEOUT, time),
            max_time: number("DEBUGINFOD_MAXTIME").map_or(FOR_EVER, time),
            max_size: max_size.unwrap_or(DEFAULT_MAX_SIZE),
            headers,
        }
    }
}

fn headers_from_file() -> HeaderMap {
    let Some(path) = std::env::var_os("DEBUGINFOD_HEADERS_FILE").filter(|path| !path.is_empty()) else {
        return HeaderMap::new();
    };
    let shown = path.to_string_lossy();
    let text = std::fs::read_to_string(&path).unwrap_or_else(|error| {
        say(format_args!("cannot read DEBUGINFOD_HEADERS_FILE, {}: {error}", printable(&shown)));
        String::new()
    });
    let header = |line: &str| {
        let (name, value) = line.split_once(':')?;
        Some((HeaderName::try_from(name.trim()).ok()?, HeaderValue::try_from(value.trim()).ok()?))
    };
    let lines = text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty());
    // The message does not repeat the line, which may hold a key.
    let pass_over =
        |number| say(format_args!("line {number} of {} is not a header; write it as NAME: VALUE", printable(&shown)));
    lines.filter_map(|(line, number)| header(line).ok_or(number).map_err(pass_over).ok()).collect()
}
