//! An object in the pack is a sequence of frames, so that memory use does not grow with the size of a file.
//!
//! A frame is its length, a nonce, and up to 1 MiB of the contents, compressed with Zstandard and then encrypted.

use std::cell::RefCell;
use std::fs::File;
use std::io::{self, Write};

use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use sha2::{Digest, Sha256};
use zstd::bulk::{Compressor, Decompressor};

use super::Span;
use crate::node::{Decoder, damaged};
use crate::{Id, os};

pub(super) const FRAME_BYTES: usize = 1 << 20;
const LEVEL: i32 = 1;
const HEADER_BYTES: usize = 4 + NONCE_LEN;

thread_local! {
    // Reused, because creating a context costs more than compressing a small file.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new(Compressor::new(LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(super) struct Cipher {
    key: LessSafeKey,
    for_names: Id,
}

impl Cipher {
    pub fn new(key: &[u8; 32]) -> Self {
        let derived = |purpose: &[u8]| Id::of(&[purpose, key].concat());
        let unbound =
            UnboundKey::new(&CHACHA20_POLY1305, &derived(b"frames\n").0).expect("a hash is as long as a key");
        Self { key: LessSafeKey::new(unbound), for_names: derived(b"names\n") }
    }

    pub fn name_of(&self, id: &Id) -> [u8; 16] {
        *Id::of([self.for_names.0, id.0].as_flattened())
            .0
            .first_chunk()
            .expect("a hash is longer than a name")
    }

    pub fn frame(&self, plain: &[u8]) -> io::Result<Vec<u8>> {
        let (mut body, mut nonce) =
            (COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(plain))?, [0; NONCE_LEN]);
        getrandom::fill(&mut nonce).map_err(io::Error::other)?;
        let sealed =
            self.key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut body);
        sealed.expect("a frame is far below the cipher's limit");
        Ok([&(body.len() as u32).to_le_bytes()[..], &nonce, &body].concat())
    }

    /// Decrypts an object into `to`. Checking its hash against `id` catches wrong or reordered frames.
    pub fn open(
        &self,
        pack: &File,
        Span { mut offset, length }: Span,
        id: &Id,
        to: &mut dyn Write,
    ) -> io::Result<()> {
        let (end, mut hasher, mut header) = (offset + length, Sha256::new(), [0; HEADER_BYTES]);
        while offset < end {
            os::read_at(pack, &mut header, offset)?;
            let mut fields = Decoder(&header);
            let (size, nonce) =
                (u32::from_le_bytes(fields.array()?) as usize, Nonce::assume_unique_for_key(fields.array()?));
            let mut body = vec![0; size.min(2 * FRAME_BYTES)];
            os::read_at(pack, &mut body, offset + HEADER_BYTES as u64)?;
            let compressed = self.key.open_in_place(nonce, Aad::empty(), &mut body).map_err(|_| damaged())?;
            let room =
                zstd::zstd_safe::get_frame_content_size(compressed).ok().flatten().ok_or_else(damaged)?;
            let plain = DECOMPRESSOR
                .with_borrow_mut(|decompressor| decompressor.decompress(compressed, room as usize))?;
            hasher.update(&plain);
            to.write_all(&plain)?;
            offset += (HEADER_BYTES + size) as u64;
        }
        if Id(hasher.finalize().into()) == *id { Ok(()) } else { Err(damaged()) }
    }
}
