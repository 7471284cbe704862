//! A short way to write JSON Schema.

use serde_json::{Map, Value, json};

/// The schema of this name.
pub fn named(name: &str) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

pub fn of_type(kind: &str) -> Value {
    json!({"type": kind})
}

pub fn one_of_words(words: &[&str]) -> Value {
    json!({"type": "string", "enum": words})
}

pub fn list_of(items: impl Into<Value>) -> Value {
    json!({"type": "array", "items": items.into()})
}

/// An object whose keys are `keys`, such as prefixes.
pub fn map_of(keys: &str, values: impl Into<Value>) -> Value {
    json!({"type": "object", "description": format!("By {keys}"), "additionalProperties": values.into()})
}

pub fn any_of(choices: impl IntoIterator<Item = Value>) -> Value {
    let mut choices: Vec<Value> = choices.into_iter().collect();
    if choices.len() == 1 {
        choices.remove(0)
    } else {
        json!({"anyOf": choices})
    }
}

pub fn or_null(schema: impl Into<Value>) -> Value {
    any_of([schema.into(), of_type("null")])
}

/// The schema of an object. Its methods take names with spaces between them, and one that ends in `?` may be null.
#[derive(Clone, Default)]
pub struct Object {
    members: Map<String, Value>,
    keywords: Map<String, Value>,
}

pub fn object() -> Object {
    Object::default()
}

impl Object {
    pub fn about(mut self, description: &str) -> Object {
        self.keywords
            .insert("description".into(), description.into());
        self
    }

    pub fn with(mut self, names: &str, schema: impl Into<Value>) -> Object {
        let schema = schema.into();
        self.members.extend(
            names
                .split_whitespace()
                .map(|name| (name.into(), schema.clone())),
        );
        self
    }

    fn of_type(mut self, names: &str, kind: &str) -> Object {
        self.members.extend(
            names
                .split_whitespace()
                .map(|name| match name.strip_suffix('?') {
                    Some(name) => (name.into(), json!({"type": [kind, "null"]})),
                    None => (name.into(), of_type(kind)),
                }),
        );
        self
    }

    pub fn texts(self, names: &str) -> Object {
        self.of_type(names, "string")
    }

    pub fn integers(self, names: &str) -> Object {
        self.of_type(names, "integer")
    }

    pub fn fractions(self, names: &str) -> Object {
        self.of_type(names, "number")
    }

    pub fn flags(self, names: &str) -> Object {
        self.of_type(names, "boolean")
    }

    /// With the members that say whether a table is whole.
    pub fn with_state(self) -> Object {
        self.with("viewState", named("ViewState"))
            .integers("viewStateSince")
            .texts("viewStateReason")
            .with_caveats()
    }

    pub fn with_caveats(self) -> Object {
        // Later releases may add codes, so a client must not take these for all.
        let codes: Vec<_> = rib::Caveat::ALL
            .iter()
            .map(|caveat| caveat.code())
            .collect();
        self.with(
            "viewCaveats",
            list_of(json!({"type": "string", "examples": codes})),
        )
    }

    pub fn required(mut self, names: &str) -> Object {
        self.keywords
            .insert("required".into(), names.split_whitespace().collect());
        self
    }

    /// What all members are that it does not name.
    pub fn others(mut self, schema: impl Into<Value>) -> Object {
        self.keywords
            .insert("additionalProperties".into(), schema.into());
        self
    }
}

impl From<Object> for Value {
    fn from(
        Object {
            members,
            mut keywords,
        }: Object,
    ) -> Value {
        keywords.insert("type".into(), "object".into());
        keywords.insert("properties".into(), members.into());
        keywords.into()
    }
}

/// Schemas, each with its name.
pub type Schemas = Vec<(&'static str, Value)>;
