//! The certificate authority of one run.

use std::sync::Arc;

use jiff::{Timestamp, ToSpan};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType,
    ExtendedKeyUsagePurpose, IsCa, KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;

use super::Intercepted;
use crate::http::{Cause, cryptography};
use crate::{Error, Result};

const DAYS_VALID: i32 = 365;

/// The authority signs one certificate, for the intercepted hosts, and then its key is dropped. No
/// key is ever written, so nobody can use it to pose as another host.
pub struct Authority {
    /// Its own certificate in PEM, for the program to trust.
    pub certificate: String,
    pub server: Arc<ServerConfig>,
}

impl Authority {
    /// `None` if no host is intercepted.
    pub fn for_hosts(hosts: &[Intercepted]) -> Result<Option<Authority>> {
        if hosts.is_empty() {
            return Ok(None);
        }
        let names = hosts.iter().map(|host| host.host.clone()).collect();
        let made = Authority::new(names);
        made.map(Some).map_err(Error::system("make a certificate"))
    }

    fn new(hosts: Vec<String>) -> Result<Authority, Cause> {
        let mut own = parameters("promptscope, for one recording", Vec::new())?;
        own.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        own.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(own, KeyPair::generate()?)?;

        // Python's strict verification wants all of these.
        let mut leaf = parameters("promptscope record", hosts)?;
        leaf.is_ca = IsCa::ExplicitNoCa;
        leaf.use_authority_key_identifier_extension = true;
        leaf.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        leaf.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = leaf.signed_by(&key, &issuer)?;

        let key = PrivatePkcs8KeyDer::from(key.serialize_der());
        let server = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.der().clone()], key.into())?;
        Ok(Authority {
            certificate: issuer.pem(),
            server: Arc::new(server),
        })
    }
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
