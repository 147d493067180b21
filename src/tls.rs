//! TLS settings that need none of rustls's provider features, and install no provider for the process.

use std::sync::Arc;

use rustls::{ClientConfig, ConfigBuilder, Error, RootCertStore, WantsVerifier, crypto::CryptoProvider};
use rustls_platform_verifier::BuilderVerifierExt;

/// TLS settings that trust the system's certificates.
pub(crate) fn config() -> Result<ClientConfig, Error> {
    Ok(builder()?.with_platform_verifier()?.with_no_client_auth())
}

/// TLS settings that still lack whom to trust.
pub(crate) fn builder() -> Result<ConfigBuilder<ClientConfig, WantsVerifier>, Error> {
    ClientConfig::builder_with_provider(provider()?).with_safe_default_protocol_versions()
}

/// Placeholder TLS settings for a connection without TLS. They skip loading the system's certificates, which is slow and fails where
/// there are none.
pub(crate) fn unused_config() -> Result<ClientConfig, Error> {
    let builder = ClientConfig::builder_with_provider(rustls_graviola::default_provider().into());
    Ok(builder
        .with_safe_default_protocol_versions()?
        .with_root_certificates(RootCertStore::empty())
        .with_no_client_auth())
}

/// The rustls cryptography provider that the host has installed, or else one that runs on this processor.
fn provider() -> Result<Arc<CryptoProvider>, Error> {
    if let Some(installed) = CryptoProvider::get_default() {
        return Ok(installed.clone());
    }
    if supports_graviola() {
        return Ok(rustls_graviola::default_provider().into());
    }
    #[cfg(feature = "ring")]
    #[expect(deprecated, reason = "it has no post-quantum key exchange, but it runs on any processor")]
    return Ok(rustls::crypto::ring::default_provider().into());
    #[cfg(not(feature = "ring"))]
    Err(Error::General("TLS on this processor needs ptc-host to be built with the Cargo feature `ring`".into()))
}

/// Whether this processor has the instructions that the Graviola cryptography library needs. It panics without them.
fn supports_graviola() -> bool {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::is_x86_feature_detected as has;
        has!("aes") && has!("pclmulqdq") && has!("bmi1") && has!("bmi2") && has!("adx") && has!("avx") && has!("avx2")
    }
    #[cfg(target_arch = "aarch64")]
    {
        use std::arch::is_aarch64_feature_detected as has;
        has!("neon") && has!("aes") && has!("pmull") && has!("sha2")
    }
}
