//! Function names and source lines for the addresses in a trace.
//!
//! A [`Binary`] is an ELF program, library or firmware image. If it is stripped, its separate debug
//! file is found by its build id or its debug link. Addresses are as linked, so subtract the base
//! at which a position-independent file was loaded.
//!
//! ```
//! use trace_symbols::{Binary, demangle};
//!
//! assert_eq!(demangle("_ZN4disk4readEPcm"), "disk::read(char*, unsigned long)");
//!
//! # if cfg!(target_os = "linux") {
//! let binary = Binary::open(std::env::current_exe()?)?;
//! for symbol in binary.symbols_at(0x1_0000) {
//!     println!("{} starts at {:#x}", demangle(&symbol.name()), symbol.address());
//! }
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Names come from the file and may hold any text. Escape them before they reach a terminal or a
//! web page.

mod binary;
mod debug_file;
mod demangle;
mod dwarf;
mod symbols;

pub use binary::Binary;
pub use debug_file::DebugDirectory;
pub use demangle::demangle;
pub use dwarf::Location;
pub use symbols::Symbol;

/// Parses the headers of an ELF file.
fn parse<'a, R: object::ReadRef<'a>>(data: R) -> std::io::Result<object::File<'a, R>> {
    if data.read_bytes_at(0, 4) != Ok(b"\x7fELF") {
        return Err(invalid("it is no ELF file"));
    }
    object::File::parse(data).map_err(damaged)
}

fn damaged(cause: object::Error) -> std::io::Error {
    invalid(format!("the ELF file is cut or damaged: {cause}"))
}

fn invalid(message: impl Into<String>) -> std::io::Error {
    std::io::Error::new(std::io::ErrorKind::InvalidData, message.into())
}

/// Opens only regular files. A trace may name a pipe or a device, and reading one might never end.
fn open_file(path: &std::path::Path) -> std::io::Result<std::fs::File> {
    match path.metadata()?.is_file() {
        true => std::fs::File::open(path),
        false => Err(invalid("it is no regular file")),
    }
}
