//! Matches a pattern with back-references against the text of a path, under a limit on work.
//!
//! It takes a choice only where the next symbol allows that. So `_` and `[0-9]+` seldom leave anything to come back to.

use std::cell::RefCell;

use super::PatternError;
use super::program::{Program, Step, Symbols};

/// Enough to search the longest real paths for prepending, and about a millisecond of work.
const MOST_WORK: usize = 200_000;
const UNSET: usize = usize::MAX;

/// What to do when a step fails.
enum Fallback {
    /// Go on with a step at the last place of `from..=to` that it can begin at.
    Retry {
        step: usize,
        from: usize,
        to: usize,
    },
    Restore {
        register: usize,
        place: usize,
    },
}

#[derive(Default)]
struct Scratch {
    registers: Vec<usize>,
    fallbacks: Vec<Fallback>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

struct Search<'a> {
    program: &'a Program,
    text: &'a [u8],
    scratch: &'a mut Scratch,
    work: usize,
}

impl Search<'_> {
    #[inline(always)]
    fn symbol(&self, place: usize) -> u8 {
        self.text.get(place).copied().unwrap_or(Symbols::END)
    }

    #[inline(always)]
    fn can_begin(&self, step: usize, place: usize) -> bool {
        self.program.steps[step].first[usize::from(place == 0)].has(self.symbol(place))
    }

    /// The last place of `from..=to` at which a step can begin. Any earlier one is left as a fallback.
    #[inline(always)]
    fn retry(&mut self, step: usize, from: usize, to: usize) -> Option<(usize, usize)> {
        let place = (from..to + 1).rfind(|&place| self.can_begin(step, place))?;
        self.work += to - place;
        if place > from {
            self.scratch.fallbacks.push(Fallback::Retry {
                step,
                from,
                to: place - 1,
            });
        }
        Some((step, place))
    }

    #[inline(always)]
    fn fall_back(&mut self) -> Option<(usize, usize)> {
        loop {
            match self.scratch.fallbacks.pop()? {
                Fallback::Restore { register, place } => self.scratch.registers[register] = place,
                Fallback::Retry { step, from, to } => {
                    if let Some(next) = self.retry(step, from, to) {
                        return Some(next);
                    }
                }
            }
        }
    }

    /// The next step and its place. `None` if this one fails.
    #[inline(always)]
    fn take(&mut self, at: usize, place: usize) -> Option<(usize, usize)> {
        let next = at + 1;
        match self.program.steps[at].step {
            Step::One(symbols) => symbols.has(self.symbol(place)).then_some((next, place + 1)),
            Step::Many(symbols) => {
                let taken = self.text[place..]
                    .iter()
                    .take_while(|&&byte| symbols.has(byte))
                    .count();
                self.work += taken;
                self.retry(next, place, place + taken)
            }
            Step::Start => (place == 0).then_some((next, place)),
            Step::End => (place == self.text.len()).then_some((next, place)),
            Step::Edge(wanted) => {
                let is_digit = |place: usize| u8::from(self.symbol(place).is_ascii_digit());
                let case = is_digit(place.wrapping_sub(1)) << 1 | is_digit(place);
                (wanted >> case & 1 != 0).then_some((next, place))
            }
            Step::Either(one, other) if !self.can_begin(one, place) => Some((other, place)),
            Step::Either(one, other) => {
                if self.can_begin(other, place) {
                    self.scratch.fallbacks.push(Fallback::Retry {
                        step: other,
                        from: place,
                        to: place,
                    });
                }
                Some((one, place))
            }
            Step::Jump(to) => Some((to, place)),
            Step::Note(register) => {
                let old = std::mem::replace(&mut self.scratch.registers[register], place);
                self.scratch.fallbacks.push(Fallback::Restore {
                    register,
                    place: old,
                });
                Some((next, place))
            }
            Step::JumpIfAt(register, to) if self.scratch.registers[register] == place => {
                Some((to, place))
            }
            Step::JumpIfAt(..) | Step::Match => Some((next, place)),
            Step::Again(register) => {
                let registers = &self.scratch.registers;
                let earlier = self
                    .text
                    .get(registers[register]..registers[register + 1])?;
                let here = self.text.get(place..place + earlier.len())?;
                let same = earlier.iter().zip(here).take_while(|(a, b)| a == b).count();
                self.work += same;
                (same == earlier.len()).then_some((next, place + same))
            }
        }
    }

    fn run(&mut self) -> Result<bool, PatternError> {
        let mut next = self.retry(0, 0, self.text.len());
        while let Some((step, place)) = next {
            if step == self.program.steps.len() {
                return Ok(true);
            }
            self.work += 1;
            if self.work > MOST_WORK {
                return Err(PatternError::TooCostly);
            }
            next = self.take(step, place).or_else(|| self.fall_back());
        }
        Ok(false)
    }
}

impl Program {
    pub fn is_match(&self, text: &[u8]) -> Result<bool, PatternError> {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.fallbacks.clear();
            scratch.fallbacks.shrink_to(4096);
            scratch.registers.clear();
            scratch.registers.resize(self.registers, UNSET);
            Search {
                program: self,
                text,
                scratch,
                work: 0,
            }
            .run()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_pattern(rng: &mut fastrand::Rng, depth: u32) -> String {
        const ATOMS: [&str; 11] = [
            "1",
            "2",
            " ",
            ".",
            "[0-9]",
            "[^ ]",
            "[0-9]+",
            "(^|[,{}() ]|$)",
            "^",
            "$",
            r"\b",
        ];
        let piece = |rng: &mut fastrand::Rng| match rng.u8(..8) {
            0 if depth > 0 => format!(
                "({}|{})",
                any_pattern(rng, depth - 1),
                any_pattern(rng, depth - 1)
            ),
            // What a group has taken in a turn that took nothing differs between engines.
            1 | 2 if depth > 0 => {
                let repeat = ["", "*", "+", "?", "{2}", "{1,3}", "{0}", "+?"][rng.usize(..8)];
                format!("({}[12 ]){repeat}", any_pattern(rng, depth - 1))
            }
            _ => ATOMS[rng.usize(..ATOMS.len())].into(),
        };
        (0..rng.usize(1..4)).map(|_| piece(rng)).collect()
    }

    #[test]
    fn it_agrees_with_a_general_engine() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut verdicts = [0; 2];
        for _ in 0..3000 {
            let [first, between, last] = [(); 3].map(|()| any_pattern(&mut rng, 2));
            let repeat = ["", "+", "*"][rng.usize(..3)];
            let pattern = format!(
                r"({first})(?:{between}|)(\{}){repeat}(?:{last}|2)",
                rng.u8(1..3)
            );
            let has_second = first.contains('(') || between.contains('(');
            let Ok(general) = fancy_regex::Regex::new(&pattern) else {
                continue;
            };
            let own = Program::new(&pattern).unwrap();
            for _ in (0..30).filter(|_| has_second || pattern.contains(r"\1")) {
                let text: String = (0..rng.usize(..12))
                    .map(|_| ['1', '1', '2', ' '][rng.usize(..4)])
                    .collect();
                let expected = general.is_match(&text).unwrap();
                assert_eq!(
                    own.is_match(text.as_bytes()),
                    Ok(expected),
                    "{pattern} on {text:?}"
                );
                verdicts[usize::from(expected)] += 1;
            }
        }
        assert!(verdicts.iter().all(|&count| count > 5000), "{verdicts:?}");
    }

    #[test]
    fn what_it_cannot_match_is_refused() {
        let refusal = |text| Program::new(text).unwrap_err().to_string();
        assert!(refusal(r"(1)\2").contains("no group 2"));
        assert!(refusal(r"(1)(?=2)\1").contains("Perl's extensions"));
        assert!(refusal(r"((((){999}){999}){999}){999}\1").contains("too costly"));
    }
}
