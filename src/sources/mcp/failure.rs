//! Why an HTTP request to a server failed, and whether it may have run.

use http::StatusCode;
use hyper_util::client::legacy;
use rmcp::transport::{DynamicTransportError, streamable_http_client::StreamableHttpError};

use crate::text::with_causes;

pub(crate) const OLD_TRANSPORT: &str = "the old HTTP+SSE transport is not supported; use the server's streamable \
    HTTP endpoint, which often ends in /mcp instead of /sse, or else the command `npx mcp-remote URL`";

pub(super) type Error = StreamableHttpError<Failure>;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("HTTP {0}{1}")]
    Status(StatusCode, String),
    /// The server said that the session is gone, in an error with the request's id. The request may have run.
    #[error("the session has ended{0}")]
    Forgotten(String),
    /// The request was not sent, or was refused, for want of a token.
    #[error("{0}")]
    Login(String),
    #[error("{OLD_TRANSPORT}")]
    OldTransport,
    #[error("{0}")]
    Broken(String),
}

impl Failure {
    pub(super) fn is_bad_request(&self) -> bool {
        matches!(self, Self::Status(StatusCode::BAD_REQUEST | StatusCode::NOT_FOUND, _))
    }

    /// Whether the server certainly did not act on the request.
    pub(super) fn nothing_ran(&self) -> bool {
        match self {
            Self::Unreachable(_) | Self::Login(_) | Self::OldTransport => true,
            Self::Status(status, _) => status.is_client_error() && *status != StatusCode::REQUEST_TIMEOUT,
            Self::Forgotten(_) | Self::Broken(_) => false,
        }
    }
}

impl From<legacy::Error> for Failure {
    fn from(error: legacy::Error) -> Self {
        let kind = if error.is_connect() { Self::Unreachable } else { Self::Broken };
        kind(format!("error sending request: {}", with_causes(&error)))
    }
}

/// The failure behind one of rmcp's errors, if our HTTP client caused it.
pub(super) fn of(error: &DynamicTransportError) -> Option<&Failure> {
    if let Some(Error::Client(failure)) = error.error.downcast_ref() { Some(failure) } else { None }
}
