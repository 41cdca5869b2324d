//! Damaged files never panic, and whatever loads from them is sound.

use crate::{MODELS, apis, assert_sound, fixtures, lines};
use fastrand::Rng;
use promptscope::internals::import::load_lines;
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

fn survives(text: &str) -> bool {
    let loaded = load_lines("damaged", text, &MODELS);
    loaded
        .iter()
        .flat_map(|trace| &trace.turns)
        .for_each(|turn| assert_sound(turn));
    loaded.is_ok()
}

/// Replaces, or repeats, one value somewhere inside, also within JSON in a string.
fn mutate(value: &mut Value, rng: &mut Rng) {
    let deeper = rng.u8(..8) > 0;
    match value {
        Value::Object(fields) if deeper && !fields.is_empty() => {
            let index = rng.usize(..fields.len());
            mutate(fields.values_mut().nth(index).unwrap(), rng);
        }
        Value::Array(items) if !items.is_empty() && rng.u8(..8) > 0 => {
            let index = rng.usize(..items.len());
            if deeper {
                mutate(&mut items[index], rng)
            } else {
                items.push(items[index].clone())
            }
        }
        Value::String(text) if deeper && let Ok(mut inner) = serde_json::from_str(text) => {
            mutate(&mut inner, rng);
            *text = inner.to_string();
        }
        _ => {
            let odd = json!([null, true, -1, i64::MAX, i64::MIN, u64::MAX, 1e300, "", "部", "1", "c1", "system", "messages", [], [[]], [7], {}, {"type": "text"}]);
            *value = odd[rng.usize(..odd.as_array().unwrap().len())].clone();
        }
    }
}

#[test]
fn any_value_may_have_any_type() {
    let mut rng = Rng::with_seed(7);
    for seed in seeds() {
        let damaged = |_: &usize| {
            let mut records = seed.clone();
            for _ in 0..rng.usize(1..5) {
                let index = rng.usize(..records.len());
                mutate(&mut records[index], &mut rng);
            }
            if rng.u8(..4) == 0 {
                rng.shuffle(&mut records);
            }
            survives(&lines(&records))
        };
        assert!(
            (0..300).filter(damaged).count() > 30,
            "too few still load: {seed:?}"
        );
    }
}

#[test]
fn any_bytes_may_be_lost_or_repeated() {
    let mut rng = Rng::with_seed(8);
    for seed in seeds() {
        let clean = lines(&[seed.clone(), seed].concat()).into_bytes();
        let damaged = |_: &usize| {
            let (cut, resumed) = (rng.usize(..clean.len()), rng.usize(..clean.len()));
            survives(&String::from_utf8_lossy(
                &[&clean[..cut], &clean[resumed..]].concat(),
            ))
        };
        assert!((0..100).filter(damaged).count() > 10);
    }
}
