//! The reply that lists the rows of a walk.

use super::parts::Parts;
use crate::paths::{Layout, Source};
use crate::reply::{Progress, Reply, ReplyError};

impl Source {
    /// The reply that lists its rows.
    pub fn laid_out<L: Layout>(mut self, layout: L) -> Box<dyn Reply> {
        if !L::SHOWS_BEST_OF_NEIGHBOR {
            self.cursor.ignore_best_of_neighbor();
        }
        if !L::SHOWS_ALL_PATHS {
            self.cursor.ignore_own_paths();
        }
        if !layout.shows_best() {
            self.cursor.ignore_best();
        }
        if layout.names_every_distinguisher() && self.context.is_command {
            self.cursor.tell_distinguishers();
        }
        Box::new(Walk {
            source: self,
            layout,
            has_begun: false,
            parts: Parts::default(),
        })
    }
}

struct Walk<L> {
    source: Source,
    layout: L,
    has_begun: bool,
    parts: Parts<L>,
}

impl<L: Layout> Reply for Walk<L> {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        if !std::mem::replace(&mut self.has_begun, true) {
            self.layout.begin(out, &self.source.context);
        }
        let progress = self
            .source
            .write_rows(out, &mut self.layout, self.parts.take_wish())?;
        if progress == Progress::More {
            self.source.pause();
        } else {
            self.source.context.written += self.parts.written();
            self.layout.end(out, &self.source.context);
        }
        Ok(progress)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        self.parts.split(
            Some(&mut self.source).filter(|source| source.is_divisible())?,
            &mut self.layout,
            bytes,
        )
    }
}
