//! TLS to servers. Their certificates are always verified.

use std::sync::{Arc, LazyLock};

use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls_platform_verifier::Verifier;
use tokio_rustls::TlsConnector;

use super::{Cause, Stream};

/// Files in which users name their company's authority to Python and Node.
const EXTRA_ROOTS: [&str; 4] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];

/// Reading the roots takes a while, and a local model needs none.
static CONFIG: LazyLock<Result<Arc<ClientConfig>, rustls::Error>> = LazyLock::new(config);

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

fn config() -> Result<Arc<ClientConfig>, rustls::Error> {
    let builder = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()?;
    let verifier = Verifier::new_with_extra_roots(extra_roots(), cryptography())?;
    // rustls calls every verifier but its own dangerous. This one is the platform's.
    let config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    Ok(Arc::new(config))
}

/// The certificates in those files. Unreadable ones are skipped, as among the platform's own.
fn extra_roots() -> Vec<CertificateDer<'static>> {
    let files = EXTRA_ROOTS.iter().filter_map(std::env::var_os);
    files
        .filter_map(|file| CertificateDer::pem_file_iter(file).ok())
        .flat_map(|roots| roots.map_while(Result::ok))
        .filter(|root| rustls::RootCertStore::empty().add(root.clone()).is_ok())
        .collect()
}
