//! Values that remember which of them a template asked for.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::parallel::locked;
use minijinja::value::{Enumerator, Object, ObjectRepr, Serde, Value};
use minijinja::{Error, State};
use serde_json::Value as Json;

/// The names that lead to a value.
pub type ValuePath = Vec<String>;

#[derive(Debug, Default)]
pub struct Reads {
    pub paths: BTreeSet<ValuePath>,
    pub last_missing: Option<ValuePath>,
    /// Missing values that are reported already. Each is given as a [`StandIn`].
    pub stand_ins: BTreeSet<ValuePath>,
}

/// One table among the values.
#[derive(Debug, Clone)]
pub struct Watched {
    all: Arc<Json>,
    path: ValuePath,
    reads: Arc<Mutex<Reads>>,
}

impl Watched {
    pub fn new(values: &Json) -> Watched {
        Watched {
            all: Arc::new(values.clone()),
            path: Vec::new(),
            reads: Arc::default(),
        }
    }

    pub fn reads(&self) -> MutexGuard<'_, Reads> {
        locked(&self.reads)
    }
}

pub fn value_at<'a>(values: &'a Json, path: &[String]) -> Option<&'a Json> {
    path.iter().try_fold(values, |table, name| table.get(name))
}

impl Object for Watched {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let mut path = self.path.clone();
        path.push(key.as_str()?.to_owned());
        let found = value_at(&self.all, &path);
        if found.is_some_and(Json::is_object) {
            return Some(Value::from_object(Watched {
                path,
                ..Watched::clone(self)
            }));
        }
        let mut reads = self.reads();
        if reads.stand_ins.contains(&path) {
            return Some(Value::from_object(StandIn));
        }
        if found.is_none() {
            reads.last_missing = Some(path.clone());
        }
        reads.paths.insert(path);
        found.map(|value| Serde(value).into())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.reads().paths.insert(self.path.clone());
        let table = value_at(&self.all, &self.path).and_then(Json::as_object);
        let names = table.into_iter().flat_map(|table| table.keys());
        Enumerator::Values(names.map(Value::from).collect())
    }
}

/// An empty value that has every field and method, so that a rendering gets past it.
#[derive(Debug)]
struct StandIn;

impl Object for StandIn {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn get_value(self: &Arc<Self>, _: &Value) -> Option<Value> {
        Some(Value::from_object(StandIn))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Empty
    }

    fn call_method(self: &Arc<Self>, _: &mut State, _: &str, _: &[Value]) -> Result<Value, Error> {
        Ok(Value::from_object(StandIn))
    }

    fn render(self: &Arc<Self>, _: &mut fmt::Formatter) -> fmt::Result {
        Ok(())
    }
}
