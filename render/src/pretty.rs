//! Indents a JSON reply as it passes, for the documents that people read.

use query::reply::{Progress, Reply, ReplyError};

pub(crate) struct Pretty {
    inner: Box<dyn Reply>,
    compact: Vec<u8>,
    depth: usize,
    /// The last byte outside a string.
    previous: u8,
    in_string: bool,
    escaped: bool,
}

impl Pretty {
    pub fn new(inner: Box<dyn Reply>) -> Pretty {
        Pretty {
            inner,
            compact: Vec::new(),
            depth: 0,
            previous: 0,
            in_string: false,
            escaped: false,
        }
    }
}

impl Reply for Pretty {
    fn fill(&mut self, out: &mut Vec<u8>) -> Result<Progress, ReplyError> {
        self.compact.clear();
        let progress = self.inner.fill(&mut self.compact)?;
        for &byte in &self.compact {
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                out.push(byte);
            } else if byte != b'\n' {
                let (opened, closes) = (
                    matches!(self.previous, b'{' | b'['),
                    matches!(byte, b'}' | b']'),
                );
                self.depth = (self.depth + usize::from(opened)).saturating_sub(closes.into());
                if opened != closes || self.previous == b',' {
                    out.push(b'\n');
                    out.resize(out.len() + 2 * self.depth, b' ');
                }
                out.push(byte);
                (self.previous, self.in_string) = (byte, byte == b'"');
            }
        }
        if progress == Progress::Done {
            out.push(b'\n');
        }
        Ok(progress)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use query::reply::{fixed, to_vec};

    #[test]
    fn indents_as_frr_does_and_leaves_strings_alone() {
        let pretty = to_vec(Box::new(Pretty::new(fixed(
            "{\"a\":{},\"b\":[1,\"\\\\\",\"\\\",{\"]}\n",
        ))))
        .unwrap();
        let expected = "{\n  \"a\":{},\n  \"b\":[\n    1,\n    \"\\\\\",\n    \"\\\",{\"\n  ]\n}\n";
        assert_eq!(String::from_utf8(pretty).unwrap(), expected);
    }
}
