//! Sets up the HTTP client: its root certificates, proxy and timeout.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

/// In the order in which ureq reads them.
const PROXY_VARIABLES: [&str; 6] = [
    "ALL_PROXY",
    "all_proxy",
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
];

/// A client for requests to `host`.
pub fn for_host(host: &str, timeout: Duration) -> Result<Agent> {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    if host == "localhost" || address.is_ok_and(|address| address.is_loopback()) {
        return Ok(agent(None, timeout));
    }
    check_proxy(|name| std::env::var(name).ok())?;
    Ok(agent(Proxy::try_from_env(), timeout))
}

/// Fails if the configured proxy is not a valid address. ureq would ignore it, and send the prompt
/// and the API key without the proxy.
fn check_proxy(variable: impl Fn(&str) -> Option<String>) -> Result<()> {
    for name in PROXY_VARIABLES {
        if let Some(address) = variable(name).filter(|address| !address.is_empty()) {
            // The address may hold a password, so the error does not show it.
            let proxy = Proxy::new(&address).ok();
            return proxy
                .map(drop)
                .with_context(|| format!("{name} is not the address of an HTTP or SOCKS proxy"));
        }
    }
    Ok(())
}

fn agent(proxy: Option<Proxy>, timeout: Duration) -> Agent {
    #[allow(deprecated, reason = "only for its lack of post-quantum key exchange")]
    let tls = TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(root_certificates());
    let config = Agent::config_builder()
        .http_status_as_error(false)
        // A redirect could carry the key to another host.
        .max_redirects(0)
        .max_idle_connections(0)
        .proxy(proxy)
        .timeout_global(Some(timeout))
        .tls_config(tls.build())
        .user_agent(concat!("cargo-syncpetri/", env!("CARGO_PKG_VERSION")));
    config.build().into()
}

/// The system's certificate authorities or, where it has none, Mozilla's.
fn root_certificates() -> RootCerts {
    let system = rustls_native_certs::load_native_certs().certs;
    if system.is_empty() {
        return RootCerts::WebPki;
    }
    let owned = system
        .iter()
        .map(|der| Certificate::from_der(der).to_owned());
    RootCerts::Specific(Arc::new(owned.collect()))
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::net::TcpListener;
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_socks_proxy_is_not_bypassed() {
        let [proxy, server] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let address = format!("socks5://{}", proxy.local_addr().unwrap());
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || {
            let (mut stream, _) = proxy.accept().unwrap();
            let mut version = [0];
            stream.read_exact(&mut version).unwrap();
            sender.send(version).unwrap();
        });
        let agent = agent(Some(Proxy::new(&address).unwrap()), Duration::from_secs(20));
        let url = format!("http://{}/", server.local_addr().unwrap());
        assert!(agent.get(url).call().is_err());
        assert_eq!(receiver.try_recv(), Ok([5]));
        server.set_nonblocking(true).unwrap();
        assert!(server.accept().is_err());
    }

    #[test]
    fn a_proxy_that_cannot_be_read_is_an_error() {
        let set = |address: &'static str| {
            move |name: &str| (name == "https_proxy").then(|| address.to_owned())
        };
        assert!(check_proxy(set("socks5h://127.0.0.1:1080")).is_ok());
        assert!(check_proxy(set("")).is_ok());
        let error = check_proxy(set("sock://me:secret@127.0.0.1")).unwrap_err();
        assert_eq!(
            error.to_string(),
            "https_proxy is not the address of an HTTP or SOCKS proxy"
        );
    }
}
