//! HTTP, with a limit on every wait.

use super::Destination;
use jiff::Timestamp;
use std::sync::Arc;
use std::time::Duration;
use ureq::http::{Response, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// Trusts the system's certificates, as a site with its own authority needs.
pub fn agent(url: &str) -> Agent {
    let is_local = parse_url(url).is_some_and(|url| matches!(url.host(), Some("localhost" | "127.0.0.1" | "[::1]")));
    #[expect(deprecated, reason = "the other provider is a far larger C library, and each crash loads this binary")]
    let cryptography = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(cryptography).build())
        .user_agent(concat!("lastgasp/", env!("CARGO_PKG_VERSION")))
        .proxy(Proxy::try_from_env().filter(|_| !is_local))
        .http_status_as_error(false)
        // A redirect would take the key to another server.
        .max_redirects(0)
        .build()
        .into()
}

pub fn post(agent: &Agent, to: &dyn Destination, body: &[u8], limit: Duration) -> Result<Response<()>, ureq::Error> {
    let mut request = agent.post(to.url()).config().timeout_global(Some(limit)).build();
    for (name, value) in to.headers() {
        request = request.header(name, value);
    }
    // Only a connection whose reply was read can be used again.
    Ok(request.send(body)?.map(|mut body| drop(body.with_config().limit(1 << 16).read_to_vec())))
}

pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    (matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty()).then_some(url)
}

pub fn header<'a>(reply: &'a Response<()>, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

pub fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}

/// The header holds seconds or a date.
pub fn retry_after(reply: &Response<()>) -> Option<Duration> {
    let text = header(reply, "retry-after")?;
    seconds(text).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok()?;
        Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
    })
}
