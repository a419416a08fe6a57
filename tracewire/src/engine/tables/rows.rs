//! The builders of one table's columns.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchOptions};
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};

use super::attribute::Attribute;
use super::builder::Builder;
use super::catalog::{Group, Table};
use super::{Flavor, TableOptions, schema};
use crate::model::schema::{Column, Integers, Members, Shape};
use crate::{Event, Fields, Value};

pub(super) struct TableBuilder {
    pub(super) schema: SchemaRef,
    pub(super) attributes: Vec<(Attribute, Builder)>,
    /// The builders of the context and of the fields.
    pub(super) groups: [GroupBuilder; 2],
    /// For each column of the schema, its place among the builders.
    order: Vec<usize>,
    pub(super) rows: usize,
    has_misfit: bool,
}

/// A column that is not wanted has no builder.
pub(super) enum GroupBuilder {
    Members(Members<Option<Builder>>),
    Whole(Option<Builder>),
}

impl TableBuilder {
    pub(super) fn new(table: &Table, options: &TableOptions) -> Self {
        let mut fields = Vec::new();
        let mut add = |title: &str, column: &Column| {
            options.columns.as_ref().is_none_or(|wanted| wanted.iter().any(|it| it == title)).then(
                || {
                    fields.push(Arc::new(schema::field(title, column, options.flavor)));
                    Builder::new(&fields[fields.len() - 1], &column.shape)
                },
            )
        };
        let mut groups = table.groups();
        let own = if let Some(Group::Members(own)) = groups.next() { own } else { Vec::new() };
        let attribute = |(name, title, column): (&str, String, _)| {
            Some((Attribute::ALL.into_iter().find(|it| it.0 == name)?.1, add(&title, column)?))
        };
        let mut attributes: Vec<_> = own.into_iter().filter_map(attribute).collect();
        let groups = [(); 2].map(|()| match groups.next() {
            Some(Group::Whole(title, column)) => GroupBuilder::Whole(add(&title, column)),
            Some(Group::Members(members)) => GroupBuilder::Members(
                members.iter().map(|(name, title, it)| (*name, add(title, it))).collect(),
            ),
            None => GroupBuilder::Whole(None),
        });
        // A file without columns could not say how many rows it has.
        if fields.is_empty() && options.columns.is_none() && options.flavor == Flavor::Nested {
            let time = Column::nullable(Shape::Integer(Integers::of_size(64, true)));
            fields.push(Arc::new(schema::field("time", &time, options.flavor)));
            attributes.push((Attribute::Time, Builder::new(&fields[0], &time.shape)));
        }
        let place =
            |title: &String| fields.iter().position(|field: &Arc<Field>| field.name() == title);
        let order: Vec<_> = match &options.columns {
            Some(wanted) => wanted.iter().filter_map(place).collect(),
            None => (0..fields.len()).collect(),
        };
        let schema =
            Arc::new(Schema::new(Vec::from_iter(order.iter().map(|&at| fields[at].clone()))));
        Self { schema, attributes, groups, order, rows: 0, has_misfit: false }
    }

    /// Adds the row of a loss, or of an event that no class declares. `source` is the input's path.
    #[inline]
    pub(super) fn push(&mut self, event: &Event<'_>, source: &str) {
        for (attribute, builder) in &mut self.attributes {
            attribute.push_to(builder, event, source);
        }
        for (group, values) in self.groups.iter_mut().zip([event.context, event.fields]) {
            self.has_misfit |= !group.push(values);
        }
        self.rows += 1;
    }

    /// Takes the rows that were added since the last call.
    pub(super) fn finish(&mut self) -> Result<RecordBatch, ArrowError> {
        if self.has_misfit {
            return Err(ArrowError::InvalidArgumentError("a field has no column".into()));
        }
        let mut arrays = Vec::with_capacity(self.order.len());
        for (_, builder) in &mut self.attributes {
            arrays.push(builder.finish()?);
        }
        for group in &mut self.groups {
            match group {
                GroupBuilder::Members(members) => members
                    .items_mut()
                    .flatten()
                    .try_for_each(|it| it.finish().map(|it| arrays.push(it)))?,
                GroupBuilder::Whole(whole) => {
                    arrays.extend(whole.as_mut().map(Builder::finish).transpose()?)
                }
            }
        }
        let arrays = self.order.iter().map(|&place| arrays[place].clone()).collect();
        let options =
            RecordBatchOptions::new().with_row_count(Some(std::mem::take(&mut self.rows)));
        RecordBatch::try_new_with_options(self.schema.clone(), arrays, &options)
    }
}

impl GroupBuilder {
    /// Returns whether every value has a column.
    #[inline(always)]
    pub(super) fn push(&mut self, values: Option<&dyn Fields>) -> bool {
        let mut fits = true;
        match self {
            Self::Members(members) => {
                members.start();
                if let Some(values) = values {
                    values.for_each(&mut |name, value| match members.find(name) {
                        Some(member) => member.iter_mut().for_each(|builder| builder.push(value)),
                        None => fits = false,
                    });
                }
                members.missed().flatten().for_each(Builder::push_null);
            }
            Self::Whole(whole) => {
                whole.iter_mut().for_each(|it| it.push(Value::Struct(values.unwrap_or(&[]))))
            }
        }
        fits
    }
}
