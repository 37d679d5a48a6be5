//! Server-sent events, read as bytes: a parser that insists on UTF-8 would lose an answer with half an emoji.

use std::collections::VecDeque;
use std::time::Duration;

use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, HeaderValue};

use super::message::too_large;
use super::trouble::Trouble;
use crate::MAX_RESULT_BYTES;

pub(super) const EVENT_STREAM: &str = "text/event-stream";

/// One stream of events, which may go on in a later response.
#[derive(Default)]
pub(super) struct Events {
    /// Where to resume, if the server allows that.
    pub(super) last_id: Option<HeaderValue>,
    /// How long the server asks us to wait before we resume.
    pub(super) retry: Option<Duration>,
    line: Vec<u8>,
    follows_return: bool,
    id: Option<HeaderValue>,
    data: Vec<u8>,
    whole: VecDeque<Vec<u8>>,
}

pub(super) fn is_event_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
    response.status().is_success()
        && kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with(EVENT_STREAM))
}

impl Events {
    /// The data of the next event, or `None` once the response has ended or broken off.
    pub(super) async fn next(&mut self, response: &mut Response) -> Result<Option<Vec<u8>>, Trouble> {
        while self.whole.is_empty() {
            let Ok(Some(chunk)) = response.chunk().await else {
                *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::default() };
                break;
            };
            self.feed(&chunk);
            if self.line.len() + self.data.len() > MAX_RESULT_BYTES {
                return Err(too_large());
            }
        }
        Ok(self.whole.pop_front())
    }

    fn feed(&mut self, chunk: &[u8]) {
        for piece in chunk.split_inclusive(|byte| matches!(byte, b'\r' | b'\n')) {
            let followed_return = std::mem::replace(&mut self.follows_return, piece.ends_with(b"\r"));
            match piece {
                b"\n" if followed_return => {}
                [rest @ .., b'\r' | b'\n'] => {
                    let mut line = std::mem::take(&mut self.line);
                    line.extend_from_slice(rest);
                    self.read_line(line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line));
                }
                _ => self.line.extend_from_slice(piece),
            }
        }
    }

    fn read_line(&mut self, line: &[u8]) {
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        } else if let Some(id) = line.strip_prefix(b"id:") {
            self.id = HeaderValue::from_bytes(id.trim_ascii()).ok().filter(|id| !id.is_empty());
        } else if let Some(wait) = line.strip_prefix(b"retry:") {
            self.retry = String::from_utf8_lossy(wait).trim().parse().ok().map(Duration::from_millis);
        } else if line.is_empty() {
            self.last_id = self.id.take().or(self.last_id.take());
            self.whole.push_back(std::mem::take(&mut self.data));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_wherever_a_chunk_ends() {
        let stream = b": hello\r\nid: 7\r\nretry: 20\rdata:a\r\ndata:\xff\r\n\r\ndata:b\n\nid: 8\ndata:cut";
        for cut in 0..stream.len() {
            let mut events = Events::default();
            events.feed(&stream[..cut]);
            events.feed(&stream[cut..]);
            assert_eq!(events.whole, [&b"a\n\xff\n"[..], b"b\n"]);
            assert_eq!(events.last_id.unwrap(), "7");
            assert_eq!(events.retry, Some(Duration::from_millis(20)));
        }
    }
}
