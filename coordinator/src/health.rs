//! The standard `grpc.health.v1.Health` service.

use tonic_health::pb::health_server::{Health, HealthServer};

/// A request holds only a service's name.
const MAX_REQUEST_BYTES: usize = 1 << 10;

/// Reports `SERVING` for the empty service name, which stands for the whole server. It reveals
/// nothing else, so it takes no token: a kubelet's probe cannot send one.
pub fn build_service() -> HealthServer<impl Health> {
    let (_, service) = tonic_health::server::health_reporter();
    service.max_decoding_message_size(MAX_REQUEST_BYTES)
}
