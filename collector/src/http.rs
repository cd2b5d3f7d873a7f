//! The HTTP client's set-up, and what counts as a URL and as the local host.

mod proxy;

use anyhow::Result;
use rustls::crypto::CryptoProvider;
use std::sync::Arc;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, ProxyProtocol};

/// A client for this URL's scheme and host. It trusts the system's certificates, as a site's own authority needs.
pub fn agent(url: &str) -> Result<Agent> {
    let proxy = proxy::choose(&url.parse()?, |name| std::env::var(name).ok())?;
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = Agent::config_builder()
        .tls_config(tls.unversioned_rustls_crypto_provider(Arc::new(cryptography())).build())
        .user_agent(concat!("lastgasp/", env!("CARGO_PKG_VERSION")))
        .proxy(proxy)
        .http_status_as_error(false)
        // A redirect would take the key to another server.
        .max_redirects(0);
    Ok(config.build().into())
}

pub fn cryptography() -> CryptoProvider {
    #[expect(deprecated, reason = "the other provider is a far larger C library, and each crash loads this binary")]
    rustls::crypto::ring::default_provider()
}

/// Whether a reply may be a proxy's own. HTTPS and SOCKS go through a tunnel, whose failure is an error and no reply.
pub fn proxy_can_answer(agent: &Agent, url: &str) -> bool {
    let protocol = agent.config().proxy().map(|proxy| proxy.protocol());
    url.starts_with("http:") && matches!(protocol, Some(ProxyProtocol::Http | ProxyProtocol::Https))
}

pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.parse().ok()?;
    (matches!(url.scheme_str()?, "http" | "https") && !url.host()?.is_empty()).then_some(url)
}

pub fn is_loopback(host: &str) -> bool {
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|loopback| loopback.eq_ignore_ascii_case(host))
}
