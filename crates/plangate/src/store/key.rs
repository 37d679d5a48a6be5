//! The key that seals what an auditor must not read: credentials, and the saved copies of files.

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

/// Follow the name of the database: the key, and the key while it is being written.
pub(super) const FILE: &str = ".key";
pub(super) const DRAFT: &str = ".key.new";
const KEY_BYTES: usize = 32;
const WAY_OUT: &str = "put the store's own key back, or start a new store";

pub(super) struct Key {
    cipher: LessSafeKey,
    /// Names the key in the store, so that a lost or another key is noticed before anything is sealed with it.
    fingerprint: String,
    /// What the keys of sessions' memories are made from.
    for_memory: Hash,
    pub for_contents: Hash,
}

/// Where a sealed value belongs. It opens nowhere else.
#[derive(Clone, Copy)]
pub(super) struct SealContext<'a> {
    pub run: &'a str,
    pub seq: u64,
    pub column: &'static str,
}

impl Key {
    /// A random nonce, and then the ciphertext with its tag.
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

    /// None if this key did not seal it for this place.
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
    /// The file with the key to what is sealed. An auditor gets the database without it.
    pub fn key_path(&self) -> PathBuf {
        self.sibling(FILE)
    }

    /// The key of a session's hashes. It makes the store and its key if need be.
    pub(crate) fn memory_key(&self, session: &str) -> Result<[u8; 16]> {
        let key = hash(&[&self.key_to_seal()?.for_memory, session.as_bytes()]);
        Ok(*key.first_chunk().expect("a hash is longer than this key"))
    }

    /// Fails if the store has had a key, and the file does not hold it now.
    pub(crate) fn require_key(&self) -> Result<()> {
        self.recorded_key().map(drop)
    }

    /// The error for a sealed value that did not open.
    pub(crate) fn unopened(&self) -> Error {
        let reason =
            "the run needs a value that was recorded while this key was missing, and so was not kept";
        self.require_key().err().unwrap_or_else(|| self.key_error(reason))
    }

    /// Whatever key the file holds. A wrong one opens nothing.
    pub(super) fn key_to_open(&self) -> Option<Key> {
        Key::read(&self.key_path()).ok()
    }

    /// The store's key, which is made if it has never had one.
    ///
    /// The file is read each time, so that a server whose key is deleted stops sealing with it.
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

    /// Holds the database's write lock throughout, so that processes which race for the first key take turns.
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

    /// A key that is already there is kept: a crash came before it was recorded, or the operator put it there.
    fn make_key(&self) -> io::Result<Key> {
        let (path, draft) = (self.key_path(), self.sibling(DRAFT));
        if fs::symlink_metadata(&path).is_err() {
            // A crash may have left a draft, which nothing was sealed with.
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
