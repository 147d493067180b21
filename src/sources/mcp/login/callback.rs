//! The loopback address to which the browser brings the authorization server's answer.

use std::{convert::Infallible, io, net::Ipv4Addr, time::Duration};

use http::{Request, Response, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::timeout,
};
use url::{Host, Url};

use crate::http_client::is_loopback;

const TIME_FOR_A_REQUEST: Duration = Duration::from_secs(60);

/// Listens at `redirect_uri`, or else on a free port, and returns the URI too. There is no listener for a URI that is
/// not on this machine.
pub(super) async fn listen(redirect_uri: Option<&str>) -> io::Result<(Option<TcpListener>, String)> {
    let Some(uri) = redirect_uri else {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let uri = format!("http://{}/callback", listener.local_addr()?);
        return Ok((Some(listener), uri));
    };
    let url = Url::parse(uri).map_err(io::Error::other)?;
    let port = url.port().unwrap_or(80);
    let listener = match url.host() {
        _ if url.scheme() != "http" || !is_loopback(&url) => None,
        Some(Host::Ipv4(address)) => Some(TcpListener::bind((address, port)).await?),
        Some(Host::Ipv6(address)) => Some(TcpListener::bind((address, port)).await?),
        _ => Some(TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?),
    };
    Ok((listener, uri.to_owned()))
}

/// The URL of the first request that carries `state`. Other requests, such as for an icon, are refused.
pub(super) async fn receive(listener: &TcpListener, state: &str) -> io::Result<String> {
    // Connections are served side by side, because a browser may open one and leave it silent.
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => drop(connections.spawn(serve(accepted?.0, state.to_owned()))),
            Some(served) = connections.join_next() => if let Ok(Some(url)) = served {
                return Ok(url);
            },
        }
    }
}

async fn serve(stream: TcpStream, state: String) -> Option<String> {
    let found = std::sync::OnceLock::new();
    let answer = |request: Request<Incoming>| {
        let url = Url::parse(&format!("http://localhost{}", request.uri())).ok();
        let (status, text) = match url.filter(|url| parameter(url, "state").as_ref() == Some(&state)) {
            Some(url) => {
                _ = found.set(url.into());
                (StatusCode::OK, "ptc has the answer. Close this page, and see the result in the terminal.\n")
            }
            None => (StatusCode::NOT_FOUND, "This is not the answer that ptc is waiting for.\n"),
        };
        let mut response = Response::new(text.to_owned());
        *response.status_mut() = status;
        std::future::ready(Ok::<_, Infallible>(response))
    };
    let connection = http1::Builder::new().keep_alive(false).serve_connection(TokioIo::new(stream), service_fn(answer));
    _ = timeout(TIME_FOR_A_REQUEST, connection).await;
    found.into_inner()
}

pub(super) fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
