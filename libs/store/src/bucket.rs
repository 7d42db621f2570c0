//! Clients for S3, GCS and Azure, with credentials from the environment or the cloud's own CLI.
//!
//! With no credentials, object_store would ask the cloud's metadata address for some. Each function
//! here mirrors its builder's order of providers, and refuses that fallback without the opt-in.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Google};
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use url::Url;

use crate::error::{Error, Result};

const METADATA_OPT_IN: &str = "LACUNA_CLOUD_METADATA";
/// The limit covers the body, and an artifact can be tens of megabytes.
const REQUEST_TIMEOUT: &str = "120s";

const S3_HINT: &str = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. For a profile or SSO, run \
    eval \"$(aws configure export-credentials --format env)\".";
const GCS_HINT: &str =
    "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.";
const AZURE_HINT: &str =
    "Set AZURE_STORAGE_ACCOUNT_NAME, and either run `az login` or set AZURE_STORAGE_ACCOUNT_KEY.";

pub(crate) fn connect_to_bucket(url: &Url) -> Result<Arc<dyn ObjectStore>> {
    // The coordinator retries whole tasks, and says why it is waiting, so requests give up soon.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(30),
        ..RetryConfig::default()
    };
    let bucket: Box<dyn ObjectStore> = match url.scheme() {
        "s3" => Box::new(configure_s3(url)?.with_retry(retry).build()?),
        "gs" => Box::new(configure_gcs(url)?.with_retry(retry).build()?),
        _ => Box::new(configure_azure(url)?.with_retry(retry).build()?),
    };
    let prefix = Path::from_url_path(url.path()).map_err(object_store::Error::from)?;
    Ok(Arc::new(PrefixStore::new(bucket, prefix)))
}

fn configure_s3(url: &Url) -> Result<AmazonS3Builder> {
    let builder = AmazonS3Builder::from_env()
        .with_url(url.as_str())
        .with_config(S3::Client(ClientConfigKey::Timeout), REQUEST_TIMEOUT);
    let has = |key| builder.get_config_value(&key).is_some();
    let has_credentials = (has(S3::AccessKeyId) && has(S3::SecretAccessKey))
        || (has(S3::WebIdentityTokenFile) && has(S3::RoleArn));
    if !has_credentials {
        require_metadata_opt_in(url, S3_HINT)?;
    }
    Ok(builder)
}

fn configure_gcs(url: &Url) -> Result<GoogleCloudStorageBuilder> {
    let builder = GoogleCloudStorageBuilder::from_env()
        .with_url(url.as_str())
        .with_config(Google::Client(ClientConfigKey::Timeout), REQUEST_TIMEOUT);
    let keys = [
        Google::ServiceAccount,
        Google::ServiceAccountKey,
        Google::ApplicationCredentials,
        Google::BearerToken,
    ];
    if keys.iter().any(|key| builder.get_config_value(key).is_some()) {
        return Ok(builder);
    }
    if let Some(path) = find_gcloud_login_file() {
        return Ok(builder.with_application_credentials(path.to_string_lossy()));
    }
    require_metadata_opt_in(url, GCS_HINT)?;
    Ok(builder)
}

/// The file that `gcloud auth application-default login` writes.
fn find_gcloud_login_file() -> Option<PathBuf> {
    let (base_variable, subdirectory) =
        if cfg!(windows) { ("APPDATA", "gcloud") } else { ("HOME", ".config/gcloud") };
    let directory = match env::var_os("CLOUDSDK_CONFIG") {
        Some(directory) => PathBuf::from(directory),
        None => PathBuf::from(env::var_os(base_variable)?).join(subdirectory),
    };
    Some(directory.join("application_default_credentials.json")).filter(|path| path.is_file())
}

fn configure_azure(url: &Url) -> Result<MicrosoftAzureBuilder> {
    let builder = MicrosoftAzureBuilder::from_env()
        .with_url(url.as_str())
        .with_config(Azure::Client(ClientConfigKey::Timeout), REQUEST_TIMEOUT);
    let has = |key| builder.get_config_value(&key).is_some();
    let has_client = has(Azure::ClientId)
        && has(Azure::AuthorityId)
        && (has(Azure::ClientSecret) || has(Azure::FederatedTokenFile));
    let has_secret = has_client || has(Azure::AccessKey) || has(Azure::SasKey) || has(Azure::Token);
    match builder.get_config_value(&Azure::CredentialType).as_deref().unwrap_or("auto") {
        "auto" if has_secret || allows_metadata() => Ok(builder),
        // An account is named by a variable, or by a URL such as abfs://CONTAINER@ACCOUNT….
        "auto"
            if is_azure_cli_installed()
                && (has(Azure::AccountName) || !url.username().is_empty()) =>
        {
            Ok(builder.with_use_azure_cli(true))
        }
        "auto" | "managed_identity" => require_metadata_opt_in(url, AZURE_HINT).map(|()| builder),
        // Every other type fails, rather than fall back, when its settings are missing.
        _ => Ok(builder),
    }
}

fn is_azure_cli_installed() -> bool {
    let program = if cfg!(windows) { "az.cmd" } else { "az" };
    let search_path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&search_path).any(|directory| directory.join(program).is_file())
}

fn allows_metadata() -> bool {
    env::var_os(METADATA_OPT_IN).is_some_and(|value| value == "1")
}

fn require_metadata_opt_in(url: &Url, hint: &'static str) -> Result<()> {
    if allows_metadata() {
        return Ok(());
    }
    Err(Error::NoCredentials { location: url.to_string(), hint, opt_in: METADATA_OPT_IN })
}
