//! Which tables there are, and which columns each has.
//!
//! A row has three groups of columns: what the event says of itself, its context and its fields.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::attribute::Attribute;
use super::names::{FileNames, LOSSES, OTHERS, Titles};
use crate::engine::WildTimes;
use crate::model::schema::{Column, Declared, Integers, Members, Shape};
use crate::model::text::RecentNames;
use crate::model::value::fields;
use crate::{Event, Value};

/// The number of tables is bounded, because a format that declares no classes may have a new name
/// for each event.
const MAX_UNDECLARED_TABLES: usize = 5000;
pub(super) const GROUPS: [&str; 3] = ["event", "context", "fields"];
pub(crate) const LOSS_TABLE: usize = 0;

#[derive(Debug)]
pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) stem: String,
    /// Whether a column holds the name of each event, because the file's name does not spell it
    /// exactly.
    names_events: bool,
    /// `None` until the table has a class or an event.
    pub(super) groups: Option<[Column; 3]>,
    /// The members of the context that were inferred. If a field has the same name, the field keeps
    /// the column title.
    pub(super) inferred: BTreeSet<String>,
    /// The signatures of the attributes that the columns already have room for.
    signatures: Vec<u32>,
}

/// The columns of one group.
pub(super) enum Group<'a> {
    /// Each column, with its name in the trace and its title.
    Members(Vec<(&'a str, String, &'a Column)>),
    /// The whole group is one column of JSON.
    Whole(String, &'a Column),
}

impl Table {
    pub(super) fn new(
        name: &str,
        stem: &str,
        names_events: bool,
        groups: Option<[Column; 3]>,
    ) -> Self {
        let (inferred, signatures) = Default::default();
        Self { name: name.into(), stem: stem.into(), names_events, groups, inferred, signatures }
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = Group<'_>> {
        let mut titles = Titles::default();
        let is_field = |name: &str| match self.groups.as_ref().map(|[.., fields]| &fields.shape) {
            Some(Shape::Struct(fields)) => fields.iter().any(|it| it.0.eq_ignore_ascii_case(name)),
            _ => false,
        };
        GROUPS.into_iter().zip(self.groups.iter().flatten()).map(move |(group, column)| {
            match &column.shape {
                Shape::Struct(members) => {
                    let titled = |(name, column)| {
                        let yields =
                            group == "context" && self.inferred.contains(name) && is_field(name);
                        let prefix = if yields { "context_" } else { "" };
                        (name, titles.title(group, &[prefix, name].concat()), column)
                    };
                    Group::Members(members.iter().map(titled).collect())
                }
                _ => Group::Whole(titles.title("", group), column),
            }
        })
    }
}

#[derive(Debug)]
pub(crate) struct Catalog {
    pub(crate) tables: Vec<Table>,
    places: HashMap<Box<str>, usize>,
    files: FileNames,
    undeclared: usize,
    /// The overflow table, for the names that got no table of their own.
    others: Option<usize>,
    /// Whether a column says which recording a row is from, as is needed when there are several.
    names_sources: bool,
    pub(super) wild_times: WildTimes,
}

impl Catalog {
    pub(super) fn new(names_sources: bool) -> Self {
        let integer =
            |is_signed| Column::nullable(Shape::Integer(Integers::of_size(64, is_signed)));
        let text = || Column::required(Shape::Text);
        let own = [("time", integer(true)), ("duration", integer(true)), ("event", text())];
        let sizes = ["offset", "bytes", "events", "packets"].map(|name| (name, integer(false)));
        let fields = [("file", text())].into_iter().chain(sizes).chain([("message", text())]);
        let groups = groups_of([own.into_iter().collect(), Members::default(), fields.collect()]);
        Self {
            tables: vec![Table::new(LOSSES, LOSSES, true, Some(groups))],
            places: HashMap::default(),
            files: FileNames::default(),
            undeclared: 0,
            others: None,
            names_sources,
            wild_times: WildTimes::signed(),
        }
    }

    /// Makes room for the events of a class, and returns their table.
    pub(super) fn declare(&mut self, name: &str, class: Declared) -> usize {
        let place = self.places.get(name).copied().unwrap_or_else(|| self.add(name));
        let table = &mut self.tables[place];
        table.inferred.extend(class.inferred.into_iter().map(String::from));
        let own = [
            ("time", class.has_clock, Shape::Integer(Integers::of_size(64, true))),
            ("event", table.names_events, Shape::Text),
            ("source", self.names_sources, Shape::Text),
        ];
        let own = own.into_iter().filter(|it| it.1).map(|it| (it.0, Column::required(it.2)));
        let guessed = class.may_be_guessed.then(|| ("guessed", Column::nullable(Shape::Bool)));
        let groups = groups_of([own.chain(guessed).collect(), class.context, class.fields]);
        match &mut table.groups {
            Some(known) => {
                known.iter_mut().zip(&groups).for_each(|(known, group)| known.merge(group))
            }
            none => *none = Some(groups),
        }
        place
    }

    /// Makes room for an event that no class declares.
    #[inline]
    pub(super) fn absorb(&mut self, event: &Event<'_>, recent: &mut RecentNames<usize>) {
        if !self.wild_times.fits(event.time, event.duration) {
            return;
        }
        let place = match recent.get(event.title().as_bytes(), || self.find(event.title())) {
            Some(place) => place,
            None if self.undeclared < MAX_UNDECLARED_TABLES => {
                self.undeclared += 1;
                self.add(event.title())
            }
            None => self.others(),
        };
        let Table { names_events, groups, signatures, .. } = &mut self.tables[place];
        let [own, context, payload] = groups.get_or_insert_default();
        let signature = Attribute::signature(event);
        if !signatures.contains(&signature) {
            signatures.push(signature);
            let has_column = |attribute| match attribute {
                Attribute::Event => *names_events,
                Attribute::Source => self.names_sources,
                _ => true,
            };
            let attributes = fields(|visit| {
                for (name, attribute) in Attribute::ALL.into_iter().filter(|it| has_column(it.1)) {
                    attribute.of(event, "").inspect(|&value| visit(name, value));
                }
            });
            own.absorb(Value::Struct(&attributes), 1);
        }
        context.absorb_members(event.context, 1);
        payload.absorb_members(event.fields, 1);
    }

    /// The table of exactly the events called `name`.
    #[inline]
    pub(crate) fn find(&self, name: &str) -> Option<usize> {
        self.places.get(name).copied()
    }

    /// The table of an event that has been absorbed.
    #[inline]
    pub(super) fn table_of(
        &self,
        event: &Event<'_>,
        recent: &mut RecentNames<usize>,
    ) -> Option<usize> {
        recent.get(event.title().as_bytes(), || self.find(event.title()).or(self.others))
    }

    pub(super) fn add(&mut self, name: &str) -> usize {
        self.places.insert(name.into(), self.tables.len());
        let (stem, is_exact) = self.files.stem(name);
        self.tables.push(Table::new(name, &stem, !is_exact, None));
        self.tables.len() - 1
    }

    fn others(&mut self) -> usize {
        *self.others.get_or_insert_with(|| {
            let groups = [Shape::Unknown, Shape::Json, Shape::Json].map(Column::required);
            // This stem cannot collide with an event's, in which `~` is always followed by a hash.
            self.tables.push(Table::new("others", OTHERS, true, Some(groups)));
            self.tables.len() - 1
        })
    }
}

fn groups_of(groups: [Members<Column>; 3]) -> [Column; 3] {
    groups.map(|members| Column::required(Shape::Struct(members)))
}
