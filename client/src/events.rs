//! A node's server-sent events.

use reqwest::Response;
use sotto_api::Event;

use crate::{ClientError, Rpc};

pub struct Events {
    rpc: Rpc,
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub(crate) fn new(rpc: Rpc, response: Response) -> Self {
        Self { rpc, response, unread: Vec::new() }
    }

    /// The stream never ends but by an error. Cancelling this call loses no event.
    pub async fn next(&mut self) -> Result<Event, ClientError> {
        loop {
            // A node writes each event's JSON, which names its type, on a single line.
            while let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let event = self.unread[..end].strip_prefix(b"data:").map(serde_json::from_slice);
                self.unread.drain(..=end);
                if let Some(event) = event {
                    return event.map_err(|error| self.rpc.foreign(error));
                }
            }
            let chunk = self.response.chunk().await.map_err(|error| self.rpc.failed(error))?;
            let chunk = chunk.ok_or_else(|| self.rpc.unreachable("it closed the event stream"))?;
            self.rpc.gather(&mut self.unread, &chunk)?;
        }
    }
}
