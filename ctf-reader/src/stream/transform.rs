//! Undoes the checksums, encryption and compression of CTF 1.6 and 1.8, one packet at a time.

use std::io;

use ctf_core::transform::{self, Checksum, Compression};
use ctf_metadata::Version;

use super::cursor::Cursor;
use super::head::Head;
use crate::settings::Settings;
use crate::source::Segment;
use crate::{Error, ErrorKind, Field, Value};
use crate::{Packet, StreamSource};

/// These fields are found by name and not by role, since readers of CTF 1.8 show them as plain
/// fields.
const SCHEMES: [&str; 3] = ["checksum_scheme", "encryption_scheme", "compression_scheme"];
const AES: u64 = 1;
/// No digest is longer.
const MAX_CHECKSUM_BYTES: usize = 64;

enum Failure {
    /// This packet is skipped.
    Damage(String),
    /// This packet is skipped, unless it is the first to be decrypted, which means that the key is
    /// wrong.
    Undecodable(String),
    /// No packet of this kind can be read.
    Fatal(ErrorKind, String),
}

impl From<transform::Error> for Failure {
    fn from(error: transform::Error) -> Self {
        match error.kind() {
            transform::ErrorKind::Unsupported => {
                Self::Fatal(ErrorKind::Unsuited, error.to_string())
            }
            transform::ErrorKind::TooBig => {
                Self::Damage(format!("{error}, which is the limit `decompressed-bytes`"))
            }
            _ => Self::Undecodable(error.to_string()),
        }
    }
}

impl Cursor {
    /// Points the window at the decoded content of the packet that was just opened. A damaged
    /// packet is skipped.
    pub(super) fn untransform(&mut self) -> io::Result<()> {
        let (Some(open), Some(packet)) = (&mut self.open, &self.decoder.packet) else {
            return Ok(());
        };
        let schemes @ [_, encryption, compression] =
            SCHEMES.map(|name| field(packet, name)?.as_u64().filter(|&scheme| scheme > 0));
        if schemes == [None; 3] {
            return Ok(());
        }
        let (offset, settings) = (open.head.offset_bytes, &self.source.stream.settings);
        let content_bits = open.head.size.map_or(0, |size| size.content_bits);
        let (length, limit) = (content_bits.div_ceil(8), settings.limits.decompressed_bytes);
        let stored = self.source.window.fill(length.min(limit) as usize)?.get(..length as usize);
        let plain = match stored.filter(|_| open.content_end_bits == 8 * offset + content_bits) {
            _ if length == 0 => Err(Failure::Damage("it is transformed, but has no size".into())),
            _ if length > limit => Err(Failure::Damage(format!(
                "it is too big: the limit `decompressed-bytes` is {limit}"
            ))),
            Some(stored) => decode(&open.head, packet, schemes, stored, settings),
            None => Err(Failure::Damage("its content is cut".into())),
        };
        let is_new_key = encryption.is_some() && !self.has_decrypted;
        let outcome = plain.map(|plain| {
            if encryption.or(compression).is_some() {
                open.content_end_bits = 8 * (offset + plain.len() as u64);
            }
            let mut window = Segment::whole(StreamSource::bytes(packet.path(), plain))
                .window(self.source.buffer_bytes, false);
            window.restart_at(offset);
            open.stored = Some(std::mem::replace(&mut self.source.window, window));
        });
        if outcome.is_ok() {
            self.source.window.fill(usize::MAX)?;
        }
        let outcome = match outcome {
            Ok(()) if is_new_key && !self.frames_whole()? => {
                Err(Failure::Undecodable("its events make no sense".into()))
            }
            other => other,
        };
        let path = self.source.window.get_ref().segment.source.path();
        let fatal = |kind, why| {
            Some(
                Error::new(kind, path, format_args!("the packet at offset {offset}: {why}"))
                    .at(offset),
            )
        };
        match outcome {
            Ok(()) => {}
            Err(Failure::Fatal(kind, why)) => self.error = fatal(kind, why),
            Err(Failure::Undecodable(why)) if is_new_key => {
                self.error =
                    fatal(ErrorKind::Key, format!("the key is wrong: once decrypted, {why}"))
            }
            Err(Failure::Damage(why) | Failure::Undecodable(why)) => {
                self.leave_packet(Some((offset, format!("the packet is skipped: {why}"))));
            }
        }
        Ok(())
    }

    /// Returns whether every event of the open packet frames with a time that fits. The cipher
    /// cannot detect a wrong key, and the noise from one must not be mistaken for events.
    fn frames_whole(&mut self) -> io::Result<bool> {
        let (checkpoint, mut position) =
            (self.decoder.framer.checkpoint(), self.decoder.position_bits);
        let ticks = self.open.as_ref().map_or(0..=u64::MAX, |open| open.ticks.clone());
        while position + 8 <= self.content_limit_bits() {
            match self.frame_at(position, u64::MAX)? {
                Ok(framed) if ticks.contains(&framed.ticks) => position = framed.end_bits,
                _ => return Ok(false),
            }
            self.has_decrypted = true;
        }
        self.decoder.framer.rewind(checkpoint);
        Ok(true)
    }
}

/// A field of the packet's context. In CTF 2, no name has a meaning.
fn field<'a>(packet: &'a Packet, name: &str) -> Option<Field<'a>> {
    let context =
        packet.context().filter(|_| packet.plan.recording.metadata().version() < Version::V2);
    context?.iter().find(|field| field.name() == name)
}

/// The packet's head, and its content as it was before the transforms.
fn decode(
    head: &Head,
    packet: &Packet,
    [checksum, encryption, compression]: [Option<u64>; 3],
    stored: &[u8],
    settings: &Settings,
) -> Result<Vec<u8>, Failure> {
    let unknown = |what, scheme| Failure::Damage(format!("there is no {what} scheme {scheme}"));
    let (start, mut content) = stored.split_at(head.head_bits.div_ceil(8) as usize);
    if let Some(scheme) = checksum {
        let algorithm = Checksum::from_scheme(scheme).ok_or_else(|| unknown("checksum", scheme))?;
        let stated = stated_checksum(packet)
            .ok_or_else(|| Failure::Damage("it has no `checksum` field".into()))?;
        if algorithm.field(content, stated.len())? != stated {
            return Err(Failure::Damage("its content does not match its checksum".into()));
        }
    }
    let decrypted;
    if let Some(scheme) = encryption {
        let key = settings
            .key
            .as_ref()
            .ok_or_else(|| Failure::Fatal(ErrorKind::Key, "it is encrypted".into()));
        decrypted = if scheme == AES {
            key?.decrypt(content)?
        } else {
            return Err(unknown("encryption", scheme));
        };
        content = &decrypted;
    }
    let mut plain = start.to_vec();
    match compression {
        Some(scheme) => Compression::from_scheme(scheme)
            .ok_or_else(|| unknown("compression", scheme))?
            .decompress(content, settings.limits.decompressed_bytes, &mut plain)?,
        None => plain.extend_from_slice(content),
    }
    Ok(plain)
}

/// The checksum field's bytes, from the most significant.
fn stated_checksum(packet: &Packet) -> Option<Vec<u8>> {
    let field = field(packet, "checksum")?;
    let low_bytes = |bits: u64| {
        Some(bits.to_be_bytes()[8 - field.ty().bits()?.size_bits().div_ceil(8) as usize..].to_vec())
    };
    let bytes = match field.value() {
        Value::Unsigned(number) => low_bytes(number)?,
        Value::Signed(number) => low_bytes(number.cast_unsigned())?,
        Value::Wide(number) => number.bytes().collect(),
        Value::Blob(bytes) => bytes.to_vec(),
        Value::Array(bytes) => bytes
            .iter()
            .take(MAX_CHECKSUM_BYTES + 1)
            .map(|byte| byte.as_u64()?.try_into().ok())
            .collect::<Option<_>>()?,
        _ => return None,
    };
    Some(bytes).filter(|bytes| bytes.len() <= MAX_CHECKSUM_BYTES)
}
