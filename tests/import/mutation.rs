//! Damaged files never panic, whatever loads from them is sound, and damage loses no other call.

use std::sync::LazyLock;

use crate::{MODELS, apis, assert_sound, fixtures, lines};
use promptscope::internals::import::load_lines;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use serde_json::{Value, json};

fn seeds() -> Vec<Vec<Value>> {
    let streams = apis::streams()
        .into_iter()
        .map(|(request, events)| vec![json!({"request": request, "response": events})]);
    fixtures::all()
        .into_iter()
        .map(|(_, records)| records)
        .chain(streams)
        .collect()
}

static SEEDS: LazyLock<Vec<Vec<Value>>> = LazyLock::new(seeds);

/// A sound call stands before the damage, so the file can only be refused for a newer format.
fn assert_survives(damaged: &str) {
    let message = json!({"role": "user", "content": "Still here."});
    let sound = json!({"request": {"model": "gpt-4o", "messages": [message]}, "response": "Yes."});
    if let Ok(alone) = load_lines("damaged", damaged, &MODELS) {
        alone.turns.iter().for_each(|turn| assert_sound(turn));
    }
    match load_lines("damaged", &format!("{sound}\n{damaged}"), &MODELS) {
        Ok(trace) => {
            let first = trace.turns[0].leaves().next().unwrap();
            assert_eq!(first.text.as_str(), "Still here.");
        }
        Err(refusal) => assert!(refusal.to_string().contains("upgrade"), "{refusal}"),
    }
}

#[test]
fn the_undamaged_files_give_their_calls() {
    for records in &*SEEDS {
        assert!(!crate::load(records).turns.is_empty());
    }
}

/// Follows `path` into `value`, also into JSON in a string. There it puts an odd value or, in an
/// array, repeats an item.
fn mutate(value: &mut Value, path: &[Index], odd: Index) {
    match (value, path) {
        (Value::Object(fields), [step, rest @ ..]) if !fields.is_empty() => {
            let index = step.index(fields.len());
            mutate(fields.values_mut().nth(index).unwrap(), rest, odd);
        }
        (Value::Array(items), [last]) if !items.is_empty() => items.push(last.get(items).clone()),
        (Value::Array(items), [step, rest @ ..]) if !items.is_empty() => {
            mutate(step.get_mut(items), rest, odd);
        }
        (Value::String(text), [_, ..]) if let Ok(mut inner) = serde_json::from_str(text) => {
            mutate(&mut inner, path, odd);
            *text = inner.to_string();
        }
        (value, _) => {
            let values = json!([null, true, -1, i64::MAX, i64::MIN, u64::MAX, 1e300, "", "部", "1", "c1", "system", "messages", [], [[]], [7], {}, {"type": "text"}]);
            *value = odd.get(values.as_array().unwrap()).clone();
        }
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(1500))]

    #[test]
    fn any_value_may_have_any_type(
        seed: Index,
        damage in vec((vec(any::<Index>(), 1..16), any::<Index>()), 1..5),
        reversed in prop::bool::weighted(0.25),
    ) {
        let mut records = seed.get(&SEEDS).clone();
        for (path, odd) in damage {
            mutate(path[0].get_mut(&mut records), &path[1..], odd);
        }
        if reversed {
            records.reverse();
        }
        assert_survives(&lines(&records));
    }

    #[test]
    fn any_bytes_may_be_lost_or_repeated(seed: Index, cut: Index, resumed: Index) {
        let clean = lines(seed.get::<Vec<Value>>(&SEEDS)).repeat(2).into_bytes();
        let damaged = [&clean[..cut.index(clean.len())], &clean[resumed.index(clean.len())..]];
        assert_survives(&String::from_utf8_lossy(&damaged.concat()));
    }
}
