//! The columns of one table, as a value that can go to another process.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use arrow_schema::SchemaRef;
use serde::{Deserialize, Serialize};

use super::catalog::{Group, Table};
use super::rows::TableBuilder;
use super::{Catalog, LOSS_TABLE, TableOptions};
use crate::model::schema::{Column, Shape};
use crate::{Error, Result};

/// The columns that one table has over all inputs.
///
/// To send a layout to another process, use `Display` and `FromStr`. All partitions then get the
/// same columns. Both processes must run the same release.
#[derive(Clone, Debug)]
pub struct TableLayout(Parts);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Parts {
    /// The name of the events, or `None` for the losses.
    name: Option<String>,
    groups: Option<[Column; 3]>,
    inferred: BTreeSet<String>,
}

impl TableLayout {
    pub(crate) fn of(catalog: &Catalog, place: usize) -> Self {
        let table = &catalog.tables[place];
        Self(Parts {
            name: (place != LOSS_TABLE).then(|| table.name.clone()),
            groups: table.groups.clone(),
            inferred: table.inferred.clone(),
        })
    }

    /// The layout of the table of [`Query::losses`](crate::Query::losses).
    pub fn of_losses() -> Self {
        Self::of(&Catalog::new(false), LOSS_TABLE)
    }

    /// The name of its events; `None` for the losses.
    pub fn event(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// The names and the types of all its columns.
    pub fn schema(&self) -> SchemaRef {
        TableBuilder::new(&self.table(), &TableOptions::default()).schema
    }

    /// How a [`Filter`](crate::Filter) names a column of integers or text, so that a query engine can
    /// push a comparison down. The time of the events, which a range selects, is `time`.
    ///
    /// It is `None` if a filter might not see the value that the column has.
    pub fn filter_name(&self, column: &str) -> Option<String> {
        let table = self.event().map(|_| self.table())?;
        table.groups().zip(["", "context", "fields"]).find_map(|(group, prefix)| {
            let Group::Members(members) = group else { return None };
            let (name, _, found) = members.iter().find(|(_, title, _)| title == column)?;
            let is_unique = members.iter().filter(|other| other.0 == *name).count() == 1;
            match (prefix, *name, &found.shape) {
                ("", "time", _) => (!found.is_nullable).then(|| "time".to_owned()),
                ("", "pid" | "tid" | "cpu", Shape::Integer(_)) => Some((*name).to_owned()),
                ("", ..) => None,
                (_, _, Shape::Integer(_) | Shape::Text) if is_unique => {
                    Some(format!("{prefix}.`{}`", name.replace('\\', "\\\\").replace('`', "\\`")))
                }
                _ => None,
            }
        })
    }

    /// Gives its table in `catalog` these columns, whatever the inputs have declared.
    pub(super) fn impose(&self, catalog: &mut Catalog) {
        if let Some(name) = self.event() {
            let place = catalog.find(name).unwrap_or_else(|| catalog.add(name));
            catalog.tables[place] = self.table();
        }
    }

    fn table(&self) -> Table {
        let Parts { name, groups, inferred } = &self.0;
        let mut table = Table::new(name.as_deref().unwrap_or_default(), "", false, groups.clone());
        table.inferred.clone_from(inferred);
        table
    }
}

impl fmt::Display for TableLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(&self.0).map_err(|_| fmt::Error)?)
    }
}

impl FromStr for TableLayout {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let wrong = |cause| Error::usage(format!("this is not the layout of a table: {cause}"));
        serde_json::from_str(text).map(Self).map_err(wrong)
    }
}
