//! Takes rows apart on any thread. A piece holds, for each table with new rows, its number and leaves.

use super::shred::Shredder;
use super::{failed, misfit};
use crate::Result;
use crate::source::Piecework;
use crate::tables::DeclaredRows;

pub(in crate::tables) struct Cutter<'a> {
    rows: &'a DeclaredRows<'a>,
    shredders: Vec<Option<Shredder>>,
    /// The tables that have rows for the next piece.
    filled: Vec<usize>,
}

impl<'a> Cutter<'a> {
    pub(in crate::tables) fn new(rows: &'a DeclaredRows<'a>) -> Self {
        let shredders = rows.catalog.tables.iter().map(|_| None).collect();
        Self { rows, shredders, filled: Vec::new() }
    }
}

impl Piecework for Cutter<'_> {
    fn add(&mut self, event: &crate::Event<'_>) -> Result<()> {
        let tables = &self.rows.catalog.tables;
        self.rows.lend(event, |table, row| {
            let shredder = match &mut self.shredders[table] {
                Some(shredder) => shredder,
                none => none.insert(Shredder::new(&tables[table]).map_err(failed)?.0),
            };
            if shredder.columns.size_bytes == 0 {
                self.filled.push(table);
            }
            if shredder.push(row) { Ok(()) } else { Err(misfit(&tables[table])) }
        })
    }

    fn take_piece(&mut self, piece: &mut Vec<u8>) -> Result<()> {
        for table in self.filled.drain(..) {
            if let Some(shredder) = &mut self.shredders[table] {
                piece.extend_from_slice(&table.to_ne_bytes());
                shredder.columns.move_to(piece)?;
            }
        }
        Ok(())
    }
}
