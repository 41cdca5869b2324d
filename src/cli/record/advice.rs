//! Why calls may be missing from a recording, and what to try.

use std::ffi::OsString;

use crate::limits;
use crate::record::{Unrecorded, likely_services};
use crate::secrets::redact;
use crate::text::counted;

const MOST_HOSTS_NAMED: usize = 8;
/// For a program that keeps its key out of the environment.
const USUAL_PROVIDER: &str = "openai";

/// What passed without being read, or failed.
pub fn gaps(unrecorded: &Unrecorded) -> Vec<String> {
    let mut gaps = Vec::new();
    if unrecorded.web_sockets > 0 {
        let sockets = counted(unrecorded.web_sockets, "WebSocket");
        gaps.push(format!(
            "{sockets} passed unrecorded; set the program to use HTTP"
        ));
    }
    if unrecorded.oversized > 0 {
        let requests = counted(unrecorded.oversized, "request");
        let limit = limits::in_mib(limits::RECORDED_BODY_BYTES);
        gaps.push(format!("{requests} of over {limit} passed unrecorded"));
    }
    for host in &unrecorded.foreign_hosts {
        gaps.push(format!(
            "gRPC or other HTTP/2 to {host} passed unrecorded; set the program to use REST"
        ));
    }
    for host in &unrecorded.distrusted_hosts {
        gaps.push(format!(
            "to record every call to {host}, make the program trust the file that SSL_CERT_FILE names, or use --upstream PROVIDER"
        ));
    }
    for (host, cause) in &unrecorded.silent_hosts {
        let advice = if cause.contains("UnknownIssuer") {
            "; if a private authority signed it, set SSL_CERT_FILE to that authority's file"
        } else {
            ""
        };
        gaps.push(format!(
            "a request got no answer from {host}: {cause}{advice}"
        ));
    }
    gaps
}

/// The command that we were started with, so that it can be suggested with more options.
pub struct Invocation {
    before_program: Vec<String>,
    program: Vec<String>,
    has_upstream: bool,
}

impl Invocation {
    pub fn of(program: &[OsString], has_upstream: bool) -> Invocation {
        let words = std::env::args_os().skip(1);
        let mut words: Vec<_> = words.map(|word| word.to_string_lossy().into()).collect();
        let program = words.split_off(words.len() - program.len());
        words.pop_if(|last| last == "--");
        Invocation {
            before_program: words,
            program,
            has_upstream,
        }
    }

    fn with<'a>(&self, option: &str, values: impl IntoIterator<Item = &'a str>) -> String {
        let mut words = vec!["promptscope"];
        words.extend(self.before_program.iter().map(String::as_str));
        for value in values {
            words.extend([option, value]);
        }
        if !self.program.is_empty() {
            words.push("--");
            words.extend(self.program.iter().map(String::as_str));
        }
        format!("  {}", redact::text(&shell_words::join(words)))
    }
}

pub fn when_nothing_was_recorded(unrecorded: &Unrecorded, invocation: &Invocation) -> String {
    let mut lines = vec!["no model calls were recorded.".to_owned()];
    let was_unreadable = unrecorded.web_sockets + unrecorded.oversized > 0
        || !unrecorded.foreign_hosts.is_empty()
        || !unrecorded.distrusted_hosts.is_empty();
    // The gaps have said why.
    if was_unreadable {
        return lines.remove(0);
    }
    if unrecorded.requests > 0 {
        let requests = counted(unrecorded.requests, "other request");
        lines.push(format!(
            "{requests} passed, such as for embeddings or a list of models."
        ));
    }
    if !unrecorded.passed_hosts.is_empty() {
        let hosts = unrecorded.passed_hosts.iter().take(MOST_HOSTS_NAMED);
        let hosts: Vec<_> = hosts.map(String::as_str).collect();
        lines.push(format!(
            "The program reached: {}. If its model is there, try:",
            hosts.join(", ")
        ));
        lines.push(invocation.with("--intercept", hosts));
    }
    lines.push("If its code names a proxy, take that out and export it as HTTPS_PROXY.".into());
    if !invocation.has_upstream {
        lines.extend(for_clients_that_ignore_proxies(invocation));
    }
    lines.push(
        "For a model on this machine, add --upstream ollama, or --intercept http://localhost:PORT."
            .into(),
    );
    lines.push(
        "A program in a container, under sudo or already running does not get our variables."
            .into(),
    );
    lines.join("\n  ")
}

fn for_clients_that_ignore_proxies(invocation: &Invocation) -> [String; 3] {
    let likely = likely_services().map(|service| service.name.as_str());
    let mut providers: Vec<_> = likely.collect();
    if providers.is_empty() {
        providers.push(USUAL_PROVIDER);
    }
    [
        "Not every client obeys HTTPS_PROXY: Node 20's fetch does not. If it calls the provider itself, try:".into(),
        invocation.with("--upstream", providers),
        "If it calls a gateway, give that address: --upstream PROVIDER=URL.".into(),
    ]
}
