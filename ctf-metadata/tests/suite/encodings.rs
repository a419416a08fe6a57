use ctf_metadata::{ByteOrder, Compiler, Metadata};

use crate::KITCHEN_SINK;

fn packets(text: &[u8], order: ByteOrder) -> Vec<u8> {
    let packet = |chunk: &[u8]| {
        let sizes = [37 + chunk.len() as u32, 200].map(|bytes| order.u32_bytes(8 * bytes));
        let mut packet = [
            &order.u32_bytes(0x75D1_1D57)[..],
            &[0; 20],
            sizes.as_flattened(),
            &[0, 0, 0, 1, 8],
            chunk,
        ]
        .concat();
        packet.resize(200, 0);
        packet
    };
    text.chunks(101).flat_map(packet).collect()
}

#[test]
fn metadata_as_people_save_it_reads_like_a_clean_file() {
    let utf16 = |text: &str, order: ByteOrder| {
        text.encode_utf16().flat_map(|it| order.u16_bytes(it)).collect()
    };
    let marked = format!("\u{feff}{KITCHEN_SINK}");
    let forms: [(&str, Vec<u8>); 12] = [
        ("CRLF", KITCHEN_SINK.replace('\n', "\r\n").into()),
        ("CR", format!("// note\n{KITCHEN_SINK}").replace('\n', "\r").into()),
        ("byte order mark", marked.clone().into()),
        ("UTF-16LE", utf16(&marked, ByteOrder::Little)),
        ("UTF-16BE", utf16(&marked, ByteOrder::Big)),
        ("UTF-16 without a mark", utf16(KITCHEN_SINK, ByteOrder::Little)),
        ("Latin-1 licence", [b"/* \xa9 it's ours; { */\n", KITCHEN_SINK.as_bytes()].concat()),
        ("no signature", KITCHEN_SINK.replace("/* CTF 1.8 */", "").into()),
        ("no-break spaces", KITCHEN_SINK.replace("    ", "\u{a0}").into()),
        ("C string", format!("{KITCHEN_SINK}\0").into()),
        ("little-endian packets", packets(KITCHEN_SINK.as_bytes(), ByteOrder::Little)),
        ("big-endian packets", packets(KITCHEN_SINK.as_bytes(), ByteOrder::Big)),
    ];
    let clean = Metadata::parse(KITCHEN_SINK).unwrap();
    for (form, bytes) in forms {
        let compiled = Compiler::new().compile(bytes).unwrap();
        assert_eq!((compiled.metadata(), compiled.warnings()), (&clean, &[][..]), "{form}");
    }
}

#[test]
fn a_bad_packet_is_named_by_its_offset() {
    let mut file = packets(KITCHEN_SINK.as_bytes(), ByteOrder::Little);
    file[400] ^= 1;
    let error = Metadata::parse(file).unwrap_err();
    assert_eq!(error.to_string(), "metadata: the packet at offset 400: it has no magic number");
}

#[test]
fn a_cut_never_gives_a_wrong_event() {
    let file = packets(KITCHEN_SINK.as_bytes(), ByteOrder::Big);
    let whole = Metadata::parse(&file).unwrap();
    for cut in (0..file.len()).step_by(7).filter_map(|length| Metadata::parse(&file[..length]).ok())
    {
        assert!(whole.streams()[0].events().starts_with(cut.streams()[0].events()));
    }
}
