//! Lines of bounded length from a pipe.

use tokio::io::{AsyncBufReadExt, AsyncRead, BufReader};

const PIPE_BYTES: usize = 64 << 10;
/// How much of each end of an overlong line is kept: enough to find the id of the reply.
const END_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Line {
    /// The line without its newline. Of an overlong line, only the start and the end are kept.
    pub(super) bytes: Vec<u8>,
    pub(super) overlong: bool,
}

pub(super) struct Lines<R> {
    reader: BufReader<R>,
    limit: usize,
    line: Line,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    pub(super) fn new(reader: R, limit: usize) -> Self {
        Self { reader: BufReader::with_capacity(PIPE_BYTES, reader), limit, line: Line::default() }
    }

    /// The next line, or `None` at the end. Nothing is lost if the future is dropped.
    pub(super) async fn next(&mut self) -> Option<Line> {
        loop {
            let chunk = self.reader.fill_buf().await.unwrap_or_default();
            if chunk.is_empty() {
                return Some(std::mem::take(&mut self.line)).filter(|line| !line.bytes.is_empty());
            }
            let newline = memchr::memchr(b'\n', chunk);
            let (Line { bytes, overlong }, taken) = (&mut self.line, newline.unwrap_or(chunk.len()));
            bytes.extend_from_slice(&chunk[..taken]);
            self.reader.consume(taken + usize::from(newline.is_some()));
            *overlong |= bytes.len() > self.limit;
            if *overlong {
                bytes.drain(END_BYTES..bytes.len() - END_BYTES);
            }
            if newline.is_some() {
                return Some(std::mem::take(&mut self.line));
            }
        }
    }
}
