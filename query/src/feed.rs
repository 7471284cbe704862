//! The net changes to some tables between two instants, and the names of those instants.

use std::hash::{DefaultHasher, Hash, Hasher};

use rib::{Expired, Family, Snapshot, Snapshots};

use crate::Families;

/// Some tables at one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// The number of its one view, or a digest of those of several.
    pub views: u64,
    /// Its one family. `None` is all.
    pub family: Option<Family>,
    /// The latest change that it includes.
    pub version: u64,
}

/// The tables that a follower has been told of.
pub struct Tables {
    /// By view and then by family.
    pub each: Vec<(Snapshot, Family)>,
    /// Their name.
    pub token: Token,
}

impl Token {
    /// That of some families in some views.
    pub fn of(views: &Snapshots, families: Families) -> Token {
        let mut digest = DefaultHasher::new();
        let mut last = 0;
        let mut version = 0;
        for view in views.iter() {
            last = view.id().index() as u64;
            last.hash(&mut digest);
            version = families
                .list()
                .iter()
                .map(|&family| view.token(family).version)
                .fold(version, u64::max);
        }
        let family = if let &[only] = families.list() {
            Some(only)
        } else {
            None
        };
        Token {
            views: if views.len() == 1 {
                last
            } else {
                digest.finish()
            },
            family,
            version,
        }
    }
}

impl Tables {
    /// Those of the present. The views must be taken with a token for each family.
    pub fn new(views: &Snapshots, families: Families) -> Tables {
        let each = views.iter().flat_map(|view| {
            families
                .list()
                .iter()
                .map(move |&family| (view.clone(), family))
        });
        Tables {
            each: each.collect(),
            token: Token::of(views, families),
        }
    }

    /// Fails unless a token is of the same tables, and no later.
    pub fn check_follows(&self, since: Token) -> Result<(), Expired> {
        let is_same = (since.views, since.family) == (self.token.views, self.token.family);
        if is_same && since.version <= self.token.version {
            Ok(())
        } else {
            Err(Expired::Foreign)
        }
    }

    /// Fails if the ASPA state of a path that has not changed may have, since a token.
    pub fn check_verified_alike(&self, since: Token) -> Result<(), Expired> {
        match self.each.first() {
            Some((view, _)) if view.is_verified_anew(since.version) => Err(Expired::VerifiedAnew),
            _ => Ok(()),
        }
    }

    /// The same tables as they were at a token.
    pub fn rewound(&self, since: Token) -> Result<Tables, Expired> {
        self.check_follows(since)?;
        let rewound = |(view, family): &(Snapshot, Family)| {
            let present = view.token(*family);
            if present.version <= since.version {
                return Ok((view.clone(), *family));
            }
            Ok((
                view.rewound(
                    *family,
                    rib::Token {
                        version: since.version,
                        ..present
                    },
                )?,
                *family,
            ))
        };
        Ok(Tables {
            each: self.each.iter().map(rewound).collect::<Result<_, _>>()?,
            token: since,
        })
    }
}
