//! TLS to servers. Their certificates are always verified.

use std::sync::{Arc, LazyLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::verify_server_name;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;

use super::{Cause, Stream};

/// Files in which users name their company's authority to Python and Node.
const EXTRA_ROOTS: [&str; 5] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "AWS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];

/// Reading the roots takes a while, and a local model needs none.
static CONFIG: LazyLock<Result<Arc<ClientConfig>, Error>> = LazyLock::new(config);

/// The algorithms for both sides of TLS.
#[expect(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds far faster than AWS-LC"
)]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub async fn secure(stream: Stream, host: &str) -> Result<Stream, Cause> {
    let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned())?;
    let connector = TlsConnector::from(CONFIG.clone()?);
    Ok(Box::new(connector.connect(name, stream).await?))
}

fn config() -> Result<Arc<ClientConfig>, Error> {
    let builder = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()?;
    let roots = added_roots();
    let verifier = Trust {
        platform: Verifier::new_with_extra_roots(roots.clone(), cryptography())?,
        roots,
    };
    // rustls calls every verifier but its own dangerous.
    let config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(Arc::new(config))
}

/// The roots that Python and Node trust, and the platform may not: those in the user's files, and
/// Mozilla's, which they carry with them. Unreadable ones are skipped, as among the platform's own.
pub fn added_roots() -> Vec<CertificateDer<'static>> {
    let files = EXTRA_ROOTS.iter().filter_map(std::env::var_os);
    files
        .filter_map(|file| CertificateDer::pem_file_iter(file).ok())
        .flat_map(|roots| roots.map_while(Result::ok))
        .filter(|root| RootCertStore::empty().add(root.clone()).is_ok())
        .chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned())
        .collect()
}

/// The platform's verifier. As OpenSSL does, it also takes a server's own certificate if that is one
/// of the user's roots: `openssl req -x509` makes an authority's, which rustls refuses from a server.
#[derive(Debug)]
struct Trust {
    platform: Verifier,
    roots: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Trust {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verdict = (self.platform).verify_server_cert(own, chain, name, ocsp, now);
        match verdict {
            // rustls has no name for that fault. One with a name, such as expiry, stands.
            Err(Error::InvalidCertificate(CertificateError::Other(_)))
                if self.roots.contains(own) =>
            {
                verify_name(own, name).map(|()| ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.platform.verify_tls12_signature(message, own, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.platform.verify_tls13_signature(message, own, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.platform.supported_verify_schemes()
    }
}

fn verify_name(certificate: &CertificateDer, name: &ServerName) -> Result<(), Error> {
    match verify_server_name(&ParsedCertificate::try_from(certificate)?, name) {
        Err(Error::InvalidCertificate(CertificateError::NotValidForNameContext {
            presented,
            ..
        })) if presented.is_empty() && has_common_name(certificate, &name.to_str()) => Ok(()),
        verdict => verdict,
    }
}

/// OpenSSL reads the common name of a certificate that lists no other.
fn has_common_name(certificate: &CertificateDer, name: &str) -> bool {
    // In DER: the identifier of a common name, and the tag of its UTF-8 text.
    const COMMON_NAME: [u8; 4] = [0x55, 0x04, 0x03, 0x0C];
    let mut store = RootCertStore::empty();
    let (Ok(length), Ok(())) = (u8::try_from(name.len()), store.add(certificate.clone())) else {
        return false;
    };
    let field = [&COMMON_NAME[..], &[length], name.as_bytes()].concat();
    memchr::memmem::find(&store.roots[0].subject, &field).is_some()
}
