//! IP and socket addresses. They are texts, so that they can be read and searched for as written.

use core::fmt::{self, Display};
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

use super::prelude::*;
use super::text::parse;
use crate::RawStr;

/// Comes before the flow information of IPv6, which `Display` leaves out, unless that is zero.
const FLOW: &str = " flow ";

stored_as_text! {
    [] Ipv4Addr, |address| Digits::new(*address, None).text(), |text| parse(text);
    [] Ipv6Addr, |address| format_args!("{address}"), |text| parse(text);
    [] IpAddr, |address| Either::from(*address), |text| parse(text);

    [] SocketAddrV4,
    |socket| Digits::new(*socket.ip(), Some(socket.port())).text(), |text| parse(text);

    [] SocketAddrV6, |socket| format_args!("{}", WithFlow(socket)), |text| parse_with_flow(text);

    [] SocketAddr, |socket| Either::from(*socket),
    |text| parse(text).or_else(|| parse_with_flow(text).map(Self::V6));
}

/// An address of either version.
enum Either<V4, V6> {
    V4(V4),
    V6(V6),
}

impl From<IpAddr> for Either<Ipv4Addr, Ipv6Addr> {
    fn from(address: IpAddr) -> Self {
        match address {
            IpAddr::V4(address) => Self::V4(address),
            IpAddr::V6(address) => Self::V6(address),
        }
    }
}

impl From<SocketAddr> for Either<SocketAddrV4, SocketAddrV6> {
    fn from(socket: SocketAddr) -> Self {
        match socket {
            SocketAddr::V4(socket) => Self::V4(socket),
            SocketAddr::V6(socket) => Self::V6(socket),
        }
    }
}

impl<V4: CtfType, V6: CtfType> Either<V4, V6> {
    #[inline]
    fn encode(&self, out: &mut Encoder<'_>, format: Format, around: &Around<'_>) -> Encoded {
        match self {
            Self::V4(address) => address.encode(out, format, around),
            Self::V6(address) => address.encode(out, format, around),
        }
    }
}

/// The text of an IPv4 address, built backwards from its end. `Display` would cost more than
/// writing a whole event.
struct Digits {
    bytes: [u8; Self::LONGEST],
    start: usize,
}

impl Digits {
    const LONGEST: usize = "255.255.255.255:65535".len();

    fn new(address: Ipv4Addr, port: Option<u16>) -> Self {
        let mut digits = Self { bytes: [0; Self::LONGEST], start: Self::LONGEST };
        if let Some(port) = port {
            digits.prepend_number(port);
            digits.prepend(b':');
        }
        let [first, others @ ..] = address.octets();
        for octet in others.into_iter().rev() {
            digits.prepend_number(octet.into());
            digits.prepend(b'.');
        }
        digits.prepend_number(first.into());
        digits
    }

    fn prepend(&mut self, byte: u8) {
        self.start -= 1;
        self.bytes[self.start] = byte;
    }

    fn prepend_number(&mut self, mut number: u16) {
        while number >= 10 {
            self.prepend(b'0' + (number % 10) as u8);
            number /= 10;
        }
        self.prepend(b'0' + number as u8);
    }

    fn text(&self) -> RawStr<'_> {
        RawStr::new(&self.bytes[self.start..])
    }
}

struct WithFlow<'a>(&'a SocketAddrV6);

impl Display for WithFlow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.flowinfo() {
            0 => self.0.fmt(f),
            flow => write!(f, "{}{FLOW}{flow}", self.0),
        }
    }
}

fn parse_with_flow(text: RawStr<'_>) -> Option<SocketAddrV6> {
    let text = text.to_str()?;
    let (socket, flow) = text.split_once(FLOW).unwrap_or((text, "0"));
    let mut socket: SocketAddrV6 = socket.parse().ok()?;
    socket.set_flowinfo(flow.parse().ok()?);
    Some(socket)
}
