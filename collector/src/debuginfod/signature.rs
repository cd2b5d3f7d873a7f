//! Checks the IMA signature that a server sends with a file from a signed RPM, as `ima:enforcing` demands.

use crate::files::{self, Root};
use crate::http;
use anyhow::{Context, Result, bail, ensure};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, SubjectPublicKeyInfoDer};
use std::fs::File;
use ureq::http::HeaderMap;
use webpki::{EndEntityCert, RawPublicKeyEntity};

/// Folders, separated by colons.
const CERTIFICATES_VARIABLE: &str = "DEBUGINFOD_IMA_CERT_PATH";
const LARGEST_CERTIFICATE: u64 = 1 << 20;

pub fn verify(file: &File, reply: &HeaderMap) -> Result<()> {
    let header = reply.get("x-debuginfod-imasignature").context("it has no IMA signature")?;
    let header = hex::decode(header.as_bytes()).unwrap_or_default();
    // The kernel's `signature_v2_hdr` has a type, a version, a hash's number, four bytes of key id and two of length.
    let [3, 2, _, _, _, _, _, _, _, signature @ ..] = &header[..] else {
        bail!("its IMA signature is of an unknown kind");
    };
    let (contents, keys) = (files::map_whole(file)?, trusted_keys());
    let algorithms = http::cryptography().signature_verification_algorithms.all;
    let has_signed =
        |it: RawPublicKeyEntity| algorithms.iter().any(|&kind| it.verify_signature(kind, &contents, signature).is_ok());
    let is_signed = keys.iter().filter_map(|it| RawPublicKeyEntity::try_from(it).ok()).any(has_signed);
    ensure!(is_signed, "its IMA signature fits no certificate in {CERTIFICATES_VARIABLE}");
    Ok(())
}

fn trusted_keys() -> Vec<SubjectPublicKeyInfoDer<'static>> {
    let folders = std::env::var_os(CERTIFICATES_VARIABLE).unwrap_or_default();
    let entries = std::env::split_paths(&folders).filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let paths = entries.map(|entry| entry.path());
    let paths = paths.filter(|path| {
        path.extension().is_some_and(|it| ["crt", "der", "pem", "cer", "cert"].map(AsRef::as_ref).contains(&it))
    });
    paths.filter_map(|path| key_in(&Root::own().read(&path, LARGEST_CERTIFICATE)?)).collect()
}

/// Whatever its name says, a file is a bare key in PEM, or a certificate in PEM or DER.
fn key_in(file: &[u8]) -> Option<SubjectPublicKeyInfoDer<'static>> {
    SubjectPublicKeyInfoDer::from_pem_slice(file).ok().or_else(|| {
        let certificate = CertificateDer::from_pem_slice(file).unwrap_or_else(|_| file.into());
        Some(EndEntityCert::try_from(&certificate).ok()?.subject_public_key_info())
    })
}
