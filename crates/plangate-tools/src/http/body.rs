//! A response's body as text, in the encoding that its headers name.

use encoding_rs::{Encoding, UTF_8};
use reqwest::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};

const COMPRESSIONS: [&str; 5] = ["br", "compress", "deflate", "gzip", "zstd"];

/// The suffixes of the text media types outside `text/*`.
const TEXT_ENDINGS: [&str; 8] = ["csv", "html", "javascript", "json", "sql", "urlencoded", "xml", "yaml"];

/// Returns the decoded text and, if any bytes were replaced by U+FFFD, the reason.
pub(super) fn decode(bytes: &[u8], headers: &HeaderMap) -> (String, Option<String>) {
    let header =
        |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).to_lowercase());
    let coding = header(CONTENT_ENCODING).unwrap_or_default();
    if let Some(name) = COMPRESSIONS.into_iter().find(|name| coding.contains(name) && !bytes.is_empty()) {
        let reason = format!("it is compressed with {name}, so leave out `Accept-Encoding`");
        return (char::REPLACEMENT_CHARACTER.into(), Some(reason));
    }
    let (text, encoding, has_lost_bytes) = match encoding_of(bytes, &header(CONTENT_TYPE).unwrap_or_default())
    {
        // Keep a UTF-8 BOM, so that the text can be written back byte for byte.
        encoding if encoding == UTF_8 => {
            let (text, has_lost_bytes) = UTF_8.decode_without_bom_handling(bytes);
            (text, UTF_8, has_lost_bytes)
        }
        encoding => encoding.decode(bytes),
    };
    (text.into_owned(), has_lost_bytes.then(|| format!("it is not {}", encoding.name())))
}

/// Picks the body's encoding. Defaults to UTF-8, the only one that either preserves the bytes or reports an error.
fn encoding_of(bytes: &[u8], content_type: &str) -> &'static Encoding {
    let mut parts = content_type.split(';').map(str::trim);
    let media_type = parts.next().unwrap_or_default();
    // Some servers add a charset to every type, and an image read as Latin-1 would be corrupted unnoticed.
    let is_text = media_type.starts_with("text/") || TEXT_ENDINGS.iter().any(|end| media_type.ends_with(end));
    // The UTF-32 BOM starts with the UTF-16 BOM, and must not be mistaken for it.
    if !is_text || bytes.starts_with(b"\xff\xfe\0\0") {
        return UTF_8;
    }
    let label =
        parts.find_map(|part| part.strip_prefix("charset=")).map(|label| label.trim_matches(['"', '\'']));
    let named = label.filter(|label| !label.ends_with("ascii"));
    let marked = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
    marked.or_else(|| Encoding::for_label_no_replacement(named?.as_bytes())).unwrap_or(UTF_8)
}
