//! Compiles the grammar's notation into a graph with at most one edge for each token.

use std::collections::{BTreeMap, BTreeSet};

use super::grammar::{KEYWORDS, PARTS, PLACEHOLDERS, Placeholder, RULES, Rule};

/// A keyword or a placeholder.
#[derive(Clone, Copy)]
pub struct Token {
    pub name: &'static str,
    pub help: &'static str,
    /// `None` for a keyword.
    pub placeholder: Option<&'static Placeholder>,
}

/// A point between two words.
#[derive(Default)]
pub struct State {
    /// By name, each with the state after it.
    pub edges: Vec<(Token, usize)>,
    /// The rule that is complete here, if any.
    pub rule: Option<&'static Rule>,
}

/// A graph in which rules do not share their beginnings yet. An edge without a name takes no word.
#[derive(Default)]
struct Draft(Vec<Vec<(Option<&'static str>, usize)>>);

impl Draft {
    fn add_node(&mut self) -> usize {
        self.0.push(Vec::new());
        self.0.len() - 1
    }

    /// Adds what `text` says up to a closing bracket or its end, starting at `from`. Returns the node after it.
    fn choice(&mut self, text: &mut &'static str, from: usize) -> usize {
        let (end, mut at) = (self.add_node(), from);
        loop {
            *text = text.trim_start();
            let Some(rest) = text
                .strip_prefix(['|', ']', '>'])
                .or(text.is_empty().then_some(""))
            else {
                at = self.item(text, at);
                continue;
            };
            self.0[at].push((None, end));
            if !std::mem::replace(text, rest).starts_with('|') {
                return end;
            }
            at = from;
        }
    }

    fn item(&mut self, text: &mut &'static str, from: usize) -> usize {
        let start = self.add_node();
        self.0[from].push((None, start));
        let end = if let Some(rest) = text.strip_prefix(['[', '<']) {
            let optional = std::mem::replace(text, rest).starts_with('[');
            let end = self.choice(text, start);
            self.0[start].extend(optional.then_some((None, end)));
            end
        } else {
            let word;
            (word, *text) =
                text.split_at(text.find([' ', '|', ']', '>', '.']).unwrap_or(text.len()));
            if let Some(&(_, mut part)) = PARTS.iter().find(|(name, _)| *name == word) {
                self.choice(&mut part, start)
            } else {
                let end = self.add_node();
                self.0[start].push((Some(word), end));
                end
            }
        };
        if let Some(rest) = text.strip_prefix("...") {
            *text = rest;
            self.0[end].push((None, start));
        }
        end
    }

    /// The nodes, and all that they reach without a word.
    fn closure(&self, mut pending: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(
                    self.0[node]
                        .iter()
                        .filter(|(name, _)| name.is_none())
                        .map(|&(_, next)| next),
                );
            }
        }
        reached
    }
}

fn token(name: &'static str) -> Token {
    let placeholder = PLACEHOLDERS
        .iter()
        .find(|placeholder| placeholder.name == name);
    let keyword_help = || {
        KEYWORDS
            .iter()
            .find(|(keyword, _)| *keyword == name)
            .map_or("", |(_, help)| help)
    };
    Token {
        name,
        help: placeholder.map_or_else(keyword_help, |placeholder| placeholder.help),
        placeholder,
    }
}

/// The states of the grammar, the first of which is the start of a line.
pub fn compile() -> Vec<State> {
    let mut draft = Draft::default();
    let start = draft.add_node();
    let ends: Vec<usize> = RULES
        .iter()
        .map(|rule| draft.choice(&mut { rule.syntax }, start))
        .collect();

    // Each state stands for the set of nodes that the words so far can lead to.
    let (mut sets, mut states) = (vec![draft.closure(vec![start])], Vec::new());
    while let Some(set) = sets.get(states.len()).cloned() {
        let mut targets: BTreeMap<&'static str, Vec<usize>> = BTreeMap::new();
        for &(name, next) in set.iter().flat_map(|&node| &draft.0[node]) {
            name.into_iter()
                .for_each(|name| targets.entry(name).or_default().push(next));
        }
        let mut state = State {
            edges: Vec::new(),
            rule: ends
                .iter()
                .position(|end| set.contains(end))
                .map(|index| &RULES[index]),
        };
        for (name, nodes) in targets {
            let next = draft.closure(nodes);
            let known = sets.iter().position(|set| *set == next);
            state.edges.push((token(name), known.unwrap_or(sets.len())));
            sets.extend(known.is_none().then_some(next));
        }
        states.push(state);
    }
    states
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_token_has_help_and_every_help_a_token() {
        let used: BTreeSet<&str> = compile()
            .iter()
            .flat_map(|state| &state.edges)
            .map(|(token, _)| token.name)
            .collect();
        let declared = KEYWORDS
            .iter()
            .map(|(name, _)| *name)
            .chain(PLACEHOLDERS.iter().map(|placeholder| placeholder.name));
        assert_eq!(used, declared.collect());
    }
}
