use std::io::Read;
use std::ops::ControlFlow;

use trace_bits::Window;

use super::basic::BasicParser;
use super::fdr::FdrParser;
use super::input::Input;
use super::{Action, Damage, Record};
use crate::{Error, Header, Limits, Mode, Thread};

/// What [`Records`] gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordItem<'a> {
    /// A record that the grammar allows where it stands.
    Record(Record<'a>),
    /// Bytes that had to be skipped.
    Damage(Damage),
}

/// The raw records of a log, in file order, from any reader: a slice, a file or a pipe.
///
/// ```
/// use xray_fdr::read::{Record, RecordItem, Records};
/// # use xray_fdr::{Event, EventKind, Header, write::Writer};
/// # let mut writer = Writer::new(Vec::new(), Header::fdr(5, 1))?;
/// # writer.write(&Event::new(41, 0, EventKind::exit(1)))?;
/// # let bytes = writer.finish()?;
///
/// let mut records = Records::new(&bytes[..])?;
/// let mut buffers = 0;
/// while let Some(item) = records.next()? {
///     buffers += u32::from(matches!(item, RecordItem::Record(Record::NewBuffer { .. })));
/// }
/// assert_eq!(buffers, 1);
/// # Ok::<(), xray_fdr::Error>(())
/// ```
#[derive(Debug)]
pub struct Records<R> {
    header: Header,
    input: Input<R>,
    parser: Parser,
}

#[derive(Debug)]
enum Parser {
    Basic(BasicParser),
    Fdr(FdrParser),
}

impl<R: Read> Records<R> {
    /// Reads the header.
    ///
    /// # Errors
    ///
    /// If the reader fails, or does not start with the header of a known version.
    pub fn new(reader: R) -> Result<Self, Error> {
        Self::with_limits(reader, Limits::default())
    }

    /// As [`new`](Self::new), with other limits.
    pub fn with_limits(reader: R, limits: Limits) -> Result<Self, Error> {
        let mut input = Input { window: Window::new(reader), start_bytes: 0, ends_file: true };
        let header = Header::parse(input.fill(Header::SIZE_BYTES)?)?;
        input.window.consume(Header::SIZE_BYTES);
        Ok(Self::resume(input, header, &limits))
    }

    /// Reads on from the start of a buffer, or in basic mode of a function record.
    pub(super) fn resume(input: Input<R>, header: Header, limits: &Limits) -> Self {
        let parser = match header.mode() {
            Mode::Basic => Parser::Basic(BasicParser::new(header)),
            Mode::Fdr => Parser::Fdr(FdrParser::new(header, limits)),
        };
        Self { header, input, parser }
    }

    /// The log's header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The offset of the first byte after the latest item.
    pub fn offset_bytes(&self) -> u64 {
        self.input.offset_bytes()
    }

    /// The next record or loss, or `None` at the end.
    ///
    /// # Errors
    ///
    /// If the reader fails or a limit is exceeded. Damage is not an error.
    #[expect(clippy::should_implement_trait, reason = "items borrow from the reader")]
    #[inline]
    pub fn next(&mut self) -> Result<Option<RecordItem<'_>>, Error> {
        match &mut self.parser {
            Parser::Basic(parser) => parser.next(&mut self.input),
            Parser::Fdr(parser) => parser.next(&mut self.input),
        }
    }

    /// Returns the action, id and delta of the next record, if it is an FDR function record that is
    /// already buffered and has no arguments.
    #[inline(always)]
    pub(super) fn plain_function(&mut self) -> Option<(Action, u32, u32)> {
        match &mut self.parser {
            Parser::Basic(_) => None,
            Parser::Fdr(parser) => parser.plain_function(&mut self.input),
        }
    }

    /// Calls `take` for each consecutive record that `plain_function` would return. To stop, `take`
    /// breaks with whether it consumed the last record.
    #[inline(always)]
    pub(super) fn plain_functions(
        &mut self,
        take: impl FnMut(Action, u32, u32) -> ControlFlow<bool>,
    ) {
        if let Parser::Fdr(parser) = &mut self.parser {
            parser.plain_functions(&mut self.input, take);
        }
    }

    /// Takes the next record if it is an argument. Only for use after an entry.
    #[inline]
    pub(super) fn argument(&mut self) -> Result<Option<u64>, Error> {
        match &mut self.parser {
            Parser::Basic(parser) => parser.argument(&mut self.input),
            Parser::Fdr(parser) => parser.argument(&mut self.input),
        }
    }

    /// The thread of the open FDR buffer.
    pub(super) fn buffer_thread(&self) -> Option<Thread> {
        match &self.parser {
            Parser::Basic(_) => None,
            Parser::Fdr(parser) => parser.thread(),
        }
    }
}
