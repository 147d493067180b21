//! Keeps the images of a long conversation within what a provider takes in one request.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

/// A provider's limits on the images in one request.
pub(super) struct RequestLimits {
    images: usize,
    /// The total bytes of base64 in the images. This is below the limit on a whole request, to leave room for text.
    bytes: usize,
    /// `(count, pixels)`: in a request with more than `count` images, no image may have a side longer than `pixels`.
    many_images: Option<(usize, usize)>,
}

pub(super) const ANTHROPIC: RequestLimits =
    RequestLimits { images: 100, bytes: 28_000_000, many_images: Some((20, 2000)) };
pub(super) const OPENAI: RequestLimits = RequestLimits { images: 500, bytes: 46_000_000, many_images: None };

/// Keeps the newest images of `messages` that fit within `limits`, and replaces each of the others with a note.
pub(super) fn drop_old_images(messages: &mut Value, limits: &RequestLimits) {
    let mut blocks = Vec::new();
    collect_images(messages, &mut blocks);
    let many_images = limits.many_images.filter(|&(count, _)| blocks.len() > count);
    let (mut kept, mut kept_bytes, mut kept_a_large_one) = (0, 0, false);
    for block in blocks.into_iter().rev() {
        let data = base64_of(block);
        let mut fits = kept < limits.images && kept_bytes + data.len() <= limits.bytes;
        if let Some((count, pixels)) = many_images.filter(|_| fits) {
            let has_a_large_one = kept_a_large_one || longest_side(data) > pixels;
            fits = kept < count || !has_a_large_one;
            kept_a_large_one |= fits && has_a_large_one;
        }
        if fits {
            (kept, kept_bytes) = (kept + 1, kept_bytes + data.len());
        } else {
            let kind = if block["type"] == "input_image" { "input_text" } else { "text" };
            *block = json!({ "type": kind, "text": "[An old image is no longer shown: the request has too many.]" });
        }
    }
}

/// Finds the image blocks of all three APIs, oldest first.
fn collect_images<'a>(value: &'a mut Value, blocks: &mut Vec<&'a mut Value>) {
    if matches!(value["type"].as_str(), Some("image" | "image_url" | "input_image")) {
        return blocks.push(value);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| collect_images(item, blocks)),
        Value::Object(fields) => {
            let lists = fields.iter_mut().filter(|(key, _)| matches!(key.as_str(), "content" | "output"));
            lists.for_each(|(_, list)| collect_images(list, blocks));
        }
        _ => {}
    }
}

/// The base64 data of an image block. If the block links to its image, this returns a short text that is not an image.
fn base64_of(block: &Value) -> &str {
    let places = [&block["source"]["data"], &block["image_url"]["url"], &block["image_url"]];
    let text = places.into_iter().find_map(Value::as_str).unwrap_or_default();
    text.split_once(',').map_or(text, |(_, data)| data)
}

fn longest_side(base64: &str) -> usize {
    let size = STANDARD.decode(base64).ok().and_then(|bytes| imagesize::blob_size(&bytes).ok());
    size.map_or(0, |size| size.width.max(size.height))
}
