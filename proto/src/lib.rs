//! The code generated from `lacuna.proto`, and what both ends need to trust and reach each other.

mod access;
mod client;
mod credentials;

pub use access::{Access, AccessError};
pub use client::{Client, ClientError, CoordinatorClient};
pub use credentials::Credentials;

tonic::include_proto!("lacuna.v1");
