//! Where to forward. The settings are the collector's own: nothing in a crashed process's stream changes them.

use super::otlp::Otlp;
use super::sentry::Sentry;
use super::{Destination, Forwarder};
use anyhow::{Context, Result};
use lastgasp_store::Store;

const SENTRY_DSN: &str = "LASTGASP_SENTRY_DSN";
const OTLP_ENDPOINT: &str = "LASTGASP_OTLP_ENDPOINT";
pub const OTLP_HEADERS: &str = "LASTGASP_OTLP_HEADERS";

#[derive(clap::Args, Clone, Default)]
pub struct Settings {
    /// Send each crash to this Sentry project
    #[arg(long, env = SENTRY_DSN, hide_env_values = true, value_name = "DSN")]
    sentry_dsn: Option<String>,
    /// Send each crash as a log record to this OTLP/HTTP receiver, such as http://localhost:4318
    #[arg(long, env = OTLP_ENDPOINT, hide_env_values = true, value_name = "URL")]
    otlp_endpoint: Option<String>,
    /// Headers for that receiver. Other users can read a flag, so give secrets in the variable
    #[arg(long, env = OTLP_HEADERS, hide_env_values = true, value_name = "NAME=VALUE,…")]
    otlp_headers: Option<String>,
}

impl Settings {
    pub fn from_environment() -> Self {
        let [sentry_dsn, otlp_endpoint, otlp_headers] =
            [SENTRY_DSN, OTLP_ENDPOINT, OTLP_HEADERS].map(|name| std::env::var(name).ok());
        Self { sentry_dsn, otlp_endpoint, otlp_headers }
    }

    /// The same settings, for a child's environment.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &String)> {
        let settings = [&self.sentry_dsn, &self.otlp_endpoint, &self.otlp_headers];
        [SENTRY_DSN, OTLP_ENDPOINT, OTLP_HEADERS]
            .into_iter()
            .zip(settings)
            .filter_map(|(name, it)| Some((name, it.as_ref()?)))
    }

    pub fn has_queued(&self, store: &Store) -> bool {
        self.forwarders().flatten().any(|forwarder| forwarder.has_queued(store))
    }

    pub fn check(&self) -> Result<()> {
        self.forwarders().try_for_each(|forwarder| forwarder.map(drop))
    }

    /// A forwarder for each destination that is set, or what is wrong with its setting.
    pub fn forwarders(&self) -> impl Iterator<Item = Result<Forwarder>> {
        fn given(setting: &Option<String>) -> Option<&str> {
            setting.as_deref().map(str::trim).filter(|text| !text.is_empty())
        }
        fn forwarder(destination: impl Destination + 'static) -> Forwarder {
            Forwarder::new(Box::new(destination))
        }
        // The messages do not repeat a setting, which holds a key.
        let sentry = given(&self.sentry_dsn).map(|dsn| {
            let wrong = || format!("{SENTRY_DSN} is not a DSN; write it as https://KEY@HOST/PROJECT");
            Sentry::new(dsn).map(forwarder).with_context(wrong)
        });
        let otlp = given(&self.otlp_endpoint).map(|endpoint| {
            let wrong = || format!("{OTLP_HEADERS} is not a list of headers; write it as NAME=VALUE,NAME=VALUE");
            let headers = Otlp::parse_headers(given(&self.otlp_headers).unwrap_or_default()).with_context(wrong)?;
            let wrong = || format!("{OTLP_ENDPOINT} is not a URL; write it as http://HOST:4318");
            Otlp::new(endpoint, headers).map(forwarder).with_context(wrong)
        });
        sentry.into_iter().chain(otlp)
    }
}
