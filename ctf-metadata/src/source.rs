//! From the bytes of a metadata file to its text: packets are joined, and encodings undone.

use trace_bits::{ByteOrder, Cursor, ReadError};

use crate::diagnostic::{Fault, Result};

const PACKET_MAGIC: u32 = 0x75D1_1D57;
/// CTF 1.6 keeps its metadata in ordinary packets.
const PACKET_MAGIC_1_6: u32 = 0xC1FC_1FC1;
pub(crate) const RECORD_SEPARATOR: char = '\x1e';

#[derive(Debug)]
pub(crate) struct Source {
    pub(crate) text: String,
    /// The byte order of the packets, if they are those of CTF 1.6.
    pub(crate) order_1_6: Option<ByteOrder>,
}

/// Whether a file that starts with `head` is likely to be CTF metadata.
pub fn looks_like_metadata(head: &[u8]) -> bool {
    if order_of(head, PACKET_MAGIC).is_some() {
        return true;
    }
    let text = decode_text(head);
    let json = text.starts_with(RECORD_SEPARATOR) && text.contains("\"preamble\"");
    let marks = ["/* CTF 1.", "typealias ", "typedef integer", "trace {", "trace{"];
    json || marks.iter().any(|mark| text.contains(mark))
}

impl Source {
    pub(crate) fn decode(content: &[u8], warnings: &mut Vec<Fault>) -> Result<Self> {
        let order_1_6 = order_of(content, PACKET_MAGIC_1_6);
        let mut text = match (order_of(content, PACKET_MAGIC), order_1_6) {
            (Some(order), _) => decode_text(&join_packets(content, order, header, warnings)?),
            (_, Some(order)) => {
                let mut strings = join_packets(content, order, header_1_6, warnings)?;
                strings.retain(|&byte| byte != 0);
                decode_text(&strings)
            }
            _ => decode_text(content),
        };
        // Firmware dumps a C string or a whole buffer, and DOS ends a file with Ctrl-Z.
        text.truncate(text.trim_end_matches(['\0', '\x1a']).len());
        if text.trim().is_empty() {
            return Err(Fault::placeless("the metadata is empty"));
        }
        Ok(Self { text, order_1_6 })
    }

    pub(crate) fn is_json(&self) -> bool {
        self.text.trim_start().starts_with([RECORD_SEPARATOR, '{'])
    }
}

fn order_of(content: &[u8], magic: u32) -> Option<ByteOrder> {
    let first = *content.first_chunk()?;
    [ByteOrder::Little, ByteOrder::Big].into_iter().find(|order| order.u32_from(first) == magic)
}

/// Where a packet's parts end, in bytes from its start.
struct Extent {
    header: u64,
    content: u64,
    packet: u64,
}

enum BadHeader {
    Cut,
    Invalid(String),
}

impl From<ReadError> for BadHeader {
    fn from(_: ReadError) -> Self {
        Self::Cut
    }
}

type HeaderReader = fn(&mut Cursor<'_>, ByteOrder) -> Result<Extent, BadHeader>;

/// CTF 1.8 section 7.1, and CTF2-PMETA-1.0.
fn header(cursor: &mut Cursor<'_>, order: ByteOrder) -> Result<Extent, BadHeader> {
    let invalid = |why: String| Err(BadHeader::Invalid(why));
    let _uuid_and_checksum = cursor.bytes(20)?;
    let (content_bits, packet_bits) = (cursor.u32(order)?, cursor.u32(order)?);
    let [compression, encryption, checksum, major, minor] = cursor.array()?;
    let header_bits = match (major, minor) {
        (1, 8) => 37 * 8,
        (2, 0) => cursor.bytes(3).and_then(|_| cursor.u32(order))?,
        _ => return invalid(format!("its version is {major}.{minor}, not 1.8 or 2.0")),
    };
    if [compression, encryption, checksum] != [0; 3] {
        return invalid("compressed, encrypted or summed metadata is not supported".into());
    }
    if (header_bits | content_bits | packet_bits) % 8 != 0 || header_bits < 37 * 8 {
        return invalid(format!("sizes of {content_bits} and {packet_bits} bits are not possible"));
    }
    let [header, content, packet] =
        [header_bits, content_bits, packet_bits].map(|it| u64::from(it / 8));
    Ok(Extent { header, content, packet })
}

fn header_1_6(cursor: &mut Cursor<'_>, order: ByteOrder) -> Result<Extent, BadHeader> {
    let _uuid_and_stream_id = cursor.bytes(20)?;
    Ok(Extent { header: 32, content: cursor.u32(order)?.into(), packet: cursor.u32(order)?.into() })
}

fn join_packets(
    file: &[u8],
    order: ByteOrder,
    read_header: HeaderReader,
    warnings: &mut Vec<Fault>,
) -> Result<Vec<u8>> {
    let mut joined = Vec::with_capacity(file.len());
    let mut rest = file;
    while rest.iter().any(|&byte| byte != 0) {
        let offset = file.len() - rest.len();
        let fault = |why: &str| Fault::placeless(format!("the packet at offset {offset}: {why}"));
        let mut cursor = Cursor::new(rest);
        let extent = match cursor.bytes(4) {
            Ok(magic) if !file.starts_with(magic) => return Err(fault("it has no magic number")),
            Ok(_) => read_header(&mut cursor, order),
            Err(_) => Err(BadHeader::Cut),
        };
        let extent = match extent {
            Ok(extent) => extent,
            Err(BadHeader::Invalid(why)) => return Err(fault(&why)),
            Err(BadHeader::Cut) if offset == 0 => return Err(fault("its header is cut")),
            Err(BadHeader::Cut) => {
                warnings.push(fault("its header is cut, and was ignored"));
                break;
            }
        };
        if extent.content < extent.header || extent.content > extent.packet {
            let Extent { content, packet, .. } = extent;
            return Err(fault(&format!("it claims {content} bytes of content in {packet} bytes")));
        }
        let within = |end: u64| usize::try_from(end).map_or(rest.len(), |end| end.min(rest.len()));
        if (rest.len() as u64) < extent.content {
            warnings.push(fault("it is cut; the text before the cut is used"));
        }
        joined.extend_from_slice(&rest[within(extent.header)..within(extent.content)]);
        rest = &rest[within(extent.packet)..];
    }
    Ok(joined)
}

/// UTF-8 or UTF-16, with or without a byte order mark. Bytes that are not UTF-8 are Latin-1.
fn decode_text(bytes: &[u8]) -> String {
    let utf16 = |order: ByteOrder| {
        let units = bytes.as_chunks().0.iter().map(|&pair| order.u16_from(pair));
        char::decode_utf16(units).map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
    };
    let text: String = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, 1..=0xff, 0, ..] => utf16(ByteOrder::Little),
        [0xfe, 0xff, ..] | [0, 1..=0xff, 0, 1..=0xff, ..] => utf16(ByteOrder::Big),
        _ => bytes.utf8_chunks().fold(String::with_capacity(bytes.len()), |mut text, chunk| {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
            text
        }),
    };
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into() }
}
