//! The variables that name a program's proxy, and the authorities that it trusts.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Plan, variable};
use crate::Result;
use crate::http::is_loopback;
use crate::record::Intercepted;
use crate::record::authority::Authority;
use crate::text::read_file;

const HTTPS_PROXY: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const HTTP_PROXY: [&str; 2] = ["http_proxy", "HTTP_PROXY"];
const ALL_PROXY: [&str; 2] = ["all_proxy", "ALL_PROXY"];
const NO_PROXY: [&str; 2] = ["no_proxy", "NO_PROXY"];

/// Each names a file that takes the place of the usual roots.
const ALL_ROOTS: [&str; 7] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "DENO_CERT",
    "CODEX_CA_CERTIFICATE",
];
/// This one adds to them.
const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";

/// Keeps a program from sending the user's proxy the calls, and keys, that are meant for us.
pub fn bypass_for_loopback(plan: &mut Plan) {
    let mut proxies = [HTTPS_PROXY, HTTP_PROXY, ALL_PROXY].into_iter().flatten();
    let mut hosts = bypassed_hosts();
    if proxies.any(|name| variable(name).is_some()) && hosts != ["*"] {
        hosts.push("127.0.0.1".to_owned());
        set_all(plan, NO_PROXY, &hosts.join(","));
    }
}

/// Makes us the program's proxy, and our authority one that it trusts.
pub fn intercept(plan: &mut Plan, hosts: &[Intercepted], authority: &Authority) -> Result<()> {
    let proxy = plan.entrance.proxy_url();
    set_all(plan, HTTPS_PROXY, &proxy);
    // Where 127.0.0.1 cannot bypass a proxy, plain calls to us must not go to the user's.
    let needs_plain = hosts
        .iter()
        .any(|host| host.is_plain || is_loopback(&host.host));
    if needs_plain {
        set_all(plan, HTTP_PROXY, &proxy);
    }
    // Node's own `fetch` reads the variables only if it is told to.
    plan.set("NODE_USE_ENV_PROXY", "1");

    let mut bypassed = bypassed_hosts();
    bypassed.push("127.0.0.1".to_owned());
    bypassed.retain(|entry| !hosts.iter().any(|host| bypasses(entry, &host.host)));
    set_all(plan, NO_PROXY, &bypassed.join(","));
    trust(plan, authority)
}

/// Adds our certificate to what each variable trusts now, since other hosts show their own.
fn trust(plan: &mut Plan, authority: &Authority) -> Result<()> {
    let ours = &authority.certificate;
    let usual = plan.private_file("roots.pem", &(platform_roots() + ours))?;
    for name in ALL_ROOTS.into_iter().chain([EXTRA_ROOTS]) {
        let theirs = variable(name).and_then(|file| read_file(Path::new(&file)).ok());
        let file = match theirs {
            Some(theirs) => {
                plan.private_file(&format!("{name}.pem"), &format!("{theirs}\n{ours}"))?
            }
            None if name == EXTRA_ROOTS => plan.private_file("authority.pem", ours)?,
            None => usual.clone(),
        };
        plan.set(name, file);
    }
    Ok(())
}

fn platform_roots() -> String {
    const BYTES_IN_A_LINE: usize = 48;
    let mut pem = String::new();
    for root in rustls_native_certs::load_native_certs().certs {
        pem += "-----BEGIN CERTIFICATE-----\n";
        for line in root.chunks(BYTES_IN_A_LINE) {
            STANDARD.encode_string(line, &mut pem);
            pem.push('\n');
        }
        pem += "-----END CERTIFICATE-----\n";
    }
    pem
}

fn bypassed_hosts() -> Vec<String> {
    let list = NO_PROXY.into_iter().find_map(variable).unwrap_or_default();
    let entries = list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty());
    entries.map(str::to_owned).collect()
}

/// Whether some program would take this entry of `NO_PROXY` to cover `host`.
fn bypasses(entry: &str, host: &str) -> bool {
    let entry = entry.to_ascii_lowercase();
    let without_port = entry.rsplit_once(':').map_or(&*entry, |(name, _)| name);
    entry == host || host.ends_with(without_port.trim_start_matches(['*', '.']))
}

/// Programs differ on the letter case that they read.
fn set_all(plan: &mut Plan, names: [&'static str; 2], value: &str) {
    for name in names {
        plan.set(name, value);
    }
}
