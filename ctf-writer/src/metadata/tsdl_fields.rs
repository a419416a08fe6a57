//! Fields in TSDL.

use ctf_core::__private::{Cause, Choice, Encoding, Fault, Field, Format, Label, Layout, Length};
use ctf_core::__private::{Mapped, Place, Struct, Type};

use super::place::{Frame, Scope, Target, at, is_wrapped, members};
use super::text::{are_alike, escaped, is_old_name, is_plain, is_word, quoted};
use super::tsdl::order_name;
use super::{Printed, Printer};
use crate::Error;

const BOOLEANS: &[Label] =
    &[Label { name: "false", low: 0, high: 0 }, Label { name: "true", low: 1, high: 1 }];

impl Printer<'_> {
    pub(super) fn structure(
        &mut self,
        fields: Struct,
        scope: Scope,
        outer: Option<&Frame<'_>>,
    ) -> Printed {
        self.push("struct ")?;
        self.braces(|this| this.members(fields, scope, outer))?;
        self.alignment(fields.alignment_bits)
    }

    /// Prints a struct's alignment explicitly, because its members alone may need less in this
    /// version than in another.
    pub(super) fn alignment(&mut self, alignment_bits: u32) -> Printed {
        if alignment_bits > 1 {
            self.push(format_args!(" align({alignment_bits})"))
        } else {
            Ok(())
        }
    }

    pub(super) fn members(
        &mut self,
        fields: Struct,
        scope: Scope,
        outer: Option<&Frame<'_>>,
    ) -> Printed {
        self.check_names(fields)?;
        self.check_spellings(fields.members.iter().map(|it| it.field.format.name))?;
        members(fields, scope, outer).try_for_each(|(field, frame)| self.member(field, &frame))
    }

    fn check_spellings(&self, mut names: impl Iterator<Item = &'static str> + Clone) -> Printed {
        while let Some(name) = names.next() {
            if names.clone().any(|later| are_alike(later, name)) {
                return Err(self.inexpressible(name, "TSDL spells another name just like it"));
            }
        }
        Ok(())
    }

    /// A member, after the length or tag that is made for it.
    fn member(&mut self, mut field: Field, frame: &Frame<'_>) -> Printed {
        let is_old = self.wire.is_old();
        if is_old && !is_old_name(frame.name) {
            let what =
                "a name in CTF 1.6 cannot start with a digit, or be a word that starts a type";
            return Err(self.inexpressible(frame.name, what));
        }
        if is_old {
            if let (Type::Optional(_), Place::Top, Some(content)) =
                (field.ty, field.format.place, field.inner())
            {
                field = at(content, Place::Member).plain();
            }
            return self.declaration(field, &Mapped(frame.name), frame);
        }
        if let Some(layout) = field.companion() {
            self.line("")?;
            match *field.ty {
                Type::Optional(_) => self.made_tag(layout, &mut ["none", "some"].into_iter())?,
                Type::Variant(choices) => {
                    self.made_tag(layout, &mut choices.iter().map(|it| it.field.format.name))?
                }
                _ => self.integer(layout, false, Format::PLAIN)?,
            }
            self.push(format_args!(" _{};", frame.mapped_companion(field)))?;
        }
        self.declaration(field, &escaped(frame.name), frame)
    }

    fn made_tag(
        &mut self,
        layout: Layout,
        names: &mut dyn Iterator<Item = &'static str>,
    ) -> Printed {
        self.push("enum : ")?;
        self.integer(layout, false, Format::PLAIN)?;
        self.push(" ")?;
        self.braces(|this| {
            (0..).zip(names).try_for_each(|(index, name)| {
                this.line(format_args!("{} = {index},", quoted(escaped(name))))
            })
        })
    }

    /// A whole line: the innermost element's type, the name, and the lengths.
    fn declaration(
        &mut self,
        field: Field,
        name: &dyn core::fmt::Display,
        frame: &Frame<'_>,
    ) -> Printed {
        let is_list = |it: &Field| {
            !is_wrapped(*it) && matches!(it.ty, Type::Array { .. } | Type::Sequence { .. })
        };
        let levels = core::iter::successors(Some(field.plain()), |it| {
            it.inner().filter(|_| is_list(it)).map(Field::plain)
        });
        let innermost = levels.clone().last().unwrap_or(field);
        self.line("")?;
        self.specifier(innermost, frame)?;
        self.push(format_args!(" {name}"))?;
        for level in levels.filter(|it| !is_wrapped(*it)) {
            level.length().map_or(Ok(()), |length| self.length(level, length, frame))?;
        }
        if let Some(layout) =
            innermost.layout().filter(|_| self.unit_of(innermost.format).is_some())
        {
            self.push(format_args!(":{}", layout.size_bits))?;
        }
        self.push(";")
    }

    fn length(&mut self, field: Field, length: Length, frame: &Frame<'_>) -> Printed {
        self.push("[")?;
        match (length, self.wire.is_old()) {
            (Length::Fixed(count), _) => self.push(count),
            (Length::Made(_), false) => {
                self.push(format_args!("_{}", frame.mapped_companion(field)))
            }
            (Length::Made(size_bits), true) => {
                self.integer(Layout::packed(size_bits), false, Format::PLAIN)
            }
            (Length::Field(reference), false) => self.path(self.locate(reference, frame, false)?),
            (Length::Field(_), true) => self.integer(Layout::REPEATED_LENGTH, false, Format::PLAIN),
        }?;
        self.push("]")
    }

    fn path(&mut self, target: Target<'_>) -> Printed {
        let mut before = match target.scope {
            _ if !target.is_hidden => "",
            Scope::Packet => "stream.packet.context.",
            Scope::Common => "stream.event.context.",
            Scope::Specific => "event.context.",
            Scope::Payload => "event.fields.",
        };
        target.each_name(target.is_hidden, &mut |name| {
            self.push(format_args!("{}{}", core::mem::replace(&mut before, "."), escaped(name)))
        })
    }

    fn specifier(&mut self, field: Field, frame: &Frame<'_>) -> Printed {
        let (format, layout) = (field.format, field.layout().unwrap_or(Layout::packed(8)));
        match *field.ty {
            Type::Variant(_) | Type::Optional(_) if self.wire.is_old() => {
                Err(Error::fault(self.event, Fault { cause: Cause::TooNew, field: frame.name }))
            }
            _ if is_wrapped(field) => {
                self.push("struct ")?;
                self.braces(|this| this.member(at(field, Place::Member), &frame.wrapped()))?;
                self.alignment(field.alignment_bits())
            }
            Type::Integer { is_signed, .. } => self.enumeration(layout, is_signed, format),
            Type::Bool => self.enumeration(layout, false, Format { labels: BOOLEANS, ..format }),
            Type::Float { size_bits } => {
                let (exponent, mantissa) = if size_bits == 32 { (8, 24) } else { (11, 53) };
                self.push(format_args!(
                    "floating_point {{ exp_dig = {exponent}; mant_dig = {mantissa};"
                ))?;
                self.placement(layout.alignment_bits, format)?;
                self.push(" }")
            }
            Type::Text { .. } if field.length().is_some() => {
                let encoding = format.encoding.or(Some(Encoding::Utf8));
                self.integer(layout, false, Format { encoding, ..Format::PLAIN })
            }
            Type::Text { .. } if format.encoding == Some(Encoding::Ascii) => {
                self.push("string { encoding = ASCII; }")
            }
            Type::Text { .. } => self.push("string"),
            Type::Struct(fields) => self.structure(fields, frame.scope, Some(frame)),
            Type::Variant(choices) => self.variant(field, choices, frame),
            _ => {
                self.push(format_args!("variant <_{}> ", frame.mapped_companion(field)))?;
                self.braces(|this| {
                    this.line("struct { } none;")?;
                    field
                        .inner()
                        .map_or(Ok(()), |content| this.declaration(content, &"some", frame))
                })
            }
        }
    }

    fn variant(&mut self, field: Field, choices: &[Choice], frame: &Frame<'_>) -> Printed {
        self.check_spellings(choices.iter().map(|it| it.field.format.name))?;
        self.push("variant <")?;
        let tag = field.format.tag.map(|tag| self.locate(tag, frame, true)).transpose()?;
        match tag {
            Some(tag) => self.path(tag)?,
            None => self.push(format_args!("_{}", frame.mapped_companion(field)))?,
        }
        self.push("> ")?;
        // babeltrace2 aborts on an option that is not spelled just as one of the tag's labels.
        let labels = tag.filter(|_| self.is_portable).map(|tag| tag.field.format.labels);
        let is_shown =
            |it: &&Choice| labels.is_none_or(|labels| it.ranges(labels).next().is_some());
        self.braces(|this| {
            choices.iter().filter(is_shown).try_for_each(|choice| {
                let (name, is_made) = (choice.field.format.name, tag.is_none());
                let is_escaped = !is_made && choice.label.strip_prefix('_') == Some(name);
                let is_own = choice.label == name && (labels.is_none() || is_plain(name));
                if !(is_made || is_word(name) && choice.values.is_empty() && (is_escaped || is_own)) {
                    let what = "in TSDL, an option is chosen by a label that is its name and an identifier";
                    return Err(this.inexpressible(frame.name, what));
                }
                match is_escaped {
                    true => this.declaration(choice.field, &choice.label, frame),
                    false => this.declaration(choice.field, &escaped(name), frame),
                }
            })
        })
    }

    fn enumeration(&mut self, layout: Layout, is_signed: bool, format: Format) -> Printed {
        if format.labels.is_empty() {
            return self.integer(layout, is_signed, format);
        }
        let (before, after) = if self.wire.is_old() { ("enum <", "> ") } else { ("enum : ", " ") };
        self.push(before)?;
        self.integer(layout, is_signed, format)?;
        self.push(after)?;
        self.braces(|this| {
            format.labels.iter().try_for_each(|&Label { name, low, high }| match low == high {
                true => this.line(format_args!("{} = {low},", quoted(name))),
                false => this.line(format_args!("{} = {low} ... {high},", quoted(name))),
            })
        })
    }

    /// Returns the unit of a GNU bit field in CTF 1.6. Later versions pack such a field like any
    /// other.
    fn unit_of(&self, format: Format) -> Option<u32> {
        Some(format.unit).filter(|&unit| unit != 0 && self.wire.is_old())
    }

    fn integer(&mut self, layout: Layout, is_signed: bool, format: Format) -> Printed {
        let unit = self.unit_of(format);
        self.push(format_args!(
            "integer {{ size = {}; signed = {is_signed};",
            unit.unwrap_or(layout.size_bits)
        ))?;
        self.placement(unit.unwrap_or(layout.alignment_bits), format)?;
        if !matches!(format.base, 0 | 10) {
            self.push(format_args!(" base = {};", format.base))?;
        }
        self.push(match format.encoding {
            Some(Encoding::Utf8) => " encoding = UTF8;",
            Some(Encoding::Ascii) => " encoding = ASCII;",
            None => "",
        })?;
        self.push(if format.clock && !self.wire.is_old() {
            " map = clock.default.value; }"
        } else {
            " }"
        })
    }

    fn placement(&mut self, alignment_bits: u32, format: Format) -> Printed {
        self.push(format_args!(" align = {alignment_bits};"))?;
        format
            .byte_order
            .map_or(Ok(()), |order| self.push(format_args!(" byte_order = {};", order_name(order))))
    }
}
