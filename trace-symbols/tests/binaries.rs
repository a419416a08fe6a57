//! The binaries are those of the command's tests, and are made by their `record.sh`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use trace_symbols::{Binary, DebugDirectory, demangle};

fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tracewire-cli/tests/data/profile").join(path)
}

/// The first address of the function whose name starts with `name`.
fn find(binary: &Binary, name: &str) -> Option<u64> {
    let is_wanted = |it: trace_symbols::Symbol<'_>| demangle(&it.name()).starts_with(name);
    (0..0x4000).find(|&address| binary.symbols_at(address).any(is_wanted))
}

fn line_of(binary: &Binary, name: &str) -> Option<(String, u32)> {
    binary.location(find(binary, name)?).map(|it| (it.file().to_owned(), it.line()))
}

#[test]
fn a_binary_has_its_own_names_and_lines() {
    let path = fixture("root/opt/libgeometry.so");
    let bytes = fs::read(&path).unwrap();
    for binary in [Binary::open(&path).unwrap(), Binary::from_bytes(&bytes).unwrap()] {
        let start = find(&binary, "geometry::clamp(unsigned int)").unwrap();
        let symbol = binary.symbols_at(start + 3).next().unwrap();
        assert_eq!((symbol.address(), symbol.offset_bytes()), (start, 3));
        assert_eq!(binary.source_name(start + 3), Some(("clamp".into(), 3)));
        assert_eq!(line_of(&binary, "geometry::clamp"), Some(("/src/geometry.cpp".into(), 6)));
        assert!(
            binary.symbols_at(u64::MAX).next().is_none() && binary.location(u64::MAX).is_none()
        );
    }
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    let (path, directory) = (fixture("root/opt/app"), DebugDirectory::new(fixture("root/debug")));
    assert_eq!(line_of(&Binary::open(&path).unwrap(), "work("), None);
    let binary = Binary::open_with(&path, &directory).unwrap();
    assert_eq!(line_of(&binary, "work("), Some(("/src/app.cpp".into(), 44)));
}

#[test]
fn a_damaged_debug_file_does_not_keep_a_binary_from_opening() {
    let (path, folder) = (fixture("root/opt/app"), tempfile::tempdir().unwrap());
    let name = ".build-id/55/b7c6873a315ed4a427dc21516f6d1ead0bec47.debug";
    let (whole, cut) =
        (fs::read(fixture("root/debug").join(name)).unwrap(), folder.path().join(name));
    fs::create_dir_all(cut.parent().unwrap()).unwrap();
    fs::write(cut, &whole[..whole.len() / 2]).unwrap();
    let binary = Binary::open_with(&path, &DebugDirectory::new(folder.path())).unwrap();
    assert_eq!(binary.code_range(), Binary::open(&path).unwrap().code_range());
    assert_eq!(line_of(&binary, "work("), None);
}

#[test]
fn a_debug_link_counts_only_if_its_checksum_is_right() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("lib.so"), folder.path().join(".debug/libplugin.debug"));
    fs::copy(fixture("root/opt/libplugin.so"), &path).unwrap();
    fs::create_dir(folder.path().join(".debug")).unwrap();
    let mut debug_file = fs::read(fixture("root/opt/libplugin.debug")).unwrap();
    for expected in [Some(("/src/plugin.cpp".into(), 4)), None] {
        fs::write(&link, &debug_file).unwrap();
        assert_eq!(line_of(&Binary::open(&path).unwrap(), "plugin_step"), expected);
        debug_file.push(0);
    }
}

#[test]
fn thumbs_lowest_bit_is_ignored() {
    let binary = Binary::open(fixture("thumb.elf")).unwrap();
    for address in [0x1016, 0x1017] {
        let symbol = binary.symbols_at(address).next().unwrap();
        assert_eq!((&*symbol.name(), symbol.offset_bytes()), ("idle", 0));
    }
}

#[test]
fn a_cut_file_is_refused_and_a_damaged_one_causes_no_panic() {
    let whole = fs::read(fixture("root/opt/libgeometry.so")).unwrap();
    let start = find(&Binary::from_bytes(&whole).unwrap(), "geometry::area").unwrap();
    for place in (0..whole.len()).step_by(3) {
        assert_eq!(Binary::from_bytes(&whole[..place]).unwrap_err().kind(), ErrorKind::InvalidData);
        let mut damaged = whole.clone();
        damaged[place] ^= 0xff;
        if let Ok(binary) = Binary::from_bytes(&damaged) {
            _ = (binary.symbols_at(start).count(), binary.location(start));
            _ = (binary.source_name(start), binary.inlined_call(start));
        }
    }
    assert!(Binary::open(fixture("root")).unwrap_err().to_string().contains("no regular file"));
}
