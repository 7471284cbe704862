//! Which cells the lines of a diff have.

use rib::Family;

use super::{Compared, Comparison};
use crate::paths::Columns;
use crate::{Column, Selection};

/// What a reply shows of a difference.
#[derive(Clone)]
pub struct Shown {
    /// Whether a prefix does not tell its family.
    pub names_family: bool,
    pub(super) has_distinguishers: bool,
    /// Those of each side: where its path is from, and what is compared.
    pub columns: Columns,
    /// How many of the first are worth showing even if they are alike.
    pub leading: usize,
}

impl Shown {
    pub(super) fn new(
        here: &Selection,
        comparison: &Comparison,
        families: &[Family],
        compared: &Columns,
    ) -> Shown {
        let mut leading = vec![Column::Peer];
        match &comparison.compared {
            Compared::Columns(named) => leading.extend(
                named
                    .iter()
                    .filter(|column| !matches!(column, Column::Prefix | Column::Rd | Column::Peer)),
            ),
            Compared::Origin => leading.extend([Column::AsPath, Column::OriginAs]),
            Compared::Attributes => leading.push(Column::AsPath),
        }
        leading.extend(
            (here.views.are_several() || comparison.there.views.are_several())
                .then_some(Column::View),
        );
        let is_of_attributes = comparison.compared == Compared::Attributes;
        let others = compared
            .list
            .iter()
            .copied()
            .filter(|&column| is_of_attributes && column != Column::AsPath);
        Shown {
            names_family: families.len() > 1 && families.iter().any(|family| !family.is_unicast()),
            has_distinguishers: families.iter().any(|family| family.has_distinguishers()),
            leading: leading.len(),
            columns: Columns::listed(leading).and_if_present(others),
        }
    }
}
