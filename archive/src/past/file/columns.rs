//! The columns of a row group that is being filled.

use std::net::IpAddr;

use columnar::{Cell, Column};
use query::spelling::push_address;
use rib::Family;

use super::schema::Name;

/// The columns of the schema, by name.
pub struct Columns(pub Vec<Column>);

impl Columns {
    #[inline(always)]
    pub fn push(&mut self, name: Name, cell: impl FnOnce(&mut Column) -> Cell) {
        let column = &mut self.0[name as usize];
        let cell = cell(column);
        column.push(cell);
    }

    #[inline(always)]
    pub fn optional<T>(
        &mut self,
        name: Name,
        value: Option<T>,
        cell: impl FnOnce(&mut Column, T) -> Cell,
    ) {
        self.push(name, |column| {
            value.map_or(Cell::NULL, |value| cell(column, value))
        });
    }

    #[inline(always)]
    pub fn number(&mut self, name: Name, number: Option<impl Into<u64>>) {
        self.optional(name, number, |column, number| column.number(number.into()));
    }

    #[inline(always)]
    pub fn text<T>(&mut self, name: Name, value: Option<T>, push: impl FnOnce(&mut Vec<u8>, T)) {
        self.optional(name, value, |column, value| {
            column.text(|out| push(out, value))
        });
    }

    /// One of a few words, which `key` stands for.
    #[inline(always)]
    pub fn word(&mut self, name: Name, key: u8, word: &[u8]) {
        self.push(name, |column| {
            column.text_of(key.into(), |out| out.extend_from_slice(word))
        });
    }

    #[inline(always)]
    pub fn address(&mut self, name: Name, address: Option<impl Into<IpAddr>>) {
        self.optional(name, address.map(Into::into), address_cell);
    }
}

pub fn address_cell(column: &mut Column, address: IpAddr) -> Cell {
    match address {
        IpAddr::V4(narrow) => column
            .text_of(u128::from(narrow.to_bits()) | u128::MAX << 32, |out| {
                push_address(out, address)
            }),
        // These few would have the keys of IPv4 addresses.
        IpAddr::V6(wide) if wide.to_bits() >= u128::MAX << 32 => {
            column.text(|out| push_address(out, address))
        }
        IpAddr::V6(wide) => column.text_of(wide.to_bits(), |out| push_address(out, address)),
    }
}

/// The family and the local AS of a set, on which its cells depend.
pub type Table = (Family, u32);
