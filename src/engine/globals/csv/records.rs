//! Splits CSV text into records. `csv_core` accepts any text, so the checks for broken quoting are here.

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

/// Bounds the memory that one record takes outside QuickJS's heap. A spreadsheet has at most a sixth as many columns.
const MOST_FIELDS: usize = 100_000;

#[derive(Default)]
pub(super) struct Record {
    /// Where the record starts in the text.
    pub(super) offset: usize,
    pub(super) fields: Vec<Field>,
}

pub(super) struct Field {
    pub(super) text: String,
    pub(super) is_quoted: bool,
}

/// A problem with the text at a byte offset.
pub(super) struct Malformed(pub(super) usize, pub(super) String);

/// Yields the records that are not blank.
pub(super) struct Records<'a> {
    /// Whether to drop the spaces around each field.
    pub(super) trims: bool,
    reader: Reader,
    text: &'a [u8],
    at: usize,
    quotes: bool,
}

impl Field {
    pub(super) fn is_blank(&self) -> bool {
        !self.is_quoted && self.text.trim().is_empty()
    }
}

impl<'a> Records<'a> {
    pub(super) fn new(text: &'a str, start: usize, delimiter: u8, quotes: bool) -> Self {
        let reader = ReaderBuilder::new().delimiter(delimiter).quoting(quotes).build();
        Self { trims: false, reader, text: text.as_bytes(), at: start, quotes }
    }

    fn skip(&mut self, bytes: &[u8]) {
        self.at += self.text[self.at..].iter().take_while(|byte| bytes.contains(byte)).count();
    }

    fn record(&mut self) -> Result<Record, Malformed> {
        let mut record = Record { offset: self.at, fields: Vec::new() };
        while record.fields.len() < MOST_FIELDS {
            let (field, is_last) = self.field()?;
            record.fields.push(field);
            if is_last {
                return Ok(record);
            }
        }
        Err(Malformed(record.offset, format!("the row has more than {MOST_FIELDS} fields")))
    }

    /// Reads a field, and tells whether it ends its record.
    fn field(&mut self) -> Result<(Field, bool), Malformed> {
        if self.trims {
            self.skip(b" ");
        }
        let (start, mut bytes, mut chunk) = (self.at, Vec::new(), [0; 256]);
        let (end, is_last) = loop {
            let (result, read, written) = self.reader.read_field(&self.text[self.at..], &mut chunk);
            self.at += read;
            bytes.extend_from_slice(&chunk[..written]);
            match result {
                // The last byte read was the delimiter or the line's end. At the end of the text, none was read.
                ReadFieldResult::Field { record_end } => break (self.at - read.min(1), record_end),
                ReadFieldResult::End => break (self.at, true),
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            }
        };
        let written = &self.text[start..end];
        let is_quoted = self.quotes && written.starts_with(b"\"");
        let quoted_length = || bytes.len() + 2 + memchr::memchr_iter(b'"', &bytes).count();
        if is_quoted && !(written.ends_with(b"\"") && written.len() == quoted_length()) {
            let problem = "a quoted field is not closed, or has a quote inside that is not doubled. \
                If quotes are ordinary text here, pass { quotes: false }";
            return Err(Malformed(start, problem.into()));
        }
        let text = String::from_utf8(bytes).unwrap_or_default();
        let text = if self.trims && !is_quoted { text.trim_end().to_owned() } else { text };
        Ok((Field { text, is_quoted }, is_last))
    }
}

impl Iterator for Records<'_> {
    type Item = Result<Record, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            self.skip(if self.trims { b"\r\n " } else { b"\r\n" });
            if self.at == self.text.len() {
                return None;
            }
            match self.record() {
                Ok(record) if record.fields.iter().all(Field::is_blank) => {}
                other => return Some(other),
            }
        }
    }
}
