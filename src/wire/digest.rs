//! The digest by which parent and child prove that they share a secret.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha1::Sha1;

/// Base64 of the HMAC-SHA1 of `message` under `secret`.
pub fn digest(secret: &[u8], message: &[u8]) -> String {
    let mac = Hmac::<Sha1>::new_from_slice(secret).expect("HMAC takes a key of any length");
    BASE64_STANDARD.encode(mac.chain_update(message).finalize().into_bytes())
}
