//! The HTTP client's set-up, and what counts as a URL and as the local host.

use std::sync::Arc;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// Trusts the system's certificates, as a site with its own authority needs.
pub fn agent(url: &str) -> Agent {
    let is_local = parse_url(url).is_some_and(|url| url.host().is_some_and(is_loopback));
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

pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    (matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty()).then_some(url)
}

pub fn is_loopback(host: &str) -> bool {
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback| loopback.eq_ignore_ascii_case(host))
}
