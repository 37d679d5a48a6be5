//! The key that seals (encrypts) what an auditor must not read: credentials, and saved copies of files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::open::private_file;
use super::{Fault, Store, migrate};
use crate::digest::{Hash, hash, hex, random};
use crate::{Error, Result};

/// The suffixes added to the database's path for the key file, and for its temporary file while it is written.
pub(super) const FILE: &str = ".key";
pub(super) const DRAFT: &str = ".key.new";
const KEY_BYTES: usize = 32;
const WAY_OUT: &str = "put the store's own key back, or start a new store";

pub(super) struct Key {
    cipher: LessSafeKey,
    /// Identifies the key in the database, so that a lost or swapped key is detected before anything is encrypted.
    fingerprint: String,
    /// The secret from which each session's memory key is derived.
    for_memory: Hash,
    pub for_contents: Hash,
}

/// The location of a sealed value. It is the cipher's associated data, so a value moved elsewhere fails to decrypt.
#[derive(Clone, Copy)]
pub(super) struct SealContext<'a> {
    pub run: &'a str,
    pub seq: u64,
    pub column: &'static str,
}

impl Key {
    /// Encrypts `plain`. Returns a random nonce, followed by the ciphertext and its tag.
    pub fn seal(&self, place: SealContext<'_>, plain: &[u8]) -> Result<Vec<u8>> {
        let nonce = random::<NONCE_LEN>()?;
        let mut sealed = [&nonce, plain].concat();
        let tag = self
            .cipher
            .seal_in_place_separate_tag(
                Nonce::assume_unique_for_key(nonce),
                place.aad(),
                &mut sealed[NONCE_LEN..],
            )
            .expect("a record is far below the cipher's limit");
        sealed.extend(tag.as_ref());
        Ok(sealed)
    }

    /// Decrypts `sealed`. Returns `None` unless it was encrypted with this key for this `place`.
    pub fn open(&self, place: SealContext<'_>, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, rest) = sealed.split_first_chunk()?;
        let mut plain = rest.to_vec();
        let length = self
            .cipher
            .open_in_place(Nonce::assume_unique_for_key(*nonce), place.aad(), &mut plain)
            .ok()?
            .len();
        plain.truncate(length);
        Some(plain)
    }

    fn read(path: &Path) -> io::Result<Self> {
        let bytes = BASE64.decode(fs::read(path)?.trim_ascii()).unwrap_or_default();
        let key =
            UnboundKey::new(&CHACHA20_POLY1305, &bytes).map_err(|_| io::Error::other("it holds no key"))?;
        Ok(Self {
            cipher: LessSafeKey::new(key),
            fingerprint: hex(&hash(&[b"plangate key\n", &bytes])),
            for_contents: hash(&[b"plangate contents\n", &bytes]),
            for_memory: hash(&[b"plangate memory\n", &bytes]),
        })
    }
}

impl SealContext<'_> {
    fn aad(&self) -> Aad<String> {
        Aad::from(format!("{}\n{}\n{}", self.run, self.seq, self.column))
    }
}

impl Store {
    /// The path of the file that holds the encryption key. Give an auditor the database without this file.
    pub fn key_path(&self) -> PathBuf {
        self.sibling(FILE)
    }

    /// Derives the key for the hashes in a session's memory, creating the store and its key if needed.
    pub(crate) fn memory_key(&self, session: &str) -> Result<[u8; 16]> {
        let key = hash(&[&self.key_to_seal()?.for_memory, session.as_bytes()]);
        Ok(*key.first_chunk().expect("a hash is longer than this key"))
    }

    /// Fails if the store has recorded a key, and the key file is missing or holds a different one.
    pub(crate) fn require_key(&self) -> Result<()> {
        self.recorded_key().map(drop)
    }

    /// Returns the error to report when a sealed value cannot be decrypted.
    pub(crate) fn unopened(&self) -> Error {
        let reason =
            "the run needs a value that was recorded while this key was missing, and so was not kept";
        self.require_key().err().unwrap_or_else(|| self.key_error(reason))
    }

    /// Reads the key without checking its fingerprint, since a wrong key simply fails to decrypt.
    pub(super) fn key_to_open(&self) -> Option<Key> {
        Key::read(&self.key_path()).ok()
    }

    /// Returns the key to encrypt with, creating it if the store has never had one.
    ///
    /// The file is read on every call, so that a server stops using a key that has been deleted.
    pub(super) fn key_to_seal(&self) -> Result<Key> {
        if let Some(key) = self.recorded_key()? {
            return Ok(key);
        }
        self.record_key(&mut self.connection()?)?;
        self.recorded_key()?.ok_or_else(|| self.key_error("the store has lost its record of it"))
    }

    fn recorded_key(&self) -> Result<Option<Key>> {
        let Some(fingerprint) = self.read(fingerprint)? else { return Ok(None) };
        match Key::read(&self.key_path()) {
            Ok(key) if key.fingerprint == fingerprint => Ok(Some(key)),
            Ok(_) => {
                Err(self.key_error(format!("it is not the one that this store was sealed with; {WAY_OUT}")))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(self.key_error(format!("it is missing; {WAY_OUT}")))
            }
            Err(error) => Err(self.key_error(format!("{error}; {WAY_OUT}"))),
        }
    }

    /// Creates the key and records its fingerprint. Holds the database's write lock throughout, so that processes
    /// racing to create the first key take turns.
    fn record_key(&self, connection: &mut Connection) -> Result<()> {
        let explain = |fault: Fault| self.explain(&fault);
        let transaction = connection
            .transaction_with_behavior(TransactionBehavior::Immediate)
            .map_err(|error| explain(error.into()))?;
        migrate::upgrade(&transaction).map_err(explain)?;
        if fingerprint(&transaction).map_err(explain)?.is_some() {
            return Ok(());
        }
        let key = self.make_key().map_err(|error| self.key_error(error))?;
        let recorded = transaction.execute("INSERT INTO sealing VALUES (?)", [&key.fingerprint]);
        recorded.and_then(|_| transaction.commit()).map_err(|error| explain(error.into()))
    }

    /// Creates the key file. An existing file is kept: either a crash came before its fingerprint was recorded, or the
    /// operator put it there.
    fn make_key(&self) -> io::Result<Key> {
        let (path, draft) = (self.key_path(), self.sibling(DRAFT));
        if fs::symlink_metadata(&path).is_err() {
            // A crash may have left a temporary file. Nothing was encrypted with it, so it is safe to remove.
            let _ = fs::remove_file(&draft);
            let mut file = private_file().create_new(true).open(&draft)?;
            writeln!(file, "{}", BASE64.encode(random::<KEY_BYTES>().map_err(io::Error::other)?))?;
            file.sync_all()?;
            fs::rename(&draft, &path)?;
        }
        // Windows can neither open nor sync a folder.
        if let Some(folder) = path.parent().filter(|_| cfg!(unix)) {
            File::open(folder)?.sync_all()?;
        }
        Key::read(&path)
    }

    fn key_error(&self, reason: impl ToString) -> Error {
        Error::Key { path: self.key_path(), reason: reason.to_string() }
    }
}

fn fingerprint(connection: &Connection) -> Result<Option<String>, Fault> {
    if migrate::version(connection)? < 2 {
        return Ok(None);
    }
    Ok(connection.prepare_cached("SELECT key FROM sealing")?.query_row([], |row| row.get(0)).optional()?)
}
