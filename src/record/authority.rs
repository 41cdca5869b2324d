//! The certificate authority of one run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::{Timestamp, ToSpan};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};

use crate::http::{Cause, cryptography};
use crate::parallel::locked;
use crate::{Error, Result};

const DAYS_VALID: i32 = 365;

/// Its key lives in this process's memory alone, so nobody else can use it to pose as a host.
pub struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    servers: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> Result<Authority> {
        Ok(Authority {
            issuer: issuer().map_err(Error::system("make a certificate"))?,
            servers: Mutex::default(),
        })
    }

    /// Its own certificate, for the program to trust.
    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.issuer.der()
    }

    /// What it takes to answer in the name of `host`.
    pub fn server(&self, host: &str) -> Result<Arc<ServerConfig>, Cause> {
        let mut servers = locked(&self.servers);
        if !servers.contains_key(host) {
            servers.insert(host.to_owned(), Arc::new(self.new_server(host)?));
        }
        Ok(servers[host].clone())
    }

    fn new_server(&self, host: &str) -> Result<ServerConfig, Cause> {
        // Python's strict verification wants all of these.
        let mut leaf = parameters("promptscope record", vec![host.to_owned()])?;
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = leaf.signed_by(&key, &self.issuer)?;

        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        Ok(ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?)
    }
}

fn issuer() -> Result<CertifiedIssuer<'static, KeyPair>, Cause> {
    // A recording inside another trusts both authorities, and OpenSSL finds them by name.
    let name = format!("promptscope, for recording {}", std::process::id());
    let mut own = parameters(&name, Vec::new())?;
    own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    Ok(CertifiedIssuer::self_signed(own, KeyPair::generate()?)?)
}

fn parameters(name: &str, hosts: Vec<String>) -> Result<CertificateParams, Cause> {
    let today = Timestamp::now()
        .to_zoned_datetime(jiff::tz::TimeZone::UTC)
        .date();
    let in_days = |days: i32| -> Result<_, Cause> {
        let date = today.checked_add(days.days())?;
        let month = date.month().try_into()?;
        let day = date.day().try_into()?;
        Ok(rcgen::date_time_ymd(date.year().into(), month, day))
    };
    let mut parameters = CertificateParams::new(hosts)?;
    parameters.not_before = in_days(-1)?;
    parameters.not_after = in_days(DAYS_VALID)?;
    parameters.distinguished_name = DistinguishedName::new();
    parameters.distinguished_name.push(DnType::CommonName, name);
    Ok(parameters)
}
