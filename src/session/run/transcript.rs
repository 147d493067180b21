//! What a program has shown so far: its printed text and its images.

use crate::{
    failure::{ErrorKind, Failure},
    images::{ImageSource, RunImages},
    limits::Limits,
    tool::Image,
};

#[derive(Default)]
pub(super) struct Transcript {
    pub(super) printed: Option<String>,
    pub(super) images: RunImages,
}

impl Transcript {
    pub(super) fn print(&mut self, text: &str, limits: &Limits) -> Result<(), Failure> {
        if self.printed.as_ref().map_or(0, |printed| printed.len() + 1) + text.len() > limits.printed_bytes {
            return Err(Failure::printed_too_much(limits.printed_bytes));
        }
        match &mut self.printed {
            Some(printed) => printed.extend(["\n", text]),
            None => self.printed = Some(text.to_owned()),
        }
        Ok(())
    }

    pub(super) fn add_image(&mut self, source: ImageSource, image: Image, limits: &Limits) -> Result<(), Failure> {
        self.images.add(source, image, limits).map_err(|message| Failure::new(ErrorKind::Limit, message))
    }
}
