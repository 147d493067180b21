//! UTF-8 and digests.

use rquickjs::{Ctx, Function, Object, Result, TypedArray};
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::engine::{raw, utf8::Text};

pub(super) fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("encodeUtf8", Function::new(ctx.clone(), encode_utf8)?)?;
    native.set("utf8Length", Function::new(ctx.clone(), |text: Text| text.utf8().len())?)?;
    native.set("decodeUtf8", Function::new(ctx.clone(), decode_utf8)?)?;
    native.set("digest", Function::new(ctx.clone(), digest)?)
}

fn encode_utf8<'js>(ctx: Ctx<'js>, text: Text<'js>) -> Result<TypedArray<'js, u8>> {
    TypedArray::new_copy(ctx, text.utf8().as_bytes())
}

/// Decodes UTF-8. Invalid bytes give `None` if `fatal` is set, and U+FFFD otherwise.
fn decode_utf8(bytes: TypedArray<'_, u8>, fatal: bool) -> Option<String> {
    match String::from_utf8(raw::bytes(&bytes)) {
        Ok(text) => Some(text),
        Err(error) => (!fatal).then(|| String::from_utf8_lossy(error.as_bytes()).into_owned()),
    }
}

/// `None` if the algorithm is unknown.
fn digest<'js>(ctx: Ctx<'js>, algorithm: Text<'js>, bytes: TypedArray<'js, u8>) -> Result<Option<TypedArray<'js, u8>>> {
    let bytes = raw::bytes(&bytes);
    let hash = match &*algorithm.utf8() {
        "SHA-256" => Sha256::digest(bytes).to_vec(),
        "SHA-384" => Sha384::digest(bytes).to_vec(),
        "SHA-512" => Sha512::digest(bytes).to_vec(),
        _ => return Ok(None),
    };
    TypedArray::new_copy(ctx, hash).map(Some)
}
