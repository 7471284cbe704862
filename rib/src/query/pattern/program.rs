//! Compiles a pattern with back-references into steps for [`backtrack`](super::backtrack).

use fancy_regex::{Assertion, Expr};

use super::{Pattern, PatternError};

const MOST_STEPS: usize = 4096;

/// Some of the bytes that a path's text has, and perhaps its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Symbols(u128);

impl Symbols {
    /// No path has this byte.
    pub const END: u8 = 127;
    const NONE: Symbols = Symbols(0);
    const ALL: Symbols = Symbols(u128::MAX);

    fn of_bytes(has: impl Fn(u8) -> bool) -> Symbols {
        let bytes = (b' '..Symbols::END).filter(|&byte| has(byte));
        Symbols(bytes.fold(0, |bits, byte| bits | 1 << byte))
    }

    #[inline(always)]
    pub fn has(self, symbol: u8) -> bool {
        let half = if symbol < 64 { self.0 } else { self.0 >> 64 };
        half as u64 >> (symbol % 64) & 1 != 0
    }
}

/// One step. Unless it says otherwise, the next one follows.
#[derive(Clone, Copy, Debug)]
pub(super) enum Step {
    /// Takes one of these.
    One(Symbols),
    /// Takes as many as it can, and gives them back one by one.
    Many(Symbols),
    Start,
    End,
    /// Holds if the bit is set that says whether a digit is before (2) and after (1) this place.
    Edge(u8),
    /// Goes on at the first, and failing that at the second.
    Either(usize, usize),
    Jump(usize),
    /// Notes the place in a register.
    Note(usize),
    /// Jumps if the place is still that of a register, so that a loop over nothing ends.
    JumpIfAt(usize, usize),
    /// Takes the text between the places of a register and of the next.
    Again(usize),
    Match,
}

/// A step, and the symbols at which it can lead to a match: inside a text, and at its start.
#[derive(Clone, Copy, Debug)]
pub(super) struct Guarded {
    pub step: Step,
    pub first: [Symbols; 2],
}

#[derive(Clone, Debug)]
pub(super) struct Program {
    pub steps: Vec<Guarded>,
    pub registers: usize,
}

struct Compiler {
    steps: Vec<Step>,
    /// The groups that are referred to. Each has two registers.
    recalled: Vec<usize>,
    /// How many groups have begun.
    groups: usize,
    registers: usize,
}

fn find_references(expr: &Expr, groups: &mut Vec<usize>) {
    if let Expr::Backref { group, .. } = expr
        && !groups.contains(group)
    {
        groups.push(*group);
    }
    expr.children_iter()
        .for_each(|child| find_references(child, groups));
}

/// What an expression takes, if that is always one byte.
fn one_byte(expr: &Expr) -> Result<Option<Symbols>, PatternError> {
    Ok(match expr {
        Expr::Any { .. } => Some(Symbols::of_bytes(|_| true)),
        Expr::Literal { val, .. } if val.len() == 1 => {
            Some(Symbols::of_bytes(|byte| val.as_bytes() == [byte]))
        }
        Expr::Delegate { inner, .. } => {
            let class = Pattern::plain(inner)?;
            Some(Symbols::of_bytes(|byte| class.is_match(&[byte])))
        }
        _ => None,
    })
}

fn assertion(assertion: &Assertion) -> Step {
    use Assertion::*;
    match assertion {
        StartText | StartLine { .. } | StartLineOniguruma { .. } => Step::Start,
        EndText | EndLine { .. } | EndTextIgnoreTrailingNewlines { .. } => Step::End,
        WordBoundary => Step::Edge(0b0110),
        NotWordBoundary => Step::Edge(0b1001),
        LeftWordBoundary => Step::Edge(0b0010),
        LeftWordHalfBoundary => Step::Edge(0b0011),
        RightWordBoundary => Step::Edge(0b0100),
        RightWordHalfBoundary => Step::Edge(0b0101),
    }
}

impl Compiler {
    /// Returns its place.
    fn push(&mut self, step: Step) -> Result<usize, PatternError> {
        if self.steps.len() == MOST_STEPS {
            return Err(PatternError::TooCostly);
        }
        self.steps.push(step);
        Ok(self.steps.len() - 1)
    }

    fn register_of(&self, group: usize) -> Option<usize> {
        let at = self.recalled.iter().position(|&other| other == group)?;
        Some(2 * at)
    }

    fn add(&mut self, expr: &Expr) -> Result<(), PatternError> {
        if let Some(symbols) = one_byte(expr)? {
            return self.push(Step::One(symbols)).map(drop);
        }
        match expr {
            Expr::Empty => {}
            Expr::Literal { val, .. } => {
                for wanted in val.bytes() {
                    self.push(Step::One(Symbols::of_bytes(|byte| byte == wanted)))?;
                }
            }
            Expr::Assertion(one) => _ = self.push(assertion(one))?,
            Expr::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            Expr::Alt(choices) => self.add_choices(choices)?,
            Expr::Group(inner) => self.add_group(inner)?,
            &Expr::Repeat {
                ref child, lo, hi, ..
            } => self.add_repeat(child, lo, hi)?,
            &Expr::Backref { group, .. } => {
                _ = self.push(Step::Again(self.register_of(group).unwrap_or(0)))?
            }
            _ => {
                return Err(PatternError::Syntax(
                    "it has one of Perl's extensions".into(),
                ));
            }
        }
        Ok(())
    }

    fn add_group(&mut self, inner: &Expr) -> Result<(), PatternError> {
        self.groups += 1;
        let Some(register) = self.register_of(self.groups) else {
            return self.add(inner);
        };
        self.push(Step::Note(register))?;
        self.add(inner)?;
        self.push(Step::Note(register + 1)).map(drop)
    }

    fn add_choices(&mut self, choices: &[Expr]) -> Result<(), PatternError> {
        let Some((last, earlier)) = choices.split_last() else {
            return Ok(());
        };
        let mut exits = Vec::new();
        for choice in earlier {
            let fork = self.push(Step::Match)?;
            self.add(choice)?;
            exits.push(self.push(Step::Match)?);
            self.steps[fork] = Step::Either(fork + 1, self.steps.len());
        }
        self.add(last)?;
        for exit in exits {
            self.steps[exit] = Step::Jump(self.steps.len());
        }
        Ok(())
    }

    /// Whether a repeat is greedy has no bearing on whether there is a match.
    fn add_repeat(&mut self, child: &Expr, least: usize, most: usize) -> Result<(), PatternError> {
        let is_endless = most == usize::MAX;
        if least > MOST_STEPS || !is_endless && most > MOST_STEPS {
            return Err(PatternError::TooCostly);
        }
        let before = self.groups;
        let add_copy = |compiler: &mut Compiler| {
            compiler.groups = before;
            // Even a copy of nothing takes a step, so that nested repeats come to the limit.
            let start = compiler.steps.len();
            compiler.add(child)?;
            if compiler.steps.len() == start {
                compiler.push(Step::Jump(start + 1))?;
            }
            Ok(())
        };
        (0..least).try_for_each(|_| add_copy(self))?;
        match one_byte(child)? {
            Some(symbols) if is_endless => _ = self.push(Step::Many(symbols))?,
            _ if is_endless => {
                let register = self.registers;
                self.registers += 1;
                let fork = self.push(Step::Match)?;
                self.push(Step::Note(register))?;
                add_copy(self)?;
                let exit = self.steps.len() + 2;
                self.push(Step::JumpIfAt(register, exit))?;
                self.push(Step::Jump(fork))?;
                self.steps[fork] = Step::Either(fork + 1, exit);
            }
            _ => {
                let mut forks = Vec::new();
                for _ in least..most {
                    forks.push(self.push(Step::Match)?);
                    add_copy(self)?;
                }
                for fork in forks {
                    self.steps[fork] = Step::Either(fork + 1, self.steps.len());
                }
            }
        }
        self.groups = before + groups_in(child);
        Ok(())
    }
}

fn groups_in(expr: &Expr) -> usize {
    usize::from(matches!(expr, Expr::Group(_))) + expr.children_iter().map(groups_in).sum::<usize>()
}

/// For each step, the symbols at which it can lead to a match.
fn first_symbols(steps: &[Step], is_at_start: bool) -> Vec<Symbols> {
    let mut first = vec![Symbols::NONE; steps.len()];
    let mut has_grown = true;
    while std::mem::take(&mut has_grown) {
        for (at, step) in steps.iter().enumerate().rev() {
            let of = |step: usize| first[step].0;
            let symbols = Symbols(match *step {
                Step::One(symbols) => symbols.0,
                Step::Many(symbols) => symbols.0 | of(at + 1),
                Step::Start if !is_at_start => Symbols::NONE.0,
                Step::End => 1 << Symbols::END,
                Step::Start | Step::Edge(_) | Step::Note(_) => of(at + 1),
                Step::Either(one, other) => of(one) | of(other),
                Step::Jump(to) => of(to),
                Step::JumpIfAt(_, to) => of(to) | of(at + 1),
                Step::Again(_) | Step::Match => Symbols::ALL.0,
            });
            has_grown |= std::mem::replace(&mut first[at], symbols) != symbols;
        }
    }
    first
}

impl Program {
    pub fn new(text: &str) -> Result<Program, PatternError> {
        let tree =
            Expr::parse_tree(text).map_err(|error| PatternError::Syntax(error.to_string()))?;
        let mut recalled = Vec::new();
        find_references(&tree.expr, &mut recalled);
        if let Some(group) = recalled
            .iter()
            .find(|&&group| !(1..=groups_in(&tree.expr)).contains(&group))
        {
            return Err(PatternError::Syntax(format!(
                "it has no group {group} to refer to"
            )));
        }
        let mut compiler = Compiler {
            steps: Vec::new(),
            registers: 2 * recalled.len(),
            recalled,
            groups: 0,
        };
        compiler.add(&tree.expr)?;
        compiler.push(Step::Match)?;
        let [inside, at_start] =
            [false, true].map(|is_at_start| first_symbols(&compiler.steps, is_at_start));
        let guarded = |at: usize| Guarded {
            step: compiler.steps[at],
            first: [inside[at], at_start[at]],
        };
        Ok(Program {
            steps: (0..compiler.steps.len()).map(guarded).collect(),
            registers: compiler.registers,
        })
    }
}
