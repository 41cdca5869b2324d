//! The published JSON Schema says what the reader does.

use boon::{Compiler, Schemas};
use serde_json::{Value, json};

use crate::support::sample;

fn validator() -> impl Fn(&Value) -> Result<(), String> {
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    let schema = serde_json::from_str(include_str!("../../docs/trace.schema.json")).unwrap();
    compiler.add_resource("urn:trace", schema).unwrap();
    let index = compiler.compile("urn:trace", &mut schemas).unwrap();
    move |turn| {
        schemas
            .validate(turn, index)
            .map_err(|error| format!("{error:#}"))
    }
}

#[test]
fn the_sample_incident_is_valid() {
    let validate = validator();
    let trace = std::fs::read_to_string(sample("deploy-incident.jsonl")).unwrap();
    assert!(trace.lines().count() > 10);
    for line in trace.lines() {
        assert_eq!(validate(&serde_json::from_str(line).unwrap()), Ok(()));
    }
}

#[test]
fn what_the_reader_rejects_is_invalid() {
    let validate = validator();
    for turn in [
        json!({"promptscope": 1}),
        json!({"promptscope": 2, "sections": []}),
        json!({"sections": [{"text": "no id"}]}),
        json!({"sections": [{"id": "a", "children": [{"id": "b", "trust": "high"}]}]}),
        json!({"sections": [], "budget": "plenty"}),
    ] {
        assert!(validate(&turn).is_err(), "{turn}");
        assert!(
            crate::load_lines("log", &turn.to_string(), &crate::MODELS).is_err(),
            "{turn}"
        );
    }
}
