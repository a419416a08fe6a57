//! Prints the model in either language, and checks that the text compiles.

use crate::{Compiler, Error, Limits, Metadata};

impl Metadata {
    /// The metadata as TSDL that describes the same bytes: CTF 1.6 if that is its version, or else
    /// CTF 1.8. Compiling it gives an equal model, if the model came from TSDL.
    ///
    /// Fields that CTF 2 gives a role get the name that TSDL has for it. CTF 2's namespaces,
    /// unique ids and clock accuracy are left out.
    ///
    /// # Errors
    ///
    /// If TSDL cannot express a field, which the error names.
    pub fn to_tsdl(&self) -> Result<String, Error> {
        verified(self.print_tsdl()?, "TSDL")
    }

    /// The metadata as CTF 2 JSON that describes the same bytes.
    ///
    /// Details that do not affect the events are left out: callsites, the encoding of single
    /// characters, variant options that no label chooses, and log levels beyond LTTng's.
    ///
    /// # Errors
    ///
    /// If CTF 2 cannot express a field, which the error names. All CTF 1.6 metadata fails, because
    /// its packet sizes count bytes.
    pub fn to_ctf2(&self) -> Result<String, Error> {
        verified(self.print_ctf2()?, "CTF 2")
    }
}

/// Returns printed metadata if it compiles. That catches what no single field shows, such as two
/// names that have become one, and the mistakes in a model that was put together by hand.
fn verified(text: String, language: &str) -> Result<String, Error> {
    let limits = Limits::default()
        .with_max_depth(u64::MAX)
        .with_max_fields(u64::MAX)
        .with_max_metadata_bytes(u64::MAX);
    match Compiler::new().with_limits(limits).with_file_name("<printed>").compile(&text) {
        Ok(_) => Ok(text),
        Err(error) => {
            Err(Error::inexpressible(format!("{language} cannot express this metadata: {error}")))
        }
    }
}
