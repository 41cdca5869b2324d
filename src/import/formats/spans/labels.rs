//! What an application filed a span under. A call inherits these from the spans around it.

use super::Attributes;
use crate::import::call::id_of;
use crate::import::formats::metadata::entry;
use crate::import::formats::names;
use crate::import::request_ids::{thread_in, user_in};
use crate::model::{Name, Store, Text};
use crate::provider::{is_listed, text_or_json};

const THREADS: [&str; 8] = [
    "gen_ai.conversation.id",
    "session.id",
    "langfuse.session.id",
    "gen_ai.session.id",
    "gcp.vertex.agent.session_id",
    "thread_id",
    "conversation_id",
    "session_id",
];
const USERS: [&str; 7] = [
    "user.id",
    "enduser.id",
    "langfuse.user.id",
    "gen_ai.user.id",
    "gen_ai.user",
    "llm.user",
    "user_id",
];
const AGENTS: [&str; 3] = ["gen_ai.agent.name", "agent.name", "agent_name"];

/// Where libraries put the application's metadata, one attribute for each key.
const METADATA_PREFIXES: [&str; 6] = [
    "metadata.",
    "ai.telemetry.metadata.",
    "langsmith.metadata.",
    "langfuse.trace.metadata.",
    "langfuse.observation.metadata.",
    "traceloop.association.properties.",
];

/// Attributes under these names describe the call, the library or the machine. Some hold headers.
const NOT_METADATA: &str = "gen_ai llm ai input output openinference retrieval reranker embedding tool \
    graph agent session user enduser traceloop langsmith langfuse logfire pydantic_ai gcp openai db \
    http url net network server client peer rpc asgi user_agent telemetry otel process host os thread \
    code event exception error operation span metadata model_request_parameters final_result \
    mlflow request_data response_data";

/// Any other attribute counts as metadata up to this size. A longer one is a copy of some content.
const LONGEST_LABEL: usize = 256;

#[derive(Clone, Default)]
pub struct Labels {
    pub thread: Option<Name>,
    pub user: Option<Name>,
    pub agent: Option<Name>,
    pub metadata: Vec<(Name, Text)>,
}

impl Labels {
    /// The labels of a span with this name, or of a resource.
    pub fn of(name: &str, attributes: &Attributes) -> Labels {
        let metadata = metadata(attributes);
        let first_id = |holder: &Attributes, keys: &[&str]| {
            keys.iter().find_map(|key| id_of(holder.get(&[key])?))
        };
        let mut agent = first_id(attributes, &AGENTS);
        if agent.is_none() && attributes.is_kind("agent", "invoke_agent") {
            let own_name = name.trim_start_matches("invoke_agent").trim();
            agent = first_id(attributes, &["graph.node.id"]).or(id_of(&own_name.into()));
        }
        // Some libraries give the id of the last response as the conversation's. It changes every call.
        let thread = THREADS
            .iter()
            .filter_map(|key| first_id(attributes, &[key]))
            .find(|thread| !thread.starts_with("resp_"));
        Labels {
            // `thread_id` is the framework's own, and an application's id may cover several.
            thread: thread
                .or_else(|| first_id(&metadata, &["thread_id"]))
                .or_else(|| thread_in(&metadata.0, names::THREAD)),
            user: first_id(attributes, &USERS).or_else(|| user_in(&metadata.0)),
            agent: agent.or_else(|| first_id(&metadata, &["lc_agent_name", "agent_name"])),
            metadata: metadata
                .0
                .into_iter()
                .filter_map(|(key, value)| entry(&key, value))
                .collect(),
        }
    }

    /// Takes from `outer` what these labels leave open.
    pub fn inherit(&mut self, outer: &Labels) {
        self.inherit_ids(outer);
        let own = self.metadata.len();
        // Only the first keys are compared, to avoid quadratic time.
        let compared = own.min(256);
        for (key, value) in &outer.metadata {
            if !self.metadata[..compared].iter().any(|(own, _)| own == key) {
                self.metadata.push((key.clone(), value.clone()));
            }
        }
    }

    pub fn inherit_ids(&mut self, outer: &Labels) {
        self.thread = self.thread.take().or_else(|| outer.thread.clone());
        self.user = self.user.take().or_else(|| outer.user.clone());
        self.agent = self.agent.take().or_else(|| outer.agent.clone());
    }

    pub fn share(&mut self, store: &mut Store) {
        for (_, value) in &mut self.metadata {
            store.share(value);
        }
    }
}

fn metadata(attributes: &Attributes) -> Attributes {
    let mut metadata = attributes.object(&["metadata"]);
    for (key, value) in &attributes.0 {
        let mut prefixes = METADATA_PREFIXES.iter();
        if let Some(key) = prefixes.find_map(|prefix| key.strip_prefix(prefix)) {
            metadata.0.insert(key.to_owned(), value.clone());
        } else if is_application_key(key) && text_or_json(value).len() <= LONGEST_LABEL {
            metadata.0.insert(key.clone(), value.clone());
        }
    }
    metadata
}

fn is_application_key(key: &str) -> bool {
    let namespace = key.split('.').next().unwrap_or(key);
    !is_listed(NOT_METADATA, namespace)
}
