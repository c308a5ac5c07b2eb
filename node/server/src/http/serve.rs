//! Accepting HTTP connections, within limits.

use std::{net::IpAddr, time::Duration};

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use sotto_api::{ApiError, ErrorCode};
use tokio::{
    io::{AsyncWriteExt, copy, sink},
    net::{TcpListener, TcpStream},
    time::{sleep, timeout},
};
use tower::Layer;

use crate::limit::Slots;

/// With the peers' connections, this stays under the usual limit of 1,024 open files.
const MAX_CONNECTIONS: usize = 512;
const MAX_CONNECTIONS_PER_HOST: usize = 64;
/// How many callers past the limit are told so at once. Any more are simply cut off.
const MAX_REFUSALS: usize = 32;
const MAX_HEAD_BYTES: usize = 64 << 10;
/// Also how long an idle connection is kept.
const HEAD_TIMEOUT: Duration = Duration::from_secs(120);
const PAUSE: Duration = Duration::from_secs(1);

/// The address that a request came from.
#[derive(Clone, Copy)]
pub(super) struct Caller(pub IpAddr);

/// A panic in a route is printed and ends that connection alone: no caller may stop a validator.
pub(crate) async fn serve(listener: TcpListener, router: Router) {
    let connections = Slots::new(MAX_CONNECTIONS, MAX_CONNECTIONS_PER_HOST);
    let refusals = Slots::new(MAX_REFUSALS, MAX_REFUSALS);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    loop {
        let (socket, caller) = match listener.accept().await {
            Ok((socket, caller)) => (socket, caller.ip()),
            Err(error) => {
                tracing::warn!(%error, "cannot accept an API connection");
                sleep(PAUSE).await;
                continue;
            }
        };
        // Past this point an error means that the caller has gone, and there is no one to tell.
        let _ = socket.set_nodelay(true);
        if let Some(slot) = connections.take(caller) {
            let service = TowerToHyperService::new(Extension(Caller(caller)).layer(router.clone()));
            let connection = http.serve_connection(TokioIo::new(socket), service);
            tokio::spawn(async move { drop((connection.await, slot)) });
        } else if let Some(slot) = refusals.take(caller) {
            tokio::spawn(async move { drop((timeout(PAUSE, refuse(socket)).await, slot)) });
        }
    }
}

async fn refuse(mut socket: TcpStream) -> std::io::Result<u64> {
    let message = format!(
        "too many connections: the limit is {MAX_CONNECTIONS}, and {MAX_CONNECTIONS_PER_HOST} from one host"
    );
    let body = serde_json::to_string(&ApiError::new(ErrorCode::Busy, message))?;
    let head = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n\
                content-type: application/json";
    socket.readable().await?;
    socket
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    // Closing with the request unread would reset the connection, and lose the reply.
    copy(&mut socket, &mut sink()).await
}
