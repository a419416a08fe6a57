//! Errors and warnings, from a [`Fault`] at a byte span to the text that people read.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// Bytes of the metadata's text.
pub(crate) type Span = Range<usize>;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// A diagnostic that has not been laid out yet.
#[derive(Debug)]
pub(crate) struct Fault(Box<Parts>);

#[derive(Debug)]
struct Parts {
    kind: ErrorKind,
    message: String,
    span: Option<Span>,
    related: Option<(Span, String)>,
    help: Option<String>,
    /// The name that was not found. It lets the compiler drop errors that only follow from an
    /// earlier one.
    unknown_name: Option<String>,
    /// Whether the text ends inside something that it has opened.
    is_cut: bool,
}

impl Fault {
    #[cold]
    pub(crate) fn new(span: &Span, message: impl Display) -> Self {
        let mut fault = Self::placeless(message);
        fault.0.span = Some(span.clone());
        fault
    }

    #[cold]
    pub(crate) fn placeless(message: impl Display) -> Self {
        Self(Box::new(Parts {
            kind: ErrorKind::Invalid,
            message: message.to_string(),
            span: None,
            related: None,
            help: None,
            unknown_name: None,
            is_cut: false,
        }))
    }

    /// `name` is the limit's name, and `what` says what there is too much of.
    pub(crate) fn limit(span: &Span, what: &str, name: &str, value: u64) -> Self {
        Self::new(span, format_args!("{what}: the limit `{name}` is {value}"))
            .kind(ErrorKind::Limit)
    }

    pub(crate) fn duplicate(span: &Span, first: &Span, what: impl Display) -> Self {
        Self::new(span, format_args!("{what} is declared twice")).related(first, "first here")
    }

    pub(crate) fn kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    pub(crate) fn cut(mut self, is_cut: bool) -> Self {
        self.0.is_cut = is_cut;
        self
    }

    pub(crate) fn is_cut(&self) -> bool {
        self.0.is_cut
    }

    pub(crate) fn related(mut self, span: &Span, label: impl Display) -> Self {
        self.0.related = Some((span.clone(), label.to_string()));
        self
    }

    pub(crate) fn help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    pub(crate) fn within(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Notes that `name` was not found, and suggests the nearest of `known`.
    pub(crate) fn unknown<'a>(
        mut self,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        self.0.unknown_name = Some(name.to_owned());
        match nearest(name, known) {
            Some(near) => self.help(format_args!("did you mean `{near}`?")),
            None => self,
        }
    }

    pub(crate) fn unknown_name(&self) -> Option<&str> {
        self.0.unknown_name.as_deref()
    }

    pub(crate) fn render(&self, file: &str, text: &str) -> Diagnostic {
        let Parts { message, span, related, help, .. } = &*self.0;
        let Some(span) = span else {
            let help = help.as_ref().map(|help| format!("; {help}")).unwrap_or_default();
            let text = format!("{file}: {message}{help}");
            return Diagnostic { message: message.clone(), position: None, text };
        };
        let whole_characters = |span: &Span| {
            let start = (0..=span.start.min(text.len())).rfind(|&at| text.is_char_boundary(at));
            let end = (span.end..text.len()).find(|&at| text.is_char_boundary(at));
            start.unwrap_or(0)..end.unwrap_or(text.len())
        };
        // One line is enough to find the place, and a declaration can have thousands.
        let first_line = |span: &Span| {
            let span = whole_characters(span);
            span.start..text[span.clone()].find('\n').map_or(span.end, |end| span.start + end)
        };
        let mut snippet = Snippet::source(text)
            .path(file)
            .annotation(AnnotationKind::Primary.span(first_line(span)));
        if let Some((span, label)) = related {
            snippet =
                snippet.annotation(AnnotationKind::Context.span(first_line(span)).label(label));
        }
        let group = Level::ERROR.no_name().primary_title(message).element(snippet);
        let group = group.elements(help.iter().map(|help| Level::HELP.message(help)));
        let before = &text[..whole_characters(span).start];
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Diagnostic {
            message: message.clone(),
            position: Some((before.matches('\n').count() + 1, column)),
            text: Renderer::plain().render(&[group]),
        }
    }
}

/// The known name that `name` is most likely a misspelling of.
pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let allowed = (name.len().max(3) / 3).min(8);
    let similar =
        known.into_iter().filter(|it| it.len() < 200 && it.len().abs_diff(name.len()) <= allowed);
    let scored =
        similar.map(|it| (strsim::osa_distance(&name.to_lowercase(), &it.to_lowercase()), it));
    scored.filter(|&(distance, _)| distance <= allowed).min().map(|(_, near)| near)
}

/// An error or a warning. `Display` gives the message, the place and the source line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    message: String,
    position: Option<(usize, usize)>,
    text: String,
}

impl Diagnostic {
    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns the line and column, counted from 1. For metadata in packets, they refer to the
    /// joined text.
    pub fn position(&self) -> Option<(usize, usize)> {
        self.position
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The category of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The metadata breaks the format's rules.
    Invalid,
    /// The metadata exceeds one of the [`Limits`](crate::Limits).
    Limit,
    /// The version asked for cannot express the model.
    Inexpressible,
    /// A build script cannot read or write a file.
    Io,
}

/// Metadata could not be compiled or printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, Vec<Diagnostic>)>);

impl Error {
    pub(crate) fn new(faults: &[Fault], file: &str, text: &str) -> Self {
        let kind = faults.first().map_or(ErrorKind::Invalid, |fault| fault.0.kind);
        Self(Box::new((kind, faults.iter().map(|fault| fault.render(file, text)).collect())))
    }

    pub(crate) fn inexpressible(message: String) -> Self {
        let diagnostic = Diagnostic { text: message.clone(), message, position: None };
        Self(Box::new((ErrorKind::Inexpressible, vec![diagnostic])))
    }

    /// Returns the category of the first diagnostic.
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// Each mistake that was found; there is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0.1
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, diagnostic) in self.diagnostics().iter().enumerate() {
            write!(f, "{}{diagnostic}", if index > 0 { "\nerror: " } else { "" })?;
        }
        Ok(())
    }
}

/// Prints the same text as `Display`, because errors from `main` and build scripts are shown with
/// `Debug`.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}
