//! JSON over HTTP, with timeouts and a few patient retries.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use hyper_util::client::proxy::matcher::Matcher;
use serde_json::Value;
use ureq::http::Uri;
use ureq::tls::{PemItem, RootCerts, TlsConfig, parse_pem};
use ureq::{Agent, Proxy};

use crate::model::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(30);
const TRIES: u64 = 4;
const MAX_PAGES: usize = 1000;
const MAX_PAUSE_SECONDS: u64 = 60;

pub struct Client {
    service: &'static str,
    agent: Agent,
    authorization: Option<(&'static str, String)>,
    /// These are blanked out of whatever the service says, in case it echoes them.
    secrets: Vec<String>,
}

pub struct Reply {
    pub status: u16,
    pub text: String,
    has_next_page: bool,
}

impl Reply {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

impl Client {
    /// Trusts the machine's own roots, since a company's server often has a certificate of the company's.
    pub fn new(service: &'static str, secret: &str) -> Self {
        Self::trusting(service, secret, &[])
    }

    /// Trusts the certificates of a PEM file instead, if it has any.
    pub fn trusting(service: &'static str, secret: &str, pem: &[u8]) -> Self {
        let certificate =
            |item| if let Ok(PemItem::Certificate(certificate)) = item { Some(certificate) } else { None };
        let given: Vec<_> = parse_pem(pem).filter_map(certificate).collect();
        let roots = if given.is_empty() { RootCerts::PlatformVerifier } else { RootCerts::new_with_certs(&given) };
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster than aws-lc")]
        let cryptography = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(cryptography);
        // A redirect could carry the token to another host.
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(TIMEOUT))
            .http_status_as_error(false)
            .max_redirects(0)
            .user_agent("sqldag");
        let parts = secret.split(['/', '?', '=', '&']).skip(3).filter(|part| part.len() >= 8);
        let secrets = [secret].into_iter().chain(parts).filter(|part| !part.is_empty()).map(str::to_owned).collect();
        Self { service, agent: config.build().into(), authorization: None, secrets }
    }

    pub fn authorized(mut self, header: &'static str, value: String) -> Self {
        self.secrets.extend(value.split(' ').next_back().map(str::to_owned));
        Self { authorization: Some((header, value)), ..self }
    }

    /// Sends a request, and returns the reply whatever its status. A body that is a string goes as a form. The request
    /// is repeated only where that cannot post something twice.
    pub fn attempt(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Reply> {
        let (kind, text) = match body {
            Some(Value::String(form)) => ("application/x-www-form-urlencoded", form.clone()),
            json => ("application/json; charset=utf-8", json.map_or(String::new(), Value::to_string)),
        };
        let mut tried = 0;
        loop {
            let mut request = ureq::http::Request::builder().method(method).uri(url).header("Content-Type", kind);
            request =
                self.authorization.iter().fold(request, |request, (header, value)| request.header(*header, value));
            let request = request.body(text.clone()).map_err(|_| self.error("its address or token is malformed"))?;
            let proxy = proxy_for(request.uri());
            let request = self.agent.configure_request(request).proxy(proxy).build();
            let sent = if body.is_some() { self.agent.run(request) } else { self.agent.run(request.map(drop)) };
            let mut response = sent.map_err(|error| self.error(&error.to_string()))?;
            let header = |name: &str| {
                response.headers().get(name)?.to_str().ok().filter(|value| !value.is_empty()).map(str::to_owned)
            };
            let status = response.status().as_u16();
            let has_next_page =
                header("X-Next-Page").is_some() || header("Link").is_some_and(|links| links.contains("rel=\"next\""));
            let pause = header("Retry-After").and_then(|seconds| seconds.parse().ok());
            // GitHub says that it limits the rate with a 403 that names a pause.
            let is_limited = status == 429 || status == 403 && pause.is_some();
            tried += 1;
            if tried < TRIES
                && (is_limited || status >= 502 && method != "POST")
                && pause.is_none_or(|pause| pause <= MAX_PAUSE_SECONDS)
            {
                std::thread::sleep(Duration::from_secs(pause.unwrap_or(tried)));
                continue;
            }
            let text = response
                .body_mut()
                .with_config()
                .limit(256 << 20)
                .lossy_utf8(true)
                .read_to_string()
                .map_err(|error| self.error(&error.to_string()))?;
            return Ok(Reply { status, text, has_next_page });
        }
    }

    /// Sends a request, and fails on any status but success.
    pub fn send(&self, method: &str, url: &str, body: Option<&Value>) -> Result<Reply> {
        self.accepted(self.attempt(method, url, body)?)
    }

    /// The items of a list that comes in pages. Only their numbers are followed, as a link could lead the token elsewhere.
    pub fn all_pages(&self, url: &str) -> Result<Vec<Value>> {
        let mut items = Vec::new();
        for page in 1..=MAX_PAGES {
            let reply = self.send("GET", &format!("{url}&page={page}"), None)?;
            let Value::Array(listed) = reply.json() else { return Err(self.error("its answer is not a list in JSON")) };
            if listed.is_empty() || !reply.has_next_page {
                return Ok([items, listed].concat());
            }
            items.extend(listed);
        }
        Err(self.error("its list does not end"))
    }

    pub fn accepted(&self, reply: Reply) -> Result<Reply> {
        let error = || {
            self.error(&format!("HTTP {}: {}", reply.status, reply.text))
                .refusal_if(reply.status < 500 && ![408, 429].contains(&reply.status))
        };
        match reply.status {
            200..300 => Ok(reply),
            401 | 403 | 404 => {
                Err(error().help("check the address, and that the credentials are valid and may do this"))
            }
            429 => Err(error().help("it is limiting the rate of requests: try again later")),
            _ => Err(error()),
        }
    }

    pub fn error(&self, cause: &str) -> Error {
        let cause = self.secrets.iter().fold(cause.to_owned(), |cause, secret| cause.replace(secret, "…"));
        Error::new(format!(
            "the call to {} failed: {}",
            self.service,
            cause.replace(char::is_control, " ").chars().take(200).collect::<String>()
        ))
    }
}

/// Chooses a proxy as curl does. ureq would send http through `HTTPS_PROXY`, and knows no networks in `NO_PROXY`.
fn proxy_for(address: &Uri) -> Option<Proxy> {
    let found = Matcher::from_env().intercept(address)?;
    let basic = found.basic_auth().and_then(|header| header.to_str().ok()?.strip_prefix("Basic "));
    let login = basic.and_then(|login| base64::engine::general_purpose::STANDARD.decode(login).ok());
    let plain = Proxy::new(&found.uri().to_string()).ok()?;
    let proxy = Proxy::builder(plain.protocol()).host(plain.host()).port(plain.port());
    match login.as_deref().map(String::from_utf8_lossy).as_deref().and_then(|login| login.split_once(':')) {
        Some((user, password)) => proxy.username(user).password(password).build().ok(),
        None => Some(plain),
    }
}

/// Encodes a text as one part of a URL.
pub fn encoded(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
        .to_string()
        .replace("%5F", "_")
        .replace("%2E", ".")
        .replace("%2D", "-")
}
