//! A model behind HTTP, with bounded retries.

use std::{error::Error as _, time::Duration};

use jiff::{Timestamp, fmt::rfc2822};
use ptc_host::provider::{Adapter, Api, Reply, ReplyError, ReplyStream};
use reqwest::{
    Client, Response, Url,
    header::{HeaderMap, HeaderValue},
};
use serde::Serialize;
use serde_json::{Map, Value};

use super::{Error, note};

/// Not a provider's own variable, whose key would then go to whichever URL is given.
const KEY_VARIABLE: &str = "MODEL_API_KEY";
const REQUEST_TIMEOUT: Duration = Duration::from_secs(600);
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);

/// Which model to ask, and how. What is serialised is what can change its answers.
#[derive(clap::Args, Serialize)]
pub(crate) struct ModelArgs {
    /// The base URL, such as http://127.0.0.1:8080/v1. The key, if any, is read from MODEL_API_KEY
    #[arg(long)]
    #[serde(skip)]
    url: Url,
    /// The endpoint's API: chat, responses or anthropic
    #[arg(long, default_value = "chat")]
    pub(crate) api: Api,
    /// The model's name
    #[arg(long)]
    pub(crate) model: String,
    /// More fields for each request, such as {"temperature":0}
    #[arg(long, value_name = "JSON", default_value = "{}", value_parser = |text: &str| serde_json::from_str::<Map<_, _>>(text))]
    params: Map<String, Value>,
    /// The model reads no images
    #[arg(long)]
    pub(crate) text_only: bool,
    /// Ask for streamed responses, so that no proxy drops the connection as idle during a long reply
    #[arg(long)]
    #[serde(skip)]
    stream: bool,
    /// How often to repeat a request after a failure that may pass
    #[arg(long, default_value_t = 4)]
    #[serde(skip)]
    retries: u32,
}

/// Why a request has no response.
pub(crate) enum Failure {
    /// The endpoint refuses this request, for example as too long.
    Rejected(String),
    /// The endpoint cannot be used now, whatever is asked.
    Unavailable(String),
}

pub(crate) struct Endpoint {
    pub(crate) args: ModelArgs,
    url: Url,
    key: Option<String>,
    client: Client,
}

impl Endpoint {
    pub(crate) fn new(args: ModelArgs) -> Result<Self, Error> {
        if !matches!(args.url.scheme(), "http" | "https") {
            return Err("--url must start with http:// or https://".into());
        }
        let mut url = args.url.clone();
        url.set_path(&format!(
            "{}{}",
            url.path().trim_end_matches('/').trim_end_matches(args.api.path()),
            args.api.path()
        ));

        let key = std::env::var(KEY_VARIABLE).ok().map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        let mut headers = HeaderMap::new();
        let (key_header, scheme) = if args.api == Api::Anthropic {
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
            ("x-api-key", "")
        } else {
            ("authorization", "Bearer ")
        };
        if let Some(key) = &key {
            let value =
                format!("{scheme}{key}").parse().map_err(|_| format!("{KEY_VARIABLE} has a control character"))?;
            headers.insert(key_header, value);
        }
        #[expect(deprecated, reason = "the crate builds with ring, which has no post-quantum key exchange")]
        let cryptography = rustls::crypto::ring::default_provider();
        // An error here only means that a TLS provider is installed already.
        _ = cryptography.install_default();
        // Redirects are not followed, because they could send the API key to another host.
        let client = Client::builder().redirect(reqwest::redirect::Policy::none());
        Ok(Self { args, url, key, client: client.default_headers(headers).timeout(REQUEST_TIMEOUT).build()? })
    }

    /// Asks for the reply to `history`, and again after a network error, a rate limit, a server error or a cut stream.
    pub(crate) async fn ask(&self, adapter: &Adapter, history: &[Value]) -> Result<Reply, Failure> {
        let write = if self.args.stream { Adapter::stream_request } else { Adapter::request };
        let mut body = self.args.params.clone();
        for (key, value) in write(adapter, &self.args.model, history).as_object().into_iter().flatten() {
            body.entry(key).or_insert_with(|| value.clone());
        }
        let mut retries = 0..self.args.retries;
        loop {
            let (reason, asked_delay) = match self.client.post(self.url.clone()).json(&body).send().await {
                Ok(response) if response.status().is_success() => match self.read(adapter, response).await {
                    Ok(Ok(reply)) => return Ok(reply),
                    Ok(Err(error @ ReplyError::Missing(_))) => return Err(Failure::Unavailable(error.to_string())),
                    Ok(Err(error)) => (self.excerpt(&error.to_string()), None),
                    Err(error) => (describe(error), None),
                },
                Ok(response) => {
                    let (status, delay) = (response.status(), retry_after(response.headers()));
                    let reason = format!("HTTP {status}: {}", self.excerpt(&response.text().await.unwrap_or_default()));
                    match status.as_u16() {
                        408 | 409 | 429 | 500.. => (reason, delay),
                        400 | 413 | 422 => return Err(Failure::Rejected(reason)),
                        _ => return Err(Failure::Unavailable(reason)),
                    }
                }
                Err(error) => (describe(error), None),
            };
            let Some(retry) = retries.next() else { return Err(Failure::Unavailable(reason)) };
            let backoff = FIRST_DELAY.saturating_mul(2u32.saturating_pow(retry)).min(LONGEST_DELAY);
            let delay = asked_delay.unwrap_or(backoff.mul_f64(0.75 + fastrand::f64() / 4.0));
            note(&format!("{reason}; retry {} of {} in {delay:.1?}", retry + 1, self.args.retries));
            tokio::time::sleep(delay).await;
        }
    }

    async fn read(&self, adapter: &Adapter, mut response: Response) -> reqwest::Result<Result<Reply, ReplyError>> {
        if !self.args.stream {
            return Ok(adapter.reply(&response.json().await?));
        }
        let mut stream = ReplyStream::new(adapter);
        while response.chunk().await?.is_some_and(|bytes| stream.push(&bytes).is_ok()) {}
        Ok(stream.finish())
    }

    /// The start of an error page, without the API key that it may quote.
    fn excerpt(&self, text: &str) -> String {
        let text = self.key.as_ref().map_or_else(|| text.to_owned(), |key| text.replace(key, "[key]"));
        text.trim().chars().take(500).collect()
    }
}

/// How long the server asks us to wait, up to `LONGEST_DELAY`. `Retry-After` holds seconds or a date, and providers add
/// the more exact `retry-after-ms`.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok();
    let number = |name| header(name)?.parse::<f64>().ok().filter(|&number| number >= 0.0);
    let until_date = || {
        let date = |name| Some(rfc2822::parse(header(name)?).ok()?.timestamp());
        // Counting from the server's own `Date` makes the wait right even if our clock is wrong.
        Some(date("retry-after")?.duration_since(date("date").unwrap_or_else(Timestamp::now)).as_secs_f64())
    };
    let seconds = number("retry-after-ms").map(|ms| ms / 1000.0).or(number("retry-after")).or_else(until_date)?;
    Some(Duration::from_secs_f64(seconds.clamp(0.0, LONGEST_DELAY.as_secs_f64())))
}

fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
    cause.map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}
