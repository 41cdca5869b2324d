//! Keys that let an SDK start, and that pay for nothing if a call misses the proxy.

use crate::provider::service::{self, Service};

const MADE_UP: &str = "made-up-by-promptscope-rerun";

/// Every key that is set is replaced. One is added only for the services in `used`, and for those whose
/// address is set, since some programs choose their provider by which key they find.
pub fn made_up_keys(used: &[&Service]) -> Vec<(&'static str, &'static str)> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let mut names = Vec::new();
    for service in service::all() {
        let all = service.key_variables.iter().chain(&service.token_variable);
        let set: Vec<&String> = all.filter(|name| is_set(name)).collect();
        let is_used = used.contains(&service) || service.all_url_variables().any(is_set);
        // A key would replace the signing that such a program does by itself.
        if set.is_empty() && is_used && !service.signs_url {
            names.extend(&service.key_variables);
        }
        names.extend(set);
    }
    let each = names.into_iter();
    each.map(|name| (name.as_str(), MADE_UP)).collect()
}
