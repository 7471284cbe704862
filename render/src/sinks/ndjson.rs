//! A JSON object on each line.

use query::cells::Syntax;
use query::text::{push_decimal, push_time};
use rib::Time;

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
    fn flag(out: &mut Vec<u8>, flag: bool) {
        flag.write(out);
    }

    #[inline(always)]
    fn number(out: &mut Vec<u8>, number: u64) {
        push_decimal(out, number);
    }

    fn time(out: &mut Vec<u8>, time: Time) {
        push_time(out, time);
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
