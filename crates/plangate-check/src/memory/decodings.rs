//! Decodes text in common encodings, so that encoded sensitive values can be found.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::general_purpose::{GeneralPurpose, NO_PAD};

/// Allows trailing bits, because a Base64 fragment may be cut off anywhere.
const BASE64: GeneralPurpose = GeneralPurpose::new(&STANDARD, NO_PAD.with_decode_allow_trailing_bits(true));

/// Calls `visit` with `text` decoded as percent-encoding, as Base64, as hex, and as spaced-out characters.
///
/// An encoded part may start anywhere in a longer word, so each alignment is tried. Parts that would decode to fewer
/// than `shortest` bytes are skipped.
pub(super) fn each_decoding(text: &[u8], shortest: usize, visit: &mut dyn FnMut(&[u8])) {
    if text.contains(&b'%') {
        visit(&Vec::from_iter(percent_encoding::percent_decode(text)));
    }
    if text.contains(&b'+') {
        let spaced: Vec<_> = text.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
        visit(&Vec::from_iter(percent_encoding::percent_decode(&spaced)));
    }
    let unwrapped = text.iter().filter(|byte| !b"\r\n".contains(byte));
    let standard: Vec<u8> = unwrapped
        .map(|&byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        })
        .collect();
    for run in standard.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte)) {
        for part in
            (0..4).filter_map(|skipped| run.get(skipped..)).filter(|part| part.len() * 3 / 4 >= shortest)
        {
            BASE64
                .decode(&part[..part.len() - usize::from(part.len() % 4 == 1)])
                .iter()
                .for_each(|bytes| visit(bytes));
        }
    }
    let squeezed: Vec<u8> = text.iter().copied().filter(|byte| !b" \t\r\n:-".contains(byte)).collect();
    if squeezed.len() < text.len() {
        visit(&squeezed);
    }
    for run in squeezed.split(|byte| !byte.is_ascii_hexdigit()) {
        for part in (0..2).filter_map(|skipped| run.get(skipped..)).filter(|part| part.len() / 2 >= shortest)
        {
            let digit = |byte: u8| char::from(byte).to_digit(16).unwrap_or_default() as u8;
            visit(&Vec::from_iter(
                part.as_chunks().0.iter().map(|&[high, low]| digit(high) << 4 | digit(low)),
            ));
        }
    }
}
