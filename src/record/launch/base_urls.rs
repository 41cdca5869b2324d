//! The variables from which a service's SDKs take their address.
//!
//! One that has a value is pointed at the proxy, which also serves clients that ignore `HTTPS_PROXY`.
//! It keeps its value where that would change the request: libraries send other fields when they see
//! a host that they know, and a signature covers the address. So it does for a host that the user named.
//!
//! An address in HTTPS stays in HTTPS, unless `--upstream` is given: the program's code may name a proxy
//! of its own, which would otherwise read the key.

use super::{Plan, dotenv, proxy_variables, variable};
use crate::provider::service::{self, Service};
use crate::record::address::BaseUrl;
use crate::record::proxy::Choice;
use crate::{Error, Result};

pub fn prepare(plan: &mut Plan, service: &'static Service) -> Result<()> {
    let has_value = |name: &&str| variable(name).is_some();
    let (set, unset): (Vec<_>, Vec<_>) = service.all_url_variables().partition(has_value);
    let is_asked_for = plan.upstreams.sets_variables_of(service);
    let usual = service.url_variables.iter().map(String::as_str);

    if let Some(url) = plan.upstreams.url_for(service) {
        let names = set.into_iter().chain(usual.filter(|_| is_asked_for));
        point(plan, service, names, &url, Choice::Url);
        return Ok(());
    }
    for name in &set {
        follow_variable(plan, service, name, is_asked_for);
    }
    let in_files = dotenv::assignments(&plan.dotenv_files, unset);
    for assignment in &in_files {
        if let Some(url) = parse(service, &assignment.value) {
            plan.intercept(&url);
        }
    }
    // Libraries disagree on which variable wins, so if one has a value, the others stay unset.
    if !is_asked_for || !set.is_empty() {
        return Ok(());
    }
    let provider = &service.name;
    if let Some(dotenv::Assignment { file, name, .. }) = in_files.first() {
        plan.caution(format!(
            "{} sets {name}, so it is left alone; if the program ignores proxies, give its value as --upstream {provider}=URL",
            file.display()
        ));
        return Ok(());
    }
    let Some(url) = service.url.as_deref().and_then(BaseUrl::parse) else {
        return Err(Error::Usage(format!(
            "the address of {} is not the same for everybody; give --upstream {provider}=URL",
            service.title
        )));
    };
    point(plan, service, usual, &url, Choice::Service(service));
    Ok(())
}

/// The services that the environment has a key or an address for, and `--upstream` could serve.
pub fn likely_services() -> impl Iterator<Item = &'static Service> {
    service::all().iter().filter(|service| {
        let has_key = service
            .key_variables
            .iter()
            .any(|name| variable(name).is_some());
        match service.all_url_variables().find_map(variable) {
            _ if service.signs_url || service.url_variables.is_empty() => false,
            Some(value) => parse(service, &value).is_some_and(|url| url.is_at_known_host()),
            None => has_key && service.url.is_some(),
        }
    })
}

fn follow_variable(plan: &mut Plan, service: &Service, name: &'static str, is_asked_for: bool) {
    let value = variable(name).unwrap_or_default();
    let Some(mut url) = parse(service, &value) else {
        return plan.caution(format!(
            "{name} is not an http or https URL, so it is left alone"
        ));
    };
    // The program may rely on it when it adds a path.
    if value.ends_with('/') {
        url.rest.push('/');
    }
    if is_asked_for || !url.is_https() || service.signs_url {
        return point(plan, service, [name], &url, Choice::Program);
    }
    let will_trust_us = proxy_variables::would_be_hidden(plan).is_none();
    if will_trust_us && !plan.reads_over_tls(&url) {
        let local = plan.route(&url, Choice::Program);
        plan.set(name, local.replacen("http:", "https:", 1));
    }
}

/// Makes the variables lead to `url` by way of the proxy.
fn point(
    plan: &mut Plan,
    service: &Service,
    names: impl IntoIterator<Item = &'static str>,
    url: &BaseUrl,
    choice: Choice,
) {
    let value = match choice {
        Choice::Program if service.signs_url => return plan.intercept(url),
        _ if service.signs_url => {
            plan.intercept(url);
            format!("{}{}", url.origin, url.rest)
        }
        _ => plan.route(url, choice),
    };
    for name in names {
        plan.set(name, &value);
    }
}

fn parse(service: &Service, value: &str) -> Option<BaseUrl> {
    BaseUrl::parse(&service.whole_url(value))
}
