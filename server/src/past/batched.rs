//! Lets a long reply about the past fill several chunks in one turn.
//!
//! Only one core can fill it, and that waits for two wake-ups between its turns.

use query::{CHUNK_BYTES, Progress, Reply, ReplyError};

/// A reply has had this many turns before they grow, so that one whose client never reads holds little.
const SHORT_TURNS: usize = 32;
const CHUNKS_PER_TURN: usize = 6;

pub struct Batched {
    reply: Box<dyn Reply>,
    turns: usize,
    chunk: Vec<u8>,
}

impl Batched {
    pub fn around(reply: Box<dyn Reply>) -> Box<dyn Reply> {
        Box::new(Batched {
            reply,
            turns: 0,
            chunk: Vec::new(),
        })
    }
}

impl Reply for Batched {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.turns += 1;
        let mut progress = self.reply.fill(out)?;
        // A chunk that is not full shows that the reply is slow to make, and so has no use for more.
        for count in 1..CHUNKS_PER_TURN {
            if progress == Progress::Done
                || self.turns < SHORT_TURNS
                || out.len() < count * CHUNK_BYTES
            {
                break;
            }
            self.chunk.clear();
            progress = self.reply.fill(&mut self.chunk)?;
            out.extend_from_slice(&self.chunk);
        }
        Ok(progress)
    }

    fn split(&mut self, bytes: usize) -> Option<Box<dyn Reply>> {
        self.reply.split(bytes)
    }
}
