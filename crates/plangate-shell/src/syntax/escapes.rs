//! The backslash escapes of `$'...'` and `printf`.

/// `text` with its escapes replaced by the characters that they stand for.
pub(crate) fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, escape)) = rest.split_once('\\') {
        plain.push_str(before);
        let (character, length) = match escape.bytes().next() {
            Some(b'n') => ('\n', 1),
            Some(b't') => ('\t', 1),
            Some(b'r') => ('\r', 1),
            Some(byte @ (b'\\' | b'\'' | b'"')) => (char::from(byte), 1),
            Some(b'x') => numbered(escape, 1, 16, 2),
            Some(b'u') => numbered(escape, 1, 16, 4),
            Some(b'U') => numbered(escape, 1, 16, 8),
            _ => numbered(escape, 0, 8, 3),
        };
        plain.push(character);
        rest = &escape[length..];
    }
    plain + rest
}

/// Decodes a numeric escape whose digits begin at `start`. Returns the character and the escape's length.
fn numbered(escape: &str, start: usize, radix: u32, most: usize) -> (char, usize) {
    let end = start + escape[start..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
    let character = u32::from_str_radix(&escape[start..end], radix).ok().and_then(char::from_u32);
    character.map_or(('\\', 0), |character| (character, end))
}
