//! A JSON object on each line.

use query::cells::Syntax;

use crate::json::{Json, Plain, Value};

pub(crate) struct Ndjson;

impl Syntax for Ndjson {
    const START: &str = "{";
    const SEPARATOR: &str = ",";
    const HAS_KEYS: bool = true;
    const NULL: &str = "null";

    #[inline(always)]
    fn end(out: &mut Vec<u8>, _: usize) {
        out.extend_from_slice(b"}\n");
    }

    #[inline(always)]
    fn plain(out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
        Plain(write).write(out);
    }

    fn foreign(out: &mut Vec<u8>, text: &str) {
        text.write(out);
    }

    #[inline(always)]
    fn list<T>(out: &mut Vec<u8>, items: impl Iterator<Item = T>, push: impl Fn(&mut Vec<u8>, T)) {
        let push = &push;
        Json::new(out).array(items.map(|item| Plain(move |out| push(out, item))));
    }

    fn numbers(out: &mut Vec<u8>, numbers: impl Iterator<Item = u32>) {
        Json::new(out).array(numbers);
    }
}
