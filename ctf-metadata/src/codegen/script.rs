//! What a build script does around the generator: files, Cargo, and errors with their lines.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{Builder, Refusal};
use crate::diagnostic::{Fault, Span};
use crate::source::Source;
use crate::{Compiler, Error, ErrorKind};

pub(super) fn run(builder: &Builder<'_>, path: &Path) -> Result<(), Error> {
    let file = path.display().to_string();
    tell_cargo("rerun-if-changed", &file);
    let content = fs::read(path).map_err(|cause| failed(path, cause))?;
    let compiled = Compiler::new().with_file_name(&file).compile(&content)?;
    for warning in compiled.warnings() {
        let line = warning.position().map(|(line, _)| format!(":{line}")).unwrap_or_default();
        tell_cargo("warning", &format!("{file}{line}: {}", warning.message()));
    }
    let from_manifest =
        || dependency(&fs::read_to_string(env::var_os("CARGO_MANIFEST_PATH")?).ok()?);
    let front =
        builder.crate_path.clone().or_else(from_manifest).unwrap_or(builder.default_crate().into());
    let source =
        builder.source(compiled.metadata(), &front).map_err(|it| located(&it, &file, &content))?;

    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(".rs");
    let mut output = builder.output.clone().unwrap_or(name.into());
    if output.is_relative() {
        let folder =
            env::var_os("OUT_DIR").ok_or_else(|| failed(&output, "`OUT_DIR` is not set"))?;
        output = PathBuf::from(folder).join(output);
    }
    fs::write(&output, source).map_err(|cause| failed(&output, cause))
}

/// Prints a Cargo instruction on one line. After a line break, the rest of `value` would be read as
/// another instruction.
fn tell_cargo(key: &str, value: &str) {
    println!("cargo::{key}={}", value.replace(char::is_control, " "));
}

fn failed(path: &Path, cause: impl Display) -> Error {
    Error::new(&[Fault::placeless(cause).kind(ErrorKind::Io)], &path.display().to_string(), "")
}

/// The path of the reader or the writer, as the package with this manifest has named it.
fn dependency(manifest: &str) -> Option<String> {
    let manifest: toml::Table = manifest.parse().ok()?;
    let mut fronts = Vec::new();
    for (rank, table) in ["dependencies", "dev-dependencies"].into_iter().enumerate() {
        let targets = manifest.get("target").and_then(toml::Value::as_table).into_iter();
        let of_targets = targets.flat_map(|it| it.values()).filter_map(|it| it.get(table));
        let tables = manifest.get(table).into_iter().chain(of_targets);
        for (name, settings) in tables.filter_map(toml::Value::as_table).flatten() {
            let package = settings.get("package").and_then(toml::Value::as_str).unwrap_or(name);
            let is_optional = settings.get("optional").and_then(toml::Value::as_bool) == Some(true);
            if matches!(package, "ctf-reader" | "ctf-writer") {
                fronts.push((rank, is_optional, name));
            }
        }
    }
    fronts.iter().min().map(|(.., name)| format!("::{}", name.replace('-', "_")))
}

/// Adds a source position to `refusal`. The model keeps no positions, so this searches the text for
/// the field's name: first in its event, and then anywhere, since its type may be a shared one.
fn located(refusal: &Refusal, file: &str, content: &[u8]) -> Error {
    let source = Source::decode(content, &mut Vec::new());
    let text = source.as_ref().map_or("", |source| &source.text);
    let event = refusal.event.as_ref().and_then(|name| find_word(text, 0, name));
    let field = refusal.field.as_ref().and_then(|name| {
        let start = event.as_ref().map_or(0, |span| span.end);
        let end = find_block(&text[start..], "event").map_or(text.len(), |it| start + it.start);
        find_word(&text[..end], start, name).or_else(|| find_word(text, 0, name))
    });
    let block = || Some(find_block(text, refusal.block?).unwrap_or(0..0));
    let fault = match field.or(event).or_else(block) {
        Some(span) => Fault::new(&span, &refusal.message),
        None => Fault::placeless(&refusal.message),
    };
    Error::new(&[fault.kind(ErrorKind::Inexpressible)], file, text)
}

/// Where the first block of TSDL starts that has this `keyword`.
fn find_block(text: &str, keyword: &str) -> Option<Span> {
    let mut spans = text.match_indices(keyword).map(|(at, _)| at..at + keyword.len());
    spans.find(|span| text[span.end..].trim_start().starts_with('{'))
}

/// Where `word` is declared: it stands alone, but for TSDL's underscore, and ends its phrase.
fn find_word(text: &str, start: usize, word: &str) -> Option<Span> {
    let mut spans =
        text[start..].match_indices(word).map(|(at, _)| start + at..start + at + word.len());
    spans.find(|span| {
        let before = text[..span.start].strip_suffix('_').unwrap_or(&text[..span.start]);
        !before.ends_with(|c: char| c.is_alphanumeric() || c == '_')
            && text[span.end..].trim_start().starts_with([';', '[', ',', ':', '"'])
    })
}

#[cfg(test)]
mod tests {
    use super::dependency;

    #[test]
    fn the_front_crate_is_found_under_any_name_and_for_any_target() {
        for (manifest, expected) in [
            ("[dependencies]\nctf-reader = '0.1'", Some("::ctf_reader")),
            ("[dependencies]\nmy-ctf = { package = 'ctf-writer' }", Some("::my_ctf")),
            ("[target.'cfg(unix)'.dependencies]\nctf-writer = '0.1'", Some("::ctf_writer")),
            (
                "dev-dependencies.ctf-reader = '0.1'\ndependencies.ctf-writer = '0.1'",
                Some("::ctf_writer"),
            ),
            ("[build-dependencies]\nctf-reader = '0.1'", None),
        ] {
            assert_eq!(dependency(manifest).as_deref(), expected, "{manifest}");
        }
    }
}
