//! Partitions, their blocks and the merge give what `Items` gives.

use std::rc::Rc;

use ctf_reader::metadata::{Metadata, Scope};
use ctf_reader::{
    Block, Event, Item, LiveStream, Merge, MergeStop, OpenOptions, Partition, Rows, Select,
    StreamSource, Trace,
};
use proptest::prelude::*;

use crate::packets::{METADATA, PACKET_BYTES, open, open_bytes, packet, stream, time_of};

fn line(event: &Event<'_>) -> String {
    format!("{} {event:?}", event.packet().stream_index())
}

/// Warnings are left out, as a partition may repeat or reword one.
fn by_items(select: &Select<'_>) -> Vec<String> {
    let (mut items, mut lines) = (select.items(), Vec::new());
    while let Some(item) = items.next().expect("nothing is fatal") {
        match item {
            Item::Event(event) => lines.push(line(&event)),
            Item::Notice(notice) if notice.topic().is_none() => lines.push(notice.to_string()),
            _ => {}
        }
    }
    lines
}

fn steps_back(select: &Select<'_>) -> bool {
    let mut items = select.items();
    while let Some(item) = items.next().expect("nothing is fatal") {
        if matches!(item, Item::Notice(notice) if notice.topic() == Some("step back")) {
            return true;
        }
    }
    false
}

fn next_block(partitions: &mut Vec<Partition>) -> Option<Rc<Block>> {
    let mut block = Block::new();
    while !partitions.first_mut()?.read(&mut block).expect("nothing is fatal") {
        partitions.remove(0);
    }
    Some(Rc::new(block))
}

fn by_merge(select: &Select<'_>, size_bytes: u64) -> Vec<String> {
    // Each is found again by its name, as another process would.
    let by_name = |it: Partition| select.partition(&it.to_string()).expect("it is a name");
    let mut streams: Vec<Vec<_>> =
        select.partitions(size_bytes).map(|it| it.map(by_name).collect()).collect();
    let (mut merge, mut lines) = (Merge::new(), Vec::new());
    (0..streams.len()).for_each(|index| merge.add_stream(index));
    loop {
        let stop = merge.run(7);
        lines.extend(merge.take().iter().map(|event| line(&event)));
        match stop {
            MergeStop::Needs(index) => merge.give(next_block(&mut streams[index])),
            MergeStop::Finished(block) => {
                let notices = block.notices().iter().filter(|it| it.topic().is_none());
                lines.extend(notices.map(ToString::to_string));
            }
            MergeStop::End => return lines,
            _ => {}
        }
    }
}

fn count(select: &Select<'_>, size_bytes: u64) -> usize {
    let (mut block, mut events) = (Block::new(), 0);
    for mut partition in select.partitions(size_bytes).flatten() {
        while let Some(count) = partition.count(&mut block).expect("nothing is fatal") {
            events += count as usize;
        }
    }
    events
}

#[test]
fn a_sound_stream_is_divided_evenly() {
    let trace = open_bytes(&stream(0, 0..40));
    let partitions: Vec<_> = trace.select().partitions(4 * PACKET_BYTES as u64).flatten().collect();
    assert!((9..=11).contains(&partitions.len()), "{partitions:?}");
    assert_eq!(count(&trace.select(), 4 * PACKET_BYTES as u64), 200);
}

#[test]
fn a_loss_between_two_partitions_is_reported_once() {
    let trace =
        open_bytes(&[packet(0, 0, 0), packet(0, 1, 0), packet(0, 4, 3), packet(0, 5, 3)].concat());
    let lines = by_merge(&trace.select(), 1);
    assert_eq!(
        lines
            .iter()
            .filter(|it| it.contains("lost 2 packets") || it.contains("discarded 3"))
            .count(),
        2
    );
    assert_eq!(lines, by_items(&trace.select()));
}

#[test]
fn a_partition_of_other_files_is_refused() {
    let trace = open_bytes(&stream(0, 0..4));
    assert!(["", "x", "1.....", "0.0"].iter().all(|name| trace.select().partition(name).is_none()));
    let error = trace.select().partition("0.0.7.0..").unwrap().read(&mut Block::new()).unwrap_err();
    assert_eq!(error.offset_bytes(), Some(7));
}

#[test]
fn a_column_has_the_field_of_each_event() {
    let trace = open_bytes(&stream(0, 0..3));
    let block = next_block(&mut trace.select().partitions(u64::MAX).flatten().collect()).unwrap();
    let [rows] = &Rows::by_class(block.events().iter())[..] else { panic!("there is one class") };
    let [number, note] = Vec::from_iter(rows.columns(Scope::Payload))[..] else {
        panic!("there are two fields")
    };
    assert!(number.integers().unwrap().eq(0..15));
    assert!(
        note.integers().is_none()
            && note.fields().all(|it| it.as_text().unwrap().as_bytes() == b"ok")
    );
    assert!(rows.times().eq((0..15).map(|number| Some(time_of(number).into()))));
}

/// What a live session does: a class is declared late, a stream appears, and another is idle.
#[test]
fn metadata_grows_and_streams_appear_in_the_middle_of_a_merge() {
    let of_new_class = |sequence| {
        let mut bytes = packet(0, sequence, 0);
        (0..5).for_each(|event| bytes[crate::packets::HEAD_BYTES + 10 * event] = 2);
        bytes
    };
    let mut trace: Trace = open(OpenOptions::new(), []);
    let mut packets = [vec![of_new_class(2), of_new_class(1), packet(0, 0, 0)], Vec::new()];
    let mut streams = [0, 1].map(LiveStream::new);
    let (mut merge, mut seen) = (Merge::<Rc<Block>>::new(), Vec::new());
    merge.add_stream(0);
    let mut is_idle = false;
    loop {
        let stop = merge.run(100);
        let describe =
            |it: Event<'_>| (it.packet().stream_index(), it.class().index(), it.name().to_owned());
        seen.extend(merge.take().iter().map(describe));
        match stop {
            MergeStop::Finished(_) if seen.len() == 5 && trace.classes().count() == 1 => {
                let more =
                    "event { name = late; id = 2; fields := struct { u32 other; string note; }; };";
                trace.extend_metadata(0, Metadata::parse(format!("{METADATA}{more}")).unwrap());
                packets[1].push(stream(1, 2..3));
                merge.add_stream(1);
                is_idle = true;
            }
            MergeStop::Needs(1) if std::mem::take(&mut is_idle) => {
                let mut idle = Block::new();
                idle.set_idle_until(1, time_of(10).into());
                merge.give(Some(Rc::new(idle)));
            }
            MergeStop::Needs(index) => {
                assert!(index == 0 || seen.len() >= 10, "an idle stream holds no event back");
                let (stream, mut block) = (&mut streams[index], Block::new());
                let has_read = stream.read(&mut block).unwrap()
                    || packets[index].pop().is_some_and(|bytes| {
                        stream.push(&trace, &trace.chunk(0, "live".into(), 0, bytes));
                        stream.read(&mut block).unwrap()
                    });
                merge.give(has_read.then(|| Rc::new(block)));
            }
            MergeStop::End => break,
            _ => {}
        }
    }
    let event = |stream, class, name: &str| (stream, class, name.to_owned());
    let interleaved = (0..5).flat_map(|_| [event(0, 2, "late"), event(1, 1, "sample")]);
    let wanted =
        [vec![event(0, 0, "sample"); 5], vec![event(0, 2, "late"); 5], interleaved.collect()];
    assert_eq!(seen, wanted.concat());
    assert!(trace.classes().map(|it| it.index()).eq(0..3));
}

proptest! {
    #[test]
    fn any_division_of_damaged_streams_merges_as_items_does(
        flips in prop::collection::vec((0..3usize, 0..12 * PACKET_BYTES, any::<u8>()), 0..5),
        size_bytes in 1..500u64,
        begin in prop::option::of(0..60u64),
        shard in prop::option::of(0..3u64),
    ) {
        let mut files = [stream(0, 0..12), stream(1, 2..14), stream(2, 5..17)];
        flips.into_iter().for_each(|(file, place, bits)| files[file][place] ^= bits);
        let sources = files.into_iter().zip(0..).map(|(bytes, number)| StreamSource::bytes(format!("{number}"), bytes));
        let trace = open(OpenOptions::new(), sources);
        let mut select = trace.select();
        if let Some(begin) = begin {
            // A reader that has seen time step back reads on past the range, but a later partition
            // has not seen that.
            let end = if steps_back(&select) { i128::MAX } else { time_of(begin + 20).into() };
            select = select.time_range(time_of(begin).into()..=end);
        }
        if let Some(index) = shard {
            select = select.shard(index, 3.try_into()?);
        }
        let mut wanted = by_items(&select);
        wanted.retain(|line| !trace.notices().iter().any(|it| it.to_string() == *line));
        prop_assert_eq!(count(&select, size_bytes), wanted.iter().filter(|it| it.contains("sample {")).count());
        prop_assert_eq!(by_merge(&select, size_bytes), wanted);
    }
}
