//! A checked schema, with what is worked out from it once.

use crate::error::Error;
use crate::schema::{Kind, Schema};
use crate::wire::{Grid, Malformed, State};

#[derive(Clone, Debug)]
pub(crate) struct Catalog {
    pub schema: Schema,
    /// One for each kind.
    pub grids: Vec<Grid>,
}

/// A kind and its grid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Format<'a> {
    pub index: u8,
    pub kind: &'a Kind,
    pub grid: &'a Grid,
}

impl Catalog {
    pub fn new(schema: Schema) -> Result<Self, Error> {
        schema.validate()?;
        Ok(Self { grids: schema.kinds().iter().map(Grid::new).collect(), schema })
    }

    /// For a server that waits for its first client's schema.
    pub fn empty() -> Self {
        Self { schema: Schema::new(""), grids: Vec::new() }
    }

    pub fn format(&self, index: u8) -> Format<'_> {
        Format {
            index,
            kind: &self.schema.kinds()[usize::from(index)],
            grid: &self.grids[usize::from(index)],
        }
    }

    pub fn format_named(&self, kind: &str) -> Result<Format<'_>, Error> {
        self.schema.kind_index(kind).map(|index| self.format(index))
    }

    /// For a state that came in a reliable message, which the datagrams' decoder has not seen.
    pub fn check(&self, state: &State) -> Result<(), Malformed> {
        self.grids.get(usize::from(state.kind)).ok_or(Malformed("a state has an unknown kind"))?.check(state)
    }
}
