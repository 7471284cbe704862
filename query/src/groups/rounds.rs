//! Counts several views together in bundles, although their tiles hold different prefixes.
//!
//! A *round* is a short range of prefixes that each view walks in turn. The prefixes are numbered as they turn up, so
//! that a group can tell by a bit which of them it has counted. Those beyond the first 64 wait for the round's end.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rib::{Bundles, Destination};

use super::Groups;
use super::routes::PathTotals;
use crate::ReplyError;

/// Prefixes beyond the first 64 that are to be counted in some groups.
struct Late {
    /// Which 64 they are among.
    word: u32,
    prefixes: u64,
    /// Where the values of each axis begin in [`Round::late_values`], and where the last end.
    bounds: [usize; 3],
}

/// How the prefixes of one step are numbered in the round.
#[expect(
    clippy::large_enum_variant,
    reason = "a reply has one, and a box would be made for each step"
)]
enum Numbering {
    /// Each is in the first word, at its own bit less the first number and plus the second.
    Shifted(u32, u32),
    Listed([u32; 64]),
}

pub(super) struct Round {
    /// It rises with each round, and with each word of one.
    pub number: u64,
    prefixes: Vec<Destination>,
    numbers: HashMap<Destination, u32, RandomState>,
    numbering: Numbering,
    late: Vec<Late>,
    late_values: Vec<u32>,
}

impl Default for Round {
    fn default() -> Round {
        Round {
            number: 1,
            prefixes: Vec::new(),
            numbers: HashMap::default(),
            numbering: Numbering::Shifted(0, 0),
            late: Vec::new(),
            late_values: Vec::new(),
        }
    }
}

impl Round {
    /// Views mostly have the same prefixes, so it is likely to be `guess`.
    #[inline(always)]
    fn number_of(&mut self, prefix: Destination, guess: u32) -> u32 {
        if self.prefixes.get(guess as usize) == Some(&prefix) {
            return guess;
        }
        *self.numbers.entry(prefix).or_insert_with(|| {
            self.prefixes.push(prefix);
            self.prefixes.len() as u32 - 1
        })
    }

    /// Numbers the prefixes of a step that has bundles.
    pub fn enter(&mut self, bundles: Bundles<'_>) {
        let used = bundles
            .list
            .iter()
            .fold(0, |used, bundle| used | bundle.prefixes());
        let lowest = used.trailing_zeros() % 64;
        let mut numbers = [0; 64];
        let mut guess = 0;
        let mut is_shifted = true;
        for bit in super::bundles::bits(used) {
            numbers[bit] = self.number_of(bundles.prefix(bit), guess);
            guess = numbers[bit] + 1;
            is_shifted &=
                numbers[bit] < 64 && numbers[bit] + lowest == numbers[lowest as usize] + bit as u32;
        }
        self.numbering = if is_shifted {
            Numbering::Shifted(lowest, numbers[lowest as usize])
        } else {
            Numbering::Listed(numbers)
        };
    }

    /// Numbers the prefix of a row, as the only one of a step.
    pub fn enter_prefix(&mut self, prefix: Destination) {
        self.numbering = match self.number_of(prefix, 0) {
            number @ ..64 => Numbering::Shifted(0, number),
            number => Numbering::Listed([number; 64]),
        };
    }

    /// Counts paths to some prefixes of the step, in the groups of the present values.
    #[inline(always)]
    pub fn count(
        &mut self,
        groups: &mut Groups<PathTotals>,
        prefixes: u64,
        paths: u64,
    ) -> Result<(), ReplyError> {
        let early = match self.numbering {
            Numbering::Shifted(from, to) => prefixes >> from << to,
            Numbering::Listed(_) => self.renumber(groups, prefixes),
        };
        groups.count(|totals| totals.add(self.number, early, paths))
    }

    /// Returns those in the first word, and leaves the others for later.
    fn renumber(&mut self, groups: &Groups<PathTotals>, prefixes: u64) -> u64 {
        let Numbering::Listed(numbers) = &self.numbering else {
            return prefixes;
        };
        let mut early = 0;
        let first_late = self.late.len();
        for number in super::bundles::bits(prefixes).map(|bit| numbers[bit]) {
            let word = number / 64;
            let bit = 1 << (number % 64);
            match self.late[first_late..].last_mut() {
                _ if word == 0 => early |= bit,
                Some(last) if last.word == word => last.prefixes |= bit,
                _ => {
                    let mut bounds = [self.late_values.len(); 3];
                    for (axis, end) in groups.axes.iter().zip(&mut bounds[1..]) {
                        self.late_values.extend_from_slice(&axis.present);
                        *end = self.late_values.len();
                    }
                    self.late.push(Late {
                        word,
                        prefixes: bit,
                        bounds,
                    });
                }
            }
        }
        early
    }

    /// Counts what has waited, and begins the next.
    pub fn finish(&mut self, groups: &mut Groups<PathTotals>) -> Result<(), ReplyError> {
        self.late.sort_unstable_by_key(|late| late.word);
        for of_word in self.late.chunk_by(|a, b| a.word == b.word) {
            self.number += 1;
            for late in of_word {
                for (at, axis) in groups.axes.iter_mut().enumerate() {
                    self.late_values[late.bounds[at]..late.bounds[at + 1]]
                        .clone_into(&mut axis.present);
                }
                groups.count(|totals| totals.add(self.number, late.prefixes, 0))?;
            }
        }
        self.number += 1;
        self.prefixes.clear();
        self.numbers.clear();
        self.numbering = Numbering::Shifted(0, 0);
        self.late.clear();
        self.late_values.clear();
        Ok(())
    }
}
