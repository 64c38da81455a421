//! Gives a test its encoding back.

use bstr::ByteSlice;

/// `text` in the encoding of the `old` bytes of its file.
pub fn encode_like(old: &[u8], text: &[u8]) -> Vec<u8> {
    let marked = || ["\u{feff}".as_bytes(), text].concat();
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        marked().to_str_lossy().encode_utf16().flat_map(bytes).collect()
    };
    match old {
        [0xef, 0xbb, 0xbf, ..] => marked(),
        [0xff, 0xfe, ..] => utf16(u16::to_le_bytes),
        [0xfe, 0xff, ..] => utf16(u16::to_be_bytes),
        _ => text.to_vec(),
    }
}
