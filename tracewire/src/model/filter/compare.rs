//! One comparison: where its value is, and how values of each kind compare.

use std::cmp::Ordering;
use std::ops::Range;

use wildmatch::WildMatch;

use crate::{Event, Fields, Value};

#[derive(Clone, Debug)]
pub(crate) struct Test {
    /// The attribute of the event that has the same name as the field, if there is one.
    pub(crate) attribute: Option<Attribute>,
    pub(crate) place: Place,
    pub(crate) field: String,
    /// The members and indexes that lead from the field to the value.
    pub(crate) steps: Vec<Step>,
    pub(super) operator: Operator,
    pub(super) literal: Literal,
    pub(super) is_negated: bool,
    /// The byte range of the path in the filter's text.
    pub(super) span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Attribute {
    Name,
    Pid,
    Tid,
    Cpu,
    Duration,
    Kind,
    Category,
    Id,
}

/// Where a field is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// The payload, and then the context.
    Anywhere,
    Payload,
    Context,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Member(String),
    Element(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operator {
    Equal,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Clone, Debug)]
pub(super) enum Literal {
    Integer(i128),
    Float(f64),
    Text(String),
    Glob(WildMatch),
    /// Every value passes, so the test says whether there is one.
    Any,
}

impl Attribute {
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "name" => Self::Name,
            "pid" => Self::Pid,
            "tid" => Self::Tid,
            "cpu" => Self::Cpu,
            "duration" => Self::Duration,
            "kind" => Self::Kind,
            "category" => Self::Category,
            "id" => Self::Id,
            _ => return None,
        })
    }

    /// Whether a filter may ask any trace for this attribute. Such an attribute takes precedence
    /// over a field of the same name. For the others, the field does.
    pub(crate) fn is_universal(self) -> bool {
        !matches!(self, Self::Kind | Self::Category | Self::Id)
    }

    fn of<'a>(self, event: &Event<'a>) -> Option<Value<'a>> {
        let text = |text: &'a str| Value::Text(text.as_bytes());
        match self {
            Self::Name => Some(text(event.title())),
            Self::Pid => event.pid.map(Value::Unsigned),
            Self::Tid => event.tid.map(Value::Unsigned),
            Self::Cpu => event.cpu.map(Value::Unsigned),
            Self::Duration => event.duration.map(Value::of_wide),
            Self::Kind => Some(text(event.kind.name())),
            Self::Category => event.category.map(text),
            Self::Id => event.id.map(Value::Unsigned),
        }
    }
}

impl Test {
    /// The path as `a.b[].c`.
    pub(super) fn spelling(&self) -> String {
        self.steps.iter().fold(self.field.clone(), |path, step| match step {
            Step::Member(name) => path + "." + name,
            Step::Element(_) => path + "[]",
        })
    }

    /// Rounds the literal for a field that is declared with single precision, as C would.
    pub(crate) fn narrow_to_f32(&mut self) {
        if let Literal::Float(number) = &mut self.literal {
            *number = f64::from(*number as f32);
        }
    }

    pub(super) fn holds_in(&self, event: &Event<'_>) -> bool {
        let own = || self.attribute?.of(event).map(|value| self.holds(value));
        let within = |fields: Option<&dyn Fields>, place| {
            let fields = fields.filter(|_| self.place == place || self.place == Place::Anywhere)?;
            fields.find(&self.field, |value| self.holds_inside(value))
        };
        let field = || {
            within(event.fields, Place::Payload).or_else(|| within(event.context, Place::Context))
        };
        match self.attribute.is_some_and(Attribute::is_universal) {
            true => own().or_else(field),
            false => field().or_else(own),
        }
        .unwrap_or(false)
    }

    /// Takes the steps from the value of the field, and tests what they lead to.
    pub(crate) fn holds_inside(&self, field: Value<'_>) -> bool {
        self.follow(&self.steps, field)
    }

    fn follow(&self, steps: &[Step], value: Value<'_>) -> bool {
        let Some((step, rest)) = steps.split_first() else { return self.holds(value) };
        match (step, value) {
            (Step::Member(name), Value::Struct(members)) => {
                members.find(name, |member| self.follow(rest, member)).unwrap_or(false)
            }
            (Step::Member(name), Value::Variant(option, inner)) if name == option => {
                self.follow(rest, *inner)
            }
            (_, Value::Variant(_, inner)) => self.follow(steps, *inner),
            (&Step::Element(wanted), Value::Array(elements)) => {
                let (mut index, mut holds) = (0, false);
                elements.for_each(&mut |_, element| {
                    holds |= index == wanted && self.follow(rest, element);
                    index += 1;
                });
                holds
            }
            (&Step::Element(index), Value::Blob(bytes)) => {
                bytes.get(index).is_some_and(|&it| self.follow(rest, Value::Unsigned(it.into())))
            }
            _ => false,
        }
    }

    #[inline(always)]
    pub(crate) fn holds_for_integer(&self, number: i128) -> bool {
        match self.literal {
            Literal::Integer(wanted) => self.accepts(Some(number.cmp(&wanted))),
            Literal::Float(wanted) => self.accepts(compare_exactly(number, wanted)),
            _ => false,
        }
    }

    /// A value of another kind than the literal passes neither the test nor its negation.
    pub(crate) fn holds(&self, value: Value<'_>) -> bool {
        match (value, &self.literal) {
            (_, Literal::Any) => true,
            (Value::Unsigned(number) | Value::Hex(number), _) => {
                self.holds_for_integer(number.into())
            }
            (Value::Signed(number), _) => self.holds_for_integer(number.into()),
            (Value::Bool(truth), _) => self.holds_for_integer(truth.into()),
            (Value::Float(number), &Literal::Float(wanted)) => {
                self.accepts(compare_floats(number, wanted))
            }
            (Value::Float(number), &Literal::Integer(wanted)) => {
                self.accepts(compare_exactly(wanted, number).map(Ordering::reverse))
            }
            (Value::Text(text) | Value::Blob(text), Literal::Text(_) | Literal::Glob(_)) => {
                self.matches(text) != self.is_negated
            }
            (Value::Enum(_, labels), Literal::Text(_) | Literal::Glob(_)) => {
                let mut matches = false;
                labels.for_each(&mut |label| matches |= self.matches(label.as_bytes()));
                matches != self.is_negated
            }
            (Value::Enum(number, _), _) => self.holds_for_integer(number),
            (Value::Variant(_, inner), _) => self.holds(*inner),
            _ => false,
        }
    }

    fn matches(&self, text: &[u8]) -> bool {
        match &self.literal {
            Literal::Text(wanted) => self.operator.accepts(text.cmp(wanted.as_bytes())),
            Literal::Glob(glob) => glob.matches(&String::from_utf8_lossy(text)),
            _ => false,
        }
    }

    /// NaN has no order, so it passes only negated tests, as in IEEE 754.
    #[inline(always)]
    fn accepts(&self, order: Option<Ordering>) -> bool {
        order.is_some_and(|order| self.operator.accepts(order)) != self.is_negated
    }
}

impl Operator {
    #[inline(always)]
    fn accepts(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Less => order.is_lt(),
            Self::LessOrEqual => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::GreaterOrEqual => order.is_ge(),
        }
    }
}

/// A value does not say whether it was widened from single precision. So one that could have been
/// also equals the literal that is its shortest text in that precision, such as `0.1`.
fn compare_floats(number: f64, literal: f64) -> Option<Ordering> {
    let single = literal as f32;
    if number != literal && number == f64::from(single) && single.to_string().parse() == Ok(literal)
    {
        return Some(Ordering::Equal);
    }
    number.partial_cmp(&literal)
}

/// Compares without rounding errors. Rounding the integer keeps the order, so only a tie needs a
/// second comparison, and then the float is a whole number.
fn compare_exactly(integer: i128, float: f64) -> Option<Ordering> {
    Some((integer as f64).partial_cmp(&float)?.then_with(|| integer.cmp(&(float as i128))))
}
