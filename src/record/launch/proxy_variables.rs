//! The variables that name a program's proxy, and the authorities that it trusts.

use std::collections::BTreeSet;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{Plan, dotenv, variable};
use crate::http::{Exception, NO_PROXY, Proxies, added_roots};
use crate::record::address::OWN_HOST;
use crate::record::authority::Authority;
use crate::text::read_file;
use crate::{Error, Result};

const HTTPS_PROXY: [&str; 2] = ["https_proxy", "HTTPS_PROXY"];
const HTTP_PROXY: [&str; 2] = ["http_proxy", "HTTP_PROXY"];

/// Each names a file that takes the place of the usual roots.
const ALL_ROOTS: [&str; 6] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "DENO_CERT",
    "CODEX_CA_CERTIFICATE",
];
/// This one adds to them.
const EXTRA_ROOTS: &str = "NODE_EXTRA_CA_CERTS";

/// Makes us the program's proxy, and our authority one that it trusts.
pub fn prepare(plan: &mut Plan, authority: &Authority) -> Result<()> {
    let mut exceptions = Exception::all();
    for host in ["localhost", OWN_HOST] {
        if !exceptions.iter().any(|known| known.as_written == host) {
            exceptions.push(Exception::parse(host));
        }
    }
    if let Some(dotenv::Assignment { file, name, .. }) = would_be_hidden(plan) {
        if plan.is_offline {
            return Err(Error::Usage(format!(
                "{} sets {name}, which a value of ours would hide, so calls could reach the model; export {name} first",
                file.display()
            )));
        }
        plan.caution(format!(
            "{} sets {name}, which a value of ours would hide, so calls to fixed addresses or in HTTPS are not recorded; export {name} before you record",
            file.display()
        ));
        set_exceptions(plan, &exceptions);
        return Ok(());
    }

    let proxy = plan.entrance.proxy_url();
    set_all(plan, HTTPS_PROXY, &proxy);
    // Once one variable is set, programs no longer look at the system's proxy, so we lead to it.
    let hosts = plan.map.intercepted.clone();
    if hosts.iter().any(|host| host.may_be_plain()) || Proxies::of_user().carry_plain_http() {
        set_all(plan, HTTP_PROXY, &proxy);
    }
    // Node's own `fetch` reads the variables only if it is told to.
    plan.set("NODE_USE_ENV_PROXY", "1");
    // We still honour an exception that the program is not given.
    exceptions.retain(|exception| !hosts.iter().any(|host| host.is_hidden_by(exception)));
    set_exceptions(plan, &exceptions);
    trust(plan, authority)
}

/// A proxy or an authority that only a `.env` file names. The program would lose it to ours, and we
/// may not take it from there.
pub fn would_be_hidden(plan: &Plan) -> Option<dotenv::Assignment> {
    let is_unset = |name: &&str| {
        let spellings = [name.to_lowercase(), name.to_uppercase()];
        spellings
            .iter()
            .all(|name| std::env::var_os(name).is_none())
    };
    let mut names = vec!["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"];
    // Exceptions matter only beside a proxy.
    if !names.iter().all(is_unset) {
        names.push("NO_PROXY");
    }
    let names = names.into_iter().chain(ALL_ROOTS);
    let assignments = dotenv::assignments(&plan.dotenv_files, names.filter(is_unset));
    assignments.into_iter().next()
}

fn set_exceptions(plan: &mut Plan, exceptions: &[Exception]) {
    let mut entries: Vec<_> = exceptions.iter().map(|entry| &*entry.as_written).collect();
    // Most clients take a star only if it stands alone.
    if entries.contains(&"*") {
        entries = vec!["*"];
    }
    set_all(plan, NO_PROXY, &entries.join(","));
}

/// Adds our certificate to what each variable trusts now, since other hosts show their own.
fn trust(plan: &mut Plan, authority: &Authority) -> Result<()> {
    let ours = pem(authority.certificate());
    let usual = plan.private_file("roots.pem", &(usual_roots() + &ours))?;
    for name in ALL_ROOTS.into_iter().chain([EXTRA_ROOTS]) {
        let theirs = variable(name).and_then(|file| read_file(Path::new(&file)).ok());
        let file = match theirs {
            Some(theirs) => {
                plan.private_file(&format!("{name}.pem"), &format!("{theirs}\n{ours}"))?
            }
            None if name == EXTRA_ROOTS => plan.private_file("authority.pem", &ours)?,
            None => usual.clone(),
        };
        plan.set(name, file);
    }
    Ok(())
}

/// All that a client may trust while its own variable is unset.
fn usual_roots() -> String {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.extend(added_roots());
    let distinct: BTreeSet<&[u8]> = roots.iter().map(|root| root.as_ref()).collect();
    distinct.into_iter().map(pem).collect()
}

fn pem(certificate: &[u8]) -> String {
    const BYTES_IN_A_LINE: usize = 48;
    let mut pem = "-----BEGIN CERTIFICATE-----\n".to_owned();
    for line in certificate.chunks(BYTES_IN_A_LINE) {
        STANDARD.encode_string(line, &mut pem);
        pem.push('\n');
    }
    pem + "-----END CERTIFICATE-----\n"
}

/// Programs differ on the letter case that they read.
fn set_all(plan: &mut Plan, names: [&'static str; 2], value: &str) {
    for name in names {
        plan.set(name, value);
    }
}
