//! The packet transforms, against published values and other tools' output.

use ctf_core::transform::{Checksum, Compression, ErrorKind, Key};

fn bytes(hex: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("it is hexadecimal");
    (0..hex.len()).step_by(2).map(byte).collect()
}

#[test]
fn a_field_holds_the_start_of_a_digest_and_the_value_of_a_crc() {
    assert_eq!(Checksum::Md5.field(b"abc", 4).unwrap(), bytes("90015098"));
    assert_eq!(Checksum::Sha1.field(b"abc", 8).unwrap(), bytes("a9993e364706816a"));
    assert_eq!(Checksum::Crc32.field(b"123456789", 4).unwrap(), bytes("cbf43926"));
    assert_eq!(Checksum::Crc32.field(b"123456789", 8).unwrap(), bytes("00000000cbf43926"));
}

/// The values of NIST SP 800-38A, F.5.1.
#[test]
fn aes_counts_in_big_endian_from_the_first_block() {
    let key = Key::from_hex("0x2b7e1516 28aed2a6 abf71588 09cf4f3c\r\n").unwrap();
    let stored = bytes("f0f1f2f3f4f5f6f7f8f9fafbfcfdfeff874d6191b620e3261bef6864990db6ce9806f66b");
    assert_eq!(key.decrypt(&stored).unwrap(), bytes("6bc1bee22e409f96e93d7e117393172aae2d8a57"));
    assert_eq!(format!("{key:?}"), "Key(128 bits)");
}

#[test]
fn each_encryption_has_a_fresh_counter() {
    for size in [16, 24, 32] {
        let key = Key::from_bytes(&vec![7; size]).unwrap();
        let [first, second] = [(); 2].map(|()| key.encrypt(b"content").unwrap());
        assert_ne!(first, second);
        assert_eq!(key.decrypt(&second).unwrap(), b"content");
    }
    assert!(Key::from_hex(&"a".repeat(33)).is_err());
}

#[test]
fn compressed_content_is_whole_bounded_and_marked_with_its_format() {
    let content = b"event ".repeat(1000);
    for (compression, magic) in [
        (Compression::Bzip2, &b"BZh"[..]),
        (Compression::Gzip, b"\x1f\x8b"),
        (Compression::Xz, b"\xfd7zXZ"),
    ] {
        let stored = compression.compress(&content).unwrap();
        assert!(stored.starts_with(magic));
        let decompress = |stored, max_bytes| {
            let mut content = Vec::new();
            compression
                .decompress(stored, max_bytes, &mut content)
                .map(|()| content)
                .map_err(|it| it.kind())
        };
        assert_eq!(decompress(&stored, 6000).as_ref(), Ok(&content));
        assert_eq!(decompress(&stored, 5999), Err(ErrorKind::TooBig));
        assert_eq!(decompress(&stored[..stored.len() - 1], 6000), Err(ErrorKind::Invalid));
    }
}
