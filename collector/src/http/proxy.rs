//! Chooses the proxy for a URL from the variables that curl and Go read.
//!
//! ureq's own choice ignores the URL's scheme. Neither its reading of `no_proxy` nor hyper's knows ports.

use anyhow::{Context, Result};
use ipnet::IpNet;
use std::net::IpAddr;
use ureq::Proxy;
use ureq::http::Uri;

/// `variable` looks a name up in the environment.
pub fn choose(url: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>> {
    // A web server gives a CGI program each request's `Proxy` header as `HTTP_PROXY`.
    let is_trusted = |name: &String| name != "HTTP_PROXY" || variable("REQUEST_METHOD").is_none();
    let setting = |prefix: &str| {
        let names = [format!("{prefix}_proxy"), format!("{prefix}_proxy").to_ascii_uppercase()];
        let mut names = names.into_iter().filter(is_trusted);
        names.find_map(|name| Some((variable(&name).filter(|value| !value.trim().is_empty())?, name)))
    };
    let (exceptions, _) = setting("no").unwrap_or_default();
    let exceptions = format!("localhost,127.0.0.0/8,::1,{exceptions}");
    if exceptions.split([',', ' ', '\t', '\n']).any(|exception| covers(exception, url)) {
        return Ok(None);
    }
    let Some((proxy, name)) = setting(url.scheme_str().unwrap_or_default()).or_else(|| setting("all")) else {
        return Ok(None);
    };
    // The message does not repeat the setting, which may hold a password.
    let wrong = || format!("{name} is not a proxy's URL; write it as http://HOST:PORT");
    Proxy::new(proxy.trim()).ok().with_context(wrong).map(Some)
}

/// An exception is `*`, a network, or an address or domain with an optional port. A domain covers those below it.
fn covers(exception: &str, url: &Uri) -> bool {
    let address = |host: &str| host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let domain = |host: &str| format!(".{}", host.trim_start_matches('*').trim_matches('.').to_ascii_lowercase());
    let host = url.host().unwrap_or_default();
    if let Ok(network) = exception.parse::<IpNet>() {
        return address(host).is_some_and(|address| network.contains(&address));
    }
    let usual_port = if url.scheme_str() == Some("https") { 443 } else { 80 };
    let name = match exception.rsplit_once(':').filter(|_| address(exception).is_none()) {
        Some((name, port)) if port.parse() == Ok(url.port_u16().unwrap_or(usual_port)) => name,
        Some(_) => return false,
        None => exception,
    };
    name == "*" || address(host).map_or_else(|| domain(host).ends_with(&domain(name)), |it| address(name) == Some(it))
}

#[cfg(test)]
mod tests {
    /// The proxy's host. The environment is `NAME=value;NAME=value`.
    fn chosen(url: &str, environment: &str) -> Option<String> {
        let variable = |name: &str| environment.split(';').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        let proxy = super::choose(&url.parse().unwrap(), |name| variable(name).map(String::from));
        proxy.unwrap().map(|proxy| proxy.host().to_owned())
    }

    #[test]
    fn each_scheme_has_its_variable() {
        for (environment, plain, secure) in [
            ("HTTPS_PROXY=a", None, Some("a")),
            ("HTTP_PROXY=http://ada:secret@a:3128/", Some("a"), None),
            ("HTTP_PROXY=a;http_proxy=b;HTTPS_PROXY=c;https_proxy=d", Some("b"), Some("d")),
            ("ALL_PROXY=socks5h://a;https_proxy=b", Some("a"), Some("b")),
            ("all_proxy=a;http_proxy=;https_proxy=;HTTPS_PROXY=b", Some("a"), Some("b")),
            ("REQUEST_METHOD=GET;HTTP_PROXY=a;HTTPS_PROXY=b", None, Some("b")),
            ("all_proxy=a;no_proxy=corp.test:443;NO_PROXY=*", Some("a"), None),
        ] {
            assert_eq!(chosen("http://corp.test", environment).as_deref(), plain, "{environment}");
            assert_eq!(chosen("https://corp.test", environment).as_deref(), secure, "{environment}");
        }
    }

    #[test]
    fn exceptions_are_domains_addresses_and_networks() {
        for (exceptions, direct, proxied) in [
            ("corp.test", "corp.test otel.corp.test:4318 OTEL.Corp.Test.", "notcorp.test corp.test.org test"),
            (".corp.test, *.LAB.test. other", "corp.test a.b.corp.test a.lab.test other", "slab.test"),
            ("corp.test:4318,lab.test:80", "a.corp.test:4318 lab.test", "corp.test lab.test:4318"),
            ("10.0.0.0/8,192.0.2.7,0.2.8", "10.1.2.3:4318 192.0.2.7", "11.0.0.1 192.0.2.70 192.0.2.8 10.test"),
            ("fd00::/8,2001:db8::1", "[fd12::1]:4318 [2001:db8:0::1]", "[fe00::1] [2001:db8::2]:1"),
            ("[2001:db8::1]:81,192.0.2.7:81", "[2001:db8::1]:81 192.0.2.7:81", "[2001:db8::1] 192.0.2.7"),
            ("lab.test,*", "corp.test 192.0.2.7 [fd12::1]", ""),
            (",.,10.0.0.0/99,:", "localhost:4318 127.0.0.1 127.0.1.1 [::1]", "corp.test corp.test. 10.0.0.0"),
        ] {
            let is_direct =
                |host| chosen(&format!("http://{host}"), &format!("all_proxy=a;NO_PROXY={exceptions}")).is_none();
            direct.split_whitespace().for_each(|host| assert!(is_direct(host), "{host} in {exceptions}"));
            proxied.split_whitespace().for_each(|host| assert!(!is_direct(host), "{host} in {exceptions}"));
        }
    }
}
