//! Holds the streaming writer against serde_json.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use render::json::Json;
use serde_json::Value;

fn documents() -> impl Strategy<Value = Value> {
    let text = || {
        prop::collection::vec(
            prop_oneof![any::<char>(), prop::char::range('\0', '\u{80}')],
            0..8,
        )
        .prop_map(String::from_iter)
    };
    let number = (any::<u64>(), 0..64).prop_map(|(bits, shift)| Value::from(bits >> shift));
    prop_oneof![
        any::<bool>().prop_map(Value::from),
        number,
        text().prop_map(Value::from)
    ]
    .prop_recursive(5, 64, 6, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..6).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..6).prop_map(Value::from_iter),
        ]
    })
}

fn write(json: &mut Json<'_>, value: &Value) {
    match value {
        Value::Array(items) if items.iter().all(Value::is_u64) => {
            json.array(items.iter().filter_map(Value::as_u64))
        }
        Value::Array(items) => {
            json.begin_array();
            items.iter().for_each(|item| write(json, item));
            json.end_array();
        }
        Value::Object(members) => {
            json.begin_object();
            members
                .iter()
                .for_each(|(key, member)| write(json.key_from(key.as_str()), member));
            json.end_object();
        }
        Value::String(text) => json.value(text.as_str()),
        Value::Bool(flag) => json.value(*flag),
        number => json.value(number.as_u64().unwrap()),
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_document_written_in_pieces_reads_back(items in prop::collection::vec(documents(), 0..4)) {
        let mut whole = Vec::new();
        Json::new(&mut whole).begin_array();
        for (index, item) in items.iter().enumerate() {
            let mut chunk = Vec::new();
            write(&mut Json::resume(&mut chunk, index > 0), item);
            whole.extend(chunk);
        }
        Json::new(&mut whole).end_array();
        let read: Value = serde_json::from_slice(&whole).unwrap();
        prop_assert_eq!(read.to_string(), Value::from(items).to_string());
    }
}
