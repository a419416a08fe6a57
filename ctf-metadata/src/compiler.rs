use trace_bits::ByteOrder;

use crate::diagnostic::Fault;
use crate::source::Source;
use crate::{Diagnostic, Error, ErrorKind, Limits, Metadata, ctf2, tsdl};

/// Caps the warnings, so that a mistake repeated for every event does not bury the others.
const MAX_WARNINGS: usize = 20;

/// Compiles metadata of any version, with options.
#[derive(Clone, Debug)]
pub struct Compiler {
    file_name: String,
    limits: Limits,
    native_order: ByteOrder,
    recovers: bool,
}

/// What a [`Compiler`] made of valid metadata.
#[derive(Clone, Debug)]
pub struct Compiled {
    metadata: Metadata,
    warnings: Vec<Diagnostic>,
    cut: Option<Diagnostic>,
}

impl Default for Compiler {
    fn default() -> Self {
        Self::new()
    }
}

impl Compiler {
    /// A compiler with the default limits, whose messages call the file `metadata`.
    pub fn new() -> Self {
        let (limits, native_order) = (Limits::default(), ByteOrder::Little);
        Self { file_name: "metadata".into(), limits, native_order, recovers: false }
    }

    /// Sets the file name that messages show.
    #[must_use]
    pub fn with_file_name(self, name: impl Into<String>) -> Self {
        Self { file_name: name.into(), ..self }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Sets the byte order of a CTF 1.6 trace whose metadata is plain text, which cannot state it.
    /// Use the order of the magic number in the trace's packets. The default is little-endian.
    #[must_use]
    pub fn with_native_order(self, native_order: ByteOrder) -> Self {
        Self { native_order, ..self }
    }

    /// Sets whether to accept metadata that is cut inside its last declaration, provided that an
    /// event comes before it. Tracers append to their metadata, so a crash can leave it cut.
    /// [`Compiled::cut`] then says where.
    #[must_use]
    pub fn with_recovery(self, recovers: bool) -> Self {
        Self { recovers, ..self }
    }

    /// Compiles the content of a metadata file.
    ///
    /// # Errors
    ///
    /// If the metadata is not valid, or exceeds a limit. The error holds the first few mistakes.
    pub fn compile(&self, content: impl AsRef<[u8]>) -> Result<Compiled, Error> {
        let (content, file) = (content.as_ref(), &self.file_name);
        if content.len() as u64 > self.limits.size_bytes {
            let limit = self.limits.size_bytes;
            let message = format!("the file is too big: the limit `metadata-bytes` is {limit}");
            return Err(Error::new(&[Fault::placeless(message).kind(ErrorKind::Limit)], file, ""));
        }
        let mut warnings = Vec::new();
        let source = Source::decode(content, &mut warnings)
            .map_err(|fault| Error::new(&[fault], file, ""))?;
        let packet_warnings = warnings.len();
        let (metadata, cut) = match self.compile_text(&source, &mut warnings) {
            Ok(metadata) => (metadata, None),
            Err(faults) => {
                warnings.truncate(packet_warnings);
                let (metadata, cut) = (self.compile_before_cut(&source, &mut warnings))
                    .ok_or_else(|| Error::new(&faults, file, &source.text))?;
                (metadata, Some(cut.render(file, &source.text)))
            }
        };
        if warnings.len() > MAX_WARNINGS {
            let more = warnings.drain(MAX_WARNINGS..).count();
            warnings.push(Fault::placeless(format_args!("{more} more warnings are not shown")));
        }
        let warnings = warnings.iter().map(|fault| fault.render(file, &source.text)).collect();
        Ok(Compiled { metadata, warnings, cut })
    }

    fn compile_text(
        &self,
        source: &Source,
        warnings: &mut Vec<Fault>,
    ) -> Result<Metadata, Vec<Fault>> {
        if source.is_json() {
            ctf2::compile(&source.text, &self.limits).map_err(|fault| vec![fault])
        } else {
            tsdl::compile(source, self.native_order, &self.limits, warnings)
        }
    }

    fn compile_before_cut(
        &self,
        source: &Source,
        warnings: &mut Vec<Fault>,
    ) -> Option<(Metadata, Fault)> {
        let text = Some(&source.text).filter(|_| self.recovers)?;
        let end = match source.is_json() {
            true => ctf2::end_before_cut(text),
            false => tsdl::end_before_cut(text, &self.limits),
        }?;
        let whole = Source { text: text[..end].to_owned(), order_1_6: source.order_1_6 };
        let metadata = self.compile_text(&whole, warnings).ok()?;
        let start = text.len() - text[end..].trim_start().len();
        let message = "the metadata is cut inside this declaration; those before it are used";
        let has_events = metadata.streams().iter().any(|stream| !stream.events().is_empty());
        has_events.then(|| (metadata, Fault::new(&(start..text.len()), message)))
    }
}

impl Compiled {
    /// The model.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// The model, without the warnings.
    pub fn into_metadata(self) -> Metadata {
        self.metadata
    }

    /// What was ignored or looks like a mistake.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// The last declaration, if it was cut and [left out](Compiler::with_recovery).
    pub fn cut(&self) -> Option<&Diagnostic> {
        self.cut.as_ref()
    }
}

impl Metadata {
    /// Compiles the content of a metadata file with the default [`Compiler`], and drops warnings.
    ///
    /// # Errors
    ///
    /// If the metadata is not valid, or exceeds a limit.
    pub fn parse(content: impl AsRef<[u8]>) -> Result<Self, Error> {
        Compiler::new().compile(content).map(Compiled::into_metadata)
    }
}
