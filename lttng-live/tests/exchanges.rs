//! The client against scripted relays, whose bytes are laid out by hand from LTTng's structs.

use std::collections::VecDeque;
use std::io::{self, Read, Write};

use lttng_live::{Error, ErrorKind, Options, Relay, Start, Update};

/// Each request that is expected, with its reply.
type Script = Vec<(Vec<u8>, Vec<u8>)>;

/// Plays a script, and hangs up after `bytes_left` of its replies.
struct Player {
    script: VecDeque<(Vec<u8>, Vec<u8>)>,
    reply: VecDeque<u8>,
    bytes_left: usize,
}

impl Write for Player {
    fn write(&mut self, request: &[u8]) -> io::Result<usize> {
        let (wanted, reply) = self.script.pop_front().expect("no more requests are expected");
        assert_eq!(request, wanted, "with {} requests left", self.script.len());
        self.reply.extend(reply);
        Ok(request.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Player {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A network may divide a reply anywhere.
        let most = buffer.len().min(self.bytes_left).min(1000);
        self.reply.read(&mut buffer[..most]).inspect(|count| self.bytes_left -= count)
    }
}

fn numbers(long: &[u64], short: &[u32]) -> Vec<u8> {
    let long = long.iter().flat_map(|it| it.to_be_bytes());
    long.chain(short.iter().flat_map(|it| it.to_be_bytes())).collect()
}

fn padded(text: &str, size_bytes: usize) -> Vec<u8> {
    text.bytes().chain(std::iter::repeat(0)).take(size_bytes).collect()
}

fn request(command: u32, long: &[u64], short: &[u32]) -> Vec<u8> {
    let payload = numbers(long, short);
    [numbers(&[payload.len() as u64], &[command, 0]), payload].concat()
}

fn connect(minor: u32) -> (Vec<u8>, Vec<u8>) {
    (request(1, &[u64::MAX], &[2, 15, 1]), numbers(&[77], &[2, minor, 1]))
}

/// Sessions of the host `robot`, as relays before 2.15 list them.
fn list(sessions: &[(u64, &str)]) -> (Vec<u8>, Vec<u8>) {
    let entry = |&(id, name): &(u64, &str)| {
        [numbers(&[id], &[1000, 0, 2]), padded("robot", 64), padded(name, 255)].concat()
    };
    let entries = sessions.iter().flat_map(entry);
    (
        request(2, &[], &[]),
        numbers(&[], &[sessions.len() as u32]).into_iter().chain(entries).collect(),
    )
}

/// A status, and streams of the trace 9. The one with the id 1 is its metadata.
fn streams(status: u32, ids: &[u64]) -> Vec<u8> {
    let entry = |&id: &u64| {
        let names = [padded("ust/uid/0/64-bit", 4096), padded(&format!("c_{id}"), 255)];
        [numbers(&[id, 9], &[u32::from(id == 1)]), names.concat()].concat()
    };
    numbers(&[], &[status, ids.len() as u32])
        .into_iter()
        .chain(ids.iter().flat_map(entry))
        .collect()
}

fn new_streams(status: u32, ids: &[u64]) -> (Vec<u8>, Vec<u8>) {
    (request(7, &[5], &[]), streams(status, ids))
}

fn metadata(text: &str) -> (Vec<u8>, Vec<u8>) {
    let status = if text.is_empty() { 2 } else { 1 };
    (request(6, &[1], &[]), [numbers(&[text.len() as u64], &[status]), text.into()].concat())
}

/// A packet has four bytes at offset 64, and it or a beacon ends at tick 20.
fn index(status: u32, flags: u32) -> (Vec<u8>, Vec<u8>) {
    (request(4, &[2], &[]), numbers(&[64, 32, 24, 10, 20, 0, 3], &[status, flags]))
}

fn packet(status: u32, flags: u32, bytes: &str) -> (Vec<u8>, Vec<u8>) {
    let head = numbers(&[], &[status, bytes.len() as u32, flags]);
    (request(5, &[2, 64], &[4]), [head, bytes.into()].concat())
}

/// Attaches to the session 5, which has the stream 2, and goes on with `rest`.
fn session(rest: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Script {
    let create = (request(8, &[], &[]), numbers(&[], &[1]));
    let attach = (request(3, &[5, 0], &[1]), streams(1, &[2, 1]));
    let start = [connect(13), list(&[(4, "other"), (5, "nav")]), create, attach];
    start.into_iter().chain([metadata("trace"), metadata("")]).chain(rest).collect()
}

fn ending() -> [(Vec<u8>, Vec<u8>); 3] {
    [index(3, 0), metadata(""), new_streams(4, &[])]
}

fn relay(script: Script, bytes_left: usize, options: &Options) -> Result<Relay, Error> {
    Relay::from_transport(
        Player { script: script.into(), reply: VecDeque::new(), bytes_left },
        options,
    )
}

/// What the iterator gives, in short, and the error that ends it.
fn view(script: Script, bytes_left: usize, options: &Options) -> (Vec<String>, Option<Error>) {
    let mut heard = Vec::new();
    let run = || {
        for update in
            relay(script, bytes_left, options)?.attach("robot", "nav", Start::Beginning)?
        {
            heard.push(match update? {
                Update::Stream(it) => format!("stream {}/{}", it.path(), it.name()),
                Update::Metadata { bytes, .. } => format!("metadata {}", bytes.escape_ascii()),
                Update::Packet(it) if it.is_whole() => {
                    format!("packet {}", it.bytes().escape_ascii())
                }
                Update::Packet(it) => format!("part {}", it.bytes().escape_ascii()),
                Update::Beacon { class_id, ticks, .. } => format!("beacon {class_id} {ticks}"),
                Update::LostPacket { .. } => "lost".into(),
                Update::End { is_complete, .. } => format!("end {is_complete}"),
                other => panic!("{other:?}"),
            });
        }
        Ok(())
    };
    let error = { run }().err();
    (heard, error)
}

fn heard(rest: impl IntoIterator<Item = (Vec<u8>, Vec<u8>)>) -> Vec<String> {
    let (mut heard, error) = view(session(rest), usize::MAX, &Options::new());
    assert!(error.is_none(), "{error:?}");
    assert_eq!(heard[..2], ["stream ust/uid/0/64-bit/c_2", "metadata trace"]);
    heard.split_off(2)
}

fn usual() -> Script {
    let none = || new_streams(1, &[]);
    let grown = [index(1, 1), metadata("event"), metadata(""), packet(1, 0, "abcd"), none()];
    let idle = [index(2, 0), none(), index(5, 0), new_streams(2, &[]), index(5, 0), none()];
    grown.into_iter().chain(idle).chain(ending()).collect()
}

#[test]
fn metadata_comes_before_its_packet_and_a_beacon_comes_once() {
    assert_eq!(heard(usual()), ["metadata event", "packet abcd", "beacon 3 20", "end true"]);
}

#[test]
fn a_cut_in_any_reply_is_an_error_after_all_that_came() {
    let (all, _) = view(session(usual()), usize::MAX, &Options::new());
    let size_bytes: usize = session(usual()).iter().map(|(_, reply)| reply.len()).sum();
    let mut parts = Vec::new();
    // The padding of names is long, and all alike.
    for cut in (0..size_bytes - 600).step_by(37).chain(size_bytes - 600..size_bytes) {
        let (mut heard, error) = view(session(usual()), cut, &Options::new());
        assert_eq!(error.map(|it| it.kind()), Some(ErrorKind::Disconnected), "at {cut}");
        parts.extend(heard.pop_if(|last| last.starts_with("part")));
        assert!(all.starts_with(&heard), "at {cut}: {heard:?}");
    }
    assert_eq!(parts, ["part a", "part ab", "part abc"]);
}

#[test]
fn an_old_relay_refuses_a_packet_until_its_metadata_is_fetched() {
    let refused = [index(1, 0), packet(3, 1, ""), metadata("event"), metadata("")];
    let again = [new_streams(1, &[]), packet(2, 0, ""), new_streams(1, &[]), packet(1, 0, "abcd")];
    let end = [new_streams(1, &[]), index(6, 0), metadata(""), new_streams(3, &[]), list(&[])];
    let script = refused.into_iter().chain(again).chain(end);
    assert_eq!(heard(script), ["metadata event", "packet abcd", "end true"]);
}

#[test]
fn failures_inside_the_relay_cost_only_their_packet_or_stream() {
    let lost = [index(1, 0), packet(3, 0, ""), new_streams(1, &[])];
    let failed = [index(4, 0), metadata(""), new_streams(4, &[])];
    assert_eq!(heard(lost.into_iter().chain(failed)), ["lost", "end false"]);
}

#[test]
fn nothing_is_repeated_when_an_ended_stream_is_announced_again() {
    let closed = [index(3, 0), metadata(""), new_streams(1, &[1, 2])];
    let repeated = [metadata("tra"), metadata("ce, more"), metadata(""), new_streams(4, &[])];
    assert_eq!(heard(closed.into_iter().chain(repeated)), ["end true", "metadata , more"]);
}

#[test]
fn a_relay_of_2_15_lists_names_of_any_length_and_their_ctf() {
    let name = "n".repeat(300);
    let entry = [numbers(&[5], &[250_000, 1, 9, 5, 300, 1]), b"robot".into(), name.clone().into()];
    let reply = [numbers(&[], &[1]), entry.concat()].concat();
    let script = vec![connect(15), (request(2, &[], &[]), reply)];
    let sessions = relay(script, usize::MAX, &Options::new()).unwrap().sessions().unwrap();
    let [session] = &sessions[..] else { panic!("{sessions:?}") };
    assert_eq!((session.target(), session.name(), session.ctf_major()), ("robot", &name[..], 2));
    assert_eq!(
        (session.timer().unwrap().as_millis(), session.viewer_count(), session.stream_count()),
        (250, 1, 9)
    );
}

#[test]
fn every_length_is_held_against_a_limit() {
    let huge = |(request, _): (Vec<u8>, Vec<u8>), long: &[u64], short: &[u32]| {
        (request, numbers(long, short))
    };
    let name = [numbers(&[], &[1]), numbers(&[5], &[0, 0, 0, 1, u32::MAX, 0])].concat();
    let (limit, protocol) = (ErrorKind::Limit, ErrorKind::Protocol);
    for (script, kind, cause) in [
        (vec![connect(3)], protocol, "version 2.3"),
        (vec![connect(13), huge(list(&[]), &[], &[u32::MAX])], limit, "4294967295 sessions"),
        (vec![connect(15), (list(&[]).0, name)], limit, "a name of 4294967295 bytes"),
        (
            session([index(2, 2), huge(new_streams(1, &[]), &[], &[1, u32::MAX])]),
            limit,
            "`streams`",
        ),
        (session([index(2, 1), huge(metadata(""), &[u64::MAX], &[1])]), limit, "`metadata-bytes`"),
        (session([huge(index(1, 0), &[1 << 40; 7], &[1, 0])]), limit, "`packet-bytes`"),
        (session([huge(index(1, 0), &[0; 7], &[1, 0])]), protocol, "a packet of 0 bits"),
        (
            session([index(1, 0), huge(packet(1, 0, ""), &[], &[1, u32::MAX, 0])]),
            protocol,
            "4 were",
        ),
        (session([index(99, 0)]), protocol, "GET_NEXT_INDEX has the unexpected status 99"),
    ] {
        let error = view(script, usize::MAX, &Options::new()).1.unwrap();
        assert!(error.kind() == kind && error.to_string().contains(cause), "{cause}: {error:?}");
    }
    let small = Options::new().with_max_metadata_bytes(9);
    let error = view(session(usual()[..2].to_vec()), usize::MAX, &small).1.unwrap();
    assert!(error.to_string().contains("10 bytes: the limit `metadata-bytes` is 9"), "{error}");
}
