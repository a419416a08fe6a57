use std::fmt::{self, Write};

/// Back references let a short symbol spell a name of exponential length.
const LONGEST_NAME_BYTES: usize = 64 * 1024;

/// Returns the C++ or Rust name of a mangled symbol. Any other symbol is returned unchanged.
pub fn demangle(symbol: &str) -> String {
    let mut name = Bounded(String::new());
    // The C++ demangler also takes bare types, and would turn a C function `f` into `float`.
    let written = if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        Err(fmt::Error)
    } else if let Ok(rust) = rustc_demangle::try_demangle(symbol) {
        write!(name, "{rust:#}")
    } else {
        cpp_demangle::Symbol::new(symbol).map_err(|_| fmt::Error).and_then(|cpp| {
            cpp.structured_demangle(&mut name, &cpp_demangle::DemangleOptions::default())
        })
    };
    if written.is_ok() { name.0 } else { symbol.to_owned() }
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > LONGEST_NAME_BYTES {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn names_of_each_language() {
        assert_eq!(demangle("_ZN4disk4readEPcm"), "disk::read(char*, unsigned long)");
        assert_eq!(demangle("_ZN4disk4read17h0123456789abcdefE"), "disk::read");
        assert_eq!(demangle("_RNvCs1234_4disk4read"), "disk::read");
        for unchanged in ["f", "main", "_Z", "_Rest", "already(int)"] {
            assert_eq!(demangle(unchanged), unchanged);
        }
    }
}
