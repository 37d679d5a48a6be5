//! Signing with an OpenSSH private key.

use std::path::Path;
use std::sync::Arc;

use ssh_key::{HashAlg, LineEnding, PrivateKey};

use crate::{Error, Result, files};

/// The namespace of plangate's signatures: the `-n` of `ssh-keygen -Y`.
pub const NAMESPACE: &str = "plangate";

/// An OpenSSH private key without a passphrase.
#[derive(Clone)]
pub struct SigningKey(Arc<PrivateKey>);

impl SigningKey {
    /// Reads an OpenSSH private key from `path`.
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let fault = match PrivateKey::from_openssh(files::read_signing_text(path)?) {
            Ok(key) if !key.is_encrypted() => return Ok(Self(Arc::new(key))),
            Ok(_) => "has a passphrase",
            Err(_) => "is not an OpenSSH private key",
        };
        Err(Error::Signature(format!(
            "{name} {fault}: sign the output of `plangate request` with `ssh-keygen -Y sign -n {NAMESPACE} -f KEY`"
        )))
    }

    /// Signs `text` as `ssh-keygen -Y sign` would.
    pub fn sign(&self, text: &str) -> Result<String> {
        let signature = self.0.sign(NAMESPACE, HashAlg::Sha512, text.as_bytes());
        let armored = signature.and_then(|signature| signature.to_pem(LineEnding::LF));
        armored.map_err(|error| {
            Error::Signature(format!("the key cannot sign ({error}): use `ssh-keygen -Y sign`"))
        })
    }
}
