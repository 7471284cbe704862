//! The words of a line, each with what it stands for in the grammar.

/// The words of a line, each with the name of the token that it matched.
#[derive(Clone, Default)]
pub struct Words<'a>(pub Vec<(&'static str, &'a str)>);

impl<'a> Words<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The first word that matched a token.
    pub fn get(&self, name: &str) -> Option<&'a str> {
        self.0
            .iter()
            .find(|(token, _)| *token == name)
            .map(|&(_, word)| word)
    }

    /// The words after a keyword: other keywords in full, and the rest as they were typed.
    pub fn after(&self, keyword: &'static str) -> impl Iterator<Item = (&'static str, &'a str)> {
        let spelled = |&(token, word): &(&'static str, &'a str)| {
            (
                token,
                if token.starts_with(char::is_uppercase) {
                    word
                } else {
                    token
                },
            )
        };
        self.0
            .iter()
            .skip_while(move |(token, _)| *token != keyword)
            .skip(1)
            .map(spelled)
    }
}
