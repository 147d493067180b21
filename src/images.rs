//! Decides which images a model is shown.
//!
//! A provider refuses a request that holds one bad image, and so every later request of that conversation. An MCP
//! client may close the connection over one large reply. Such images are therefore left out, with a note.

use std::collections::{BTreeMap, VecDeque};

use base64::{
    Engine,
    engine::general_purpose::{STANDARD, STANDARD_NO_PAD},
};
use imagesize::ImageType;
use memchr::memmem::rfind;

use crate::{limits::Limits, text::byte_size, tool::Image};

/// Anthropic refuses an image with a longer side.
const MAX_PIXELS_A_SIDE: usize = 8000;
/// A note lists at most this many ranges of image numbers for each reason.
const MAX_LISTED_RUNS: usize = 10;

/// Why an image is not shown.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    /// The image is valid, but other images used up the reply's limit.
    NoRoom,
    TooManyBytes,
    TooManyPixels,
    Unreadable,
    /// The run had more images than the host keeps, and this was one of the oldest.
    Discarded,
}

/// Applies the limits on images to one reply to a model, and records which images were left out.
pub(crate) struct ImageFilter<'a> {
    limits: &'a Limits,
    shown: usize,
    shown_bytes: usize,
    /// How many images have been checked since the last note.
    checked: usize,
    /// The number of each image that was left out, counted from 1.
    left_out: BTreeMap<usize, Reason>,
}

impl<'a> ImageFilter<'a> {
    pub(crate) fn new(limits: &'a Limits) -> Self {
        Self { limits, shown: 0, shown_bytes: 0, checked: 0, left_out: BTreeMap::new() }
    }

    /// Whether the next image of a call's result may be shown. If so, its type and its base64 have been corrected.
    pub(crate) fn admit(&mut self, mime_type: &mut String, data: &mut String) -> bool {
        self.admit_numbered(self.checked + 1, mime_type, data).is_ok()
    }

    /// Takes the note on the images that [`admit`](Self::admit) left out of a result, and restarts the numbering at 1.
    pub(crate) fn take_note(&mut self) -> Option<String> {
        let note = self.note(|_| "Ask for fewer at once.".into());
        (self.checked, self.left_out) = Default::default();
        note
    }

    fn admit_numbered(&mut self, number: usize, mime_type: &mut String, data: &mut String) -> Result<(), Reason> {
        self.checked += 1;
        let verdict = self.take_room(mime_type, data);
        self.left_out.extend(verdict.err().map(|reason| (number, reason)));
        verdict
    }

    fn take_room(&mut self, mime_type: &mut String, data: &mut String) -> Result<(), Reason> {
        // Some servers wrap their base64 or leave out its padding, and providers accept neither.
        data.retain(|c| !c.is_ascii_whitespace());
        if data.len().next_multiple_of(4) > self.limits.output_image_bytes {
            return Err(Reason::TooManyBytes);
        }
        let bytes = STANDARD_NO_PAD.decode(data.trim_end_matches('=')).map_err(|_| Reason::Unreadable)?;
        (*mime_type, *data) = (true_type(&bytes)?.to_owned(), STANDARD.encode(bytes));
        if self.shown >= self.limits.output_images || self.shown_bytes + data.len() > self.limits.output_image_bytes {
            return Err(Reason::NoRoom);
        }
        self.shown += 1;
        self.shown_bytes += data.len();
        Ok(())
    }

    /// The note that tells the model which images were left out. `advice` gets the number of an image that did not fit,
    /// and says how to see it.
    fn note(&self, advice: impl Fn(usize) -> String) -> Option<String> {
        let mut by_reason: BTreeMap<Reason, Vec<usize>> = BTreeMap::new();
        self.left_out.iter().for_each(|(&number, &reason)| by_reason.entry(reason).or_default().push(number));
        let (most, size) = (self.limits.output_images, byte_size(self.limits.output_image_bytes));
        let lines = by_reason.into_iter().map(|(reason, numbers)| {
            let why = match reason {
                Reason::NoRoom => format!("one reply holds {most} images and {size}. {}", advice(numbers[0])),
                Reason::TooManyBytes => format!("over {size} as base64. Ask for a smaller image."),
                Reason::TooManyPixels => format!("over {MAX_PIXELS_A_SIDE} pixels a side. Ask for a smaller image."),
                Reason::Unreadable => "empty, damaged, or not PNG, JPEG, GIF or WebP.".into(),
                Reason::Discarded => "too many to keep. Ask for fewer at once.".into(),
            };
            let noun = if numbers.len() == 1 { "Image" } else { "Images" };
            format!("[{noun} {} of {} not shown: {why}]", runs(&numbers), self.checked)
        });
        (!self.left_out.is_empty()).then(|| lines.collect::<Vec<_>>().join("\n"))
    }
}

/// The MIME type of `bytes`, if they are a whole image that every provider reads.
fn true_type(bytes: &[u8]) -> Result<&'static str, Reason> {
    let riff_length = || bytes.get(4..8).and_then(|field| field.try_into().ok()).map_or(0, u32::from_le_bytes);
    let mime_type = match imagesize::image_type(bytes) {
        Ok(ImageType::Png) if rfind(bytes, b"IEND").is_some() => "image/png",
        Ok(ImageType::Jpeg) if rfind(bytes, b"\xff\xd9").is_some() => "image/jpeg",
        Ok(ImageType::Gif) if rfind(bytes, b"\0;").is_some() => "image/gif",
        Ok(ImageType::Webp) if riff_length() as usize <= bytes.len() => "image/webp",
        _ => return Err(Reason::Unreadable),
    };
    match imagesize::blob_size(bytes) {
        Ok(size) if size.width.max(size.height) > MAX_PIXELS_A_SIDE => Err(Reason::TooManyPixels),
        Ok(size) if size.width.min(size.height) > 0 => Ok(mime_type),
        _ => Err(Reason::Unreadable),
    }
}

/// Ascending numbers as `1-3, 7`.
fn runs(numbers: &[usize]) -> String {
    let mut runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    let listed = runs.by_ref().take(MAX_LISTED_RUNS).collect::<Vec<_>>().join(", ");
    if runs.next().is_some() { listed + " and more" } else { listed }
}

/// Where an image of a run came from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ImageSource {
    /// A tool's result.
    Tool,
    /// The program's own call of `image()`. These images are preferred when not all images fit.
    Program,
}

/// The images that a run has produced so far.
#[derive(Default)]
pub(crate) struct RunImages {
    kept: VecDeque<(ImageSource, Image)>,
    kept_bytes: usize,
    /// How many of the oldest images were dropped to stay within `Limits::attachment_bytes`.
    discarded: usize,
    program_bytes: usize,
}

/// The images of a finished run.
pub(crate) struct StepImages {
    pub(crate) shown: Vec<Image>,
    /// Tells the model which images were left out, and why.
    pub(crate) note: Option<String>,
    /// The valid images that did not fit, by the key under which the note says to `load` them.
    pub(crate) loadable: BTreeMap<String, Image>,
}

impl RunImages {
    /// Adds an image, dropping the oldest to stay within the limit. Fails if the program's own images alone exceed it.
    pub(crate) fn add(&mut self, source: ImageSource, image: Image, limits: &Limits) -> Result<(), String> {
        let weight = |image: &Image| size_of::<Image>() + image.mime_type.len() + image.data.len();
        self.program_bytes += if source == ImageSource::Program { weight(&image) } else { 0 };
        if self.program_bytes > limits.attachment_bytes {
            return Err(format!("the step has more than {} of images", byte_size(limits.attachment_bytes)));
        }
        self.kept_bytes += weight(&image);
        self.kept.push_back((source, image));
        while self.kept_bytes > limits.attachment_bytes
            && let Some((_, oldest)) = self.kept.pop_front()
        {
            self.kept_bytes -= weight(&oldest);
            self.discarded += 1;
        }
        Ok(())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.kept.is_empty() && self.discarded == 0
    }

    /// Picks the images to show: the program's own before those of tools, and the newest first. They keep their order.
    /// `can_load` says whether a later run of the session can `load` the others.
    pub(crate) fn finish(self, limits: &Limits, can_load: bool) -> StepImages {
        let mut filter = ImageFilter::new(limits);
        filter.checked = self.discarded;
        filter.left_out.extend((1..=self.discarded).map(|number| (number, Reason::Discarded)));
        let mut images: Vec<_> = (self.discarded + 1..).zip(self.kept).collect();
        images.sort_by_key(|(_, (source, _))| *source);

        let (mut shown, mut loadable) = (BTreeMap::new(), BTreeMap::new());
        for (number, (_, mut image)) in images.into_iter().rev() {
            match filter.admit_numbered(number, &mut image.mime_type, &mut image.data) {
                Ok(()) => shown.insert(number, image),
                Err(Reason::NoRoom) if can_load => loadable.insert(format!("$image{number}"), image),
                Err(_) => None,
            };
        }
        let note = filter.note(|number| match can_load {
            true => format!("To see one, run image(load(\"$image{number}\"))."),
            false => "Call a tool with .raw() to hold back its images, and pass those you need to image().".into(),
        });
        StepImages { shown: shown.into_values().collect(), note, loadable }
    }
}
