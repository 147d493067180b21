//! libpq's `sslmode` and `sslrootcert`, of which the client library knows only a part.

use std::{error::Error, sync::Arc};

use percent_encoding::percent_decode_str;
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

use crate::{storage::interface::StorageError, tls};

/// Returns `url` with only settings that the client library knows, and the TLS configuration that it asks for.
pub(super) fn take_tls_settings(url: &str) -> Result<(String, ClientConfig), StorageError> {
    let (base, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut mode, mut roots) = (Vec::new(), "prefer", None);
    for setting in query.split('&').filter(|setting| !setting.is_empty()) {
        match setting.split_once('=') {
            Some(("sslmode", value)) => mode = value,
            Some(("sslrootcert", path)) => roots = Some(percent_decode_str(path).decode_utf8_lossy()),
            Some(_) => kept.push(setting),
            // The setting is not quoted, because it may be the end of a password.
            None => return Err(StorageError::new("a setting in the URL has no value; in a password, write & as %26")),
        }
    }
    let verifies = matches!(mode, "verify-ca" | "verify-full") || (roots.is_some() && mode != "disable");
    let config = match roots.as_deref() {
        _ if !verifies => unverified(mode).map_err(StorageError::new)?,
        None | Some("system") => tls::config().map_err(StorageError::new)?,
        Some(path) => trusting(path).map_err(|error| StorageError::new(format!("sslrootcert {path}: {error}")))?,
    };
    let mode = format!("sslmode={}", if verifies { "require" } else { mode });
    kept.push(&mode);
    Ok((format!("{base}?{}", kept.join("&")), config))
}

fn trusting(path: &str) -> Result<ClientConfig, Box<dyn Error>> {
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path)? {
        roots.add(certificate?)?;
    }
    Ok(tls::builder()?.with_root_certificates(roots).with_no_client_auth())
}

fn unverified(mode: &str) -> Result<ClientConfig, rustls::Error> {
    if mode == "disable" {
        return tls::unused_config();
    }
    let builder = tls::builder()?;
    let verifier = AnyCertificate(builder.crypto_provider().signature_verification_algorithms);
    Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth())
}

/// Encrypts without checking who the server is, which is what `prefer` and `require` mean to every PostgreSQL client.
#[derive(Debug)]
struct AnyCertificate(WebPkiSupportedAlgorithms);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
