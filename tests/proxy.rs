//! A proxy in front of the S3 server, which records requests and can simulate an outage or a full bucket.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::spawn;

use parking_lot::Mutex;

#[derive(Default)]
pub struct StoreProxy {
    pub is_down: AtomicBool,
    pub is_full: AtomicBool,
    /// The method and path of each.
    pub requests: Mutex<Vec<String>>,
}

impl StoreProxy {
    pub fn start(server: String) -> (Arc<Self>, String) {
        let (proxy, listener) =
            (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        let (shared, address) = (proxy.clone(), listener.local_addr().unwrap().to_string());
        spawn(move || {
            for client in listener.incoming().flatten() {
                let (proxy, server) = (shared.clone(), TcpStream::connect(&server).unwrap());
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (proxy, from, to) =
                        (proxy.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
                    spawn(move || proxy.relay(&from, &to));
                }
            }
        });
        (proxy, address)
    }

    fn relay(&self, mut from: &TcpStream, mut to: &TcpStream) {
        let mut buffer = vec![0; 1 << 16];
        to.set_nodelay(true).unwrap();
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let first_line = String::from_utf8_lossy(
                buffer[..count].split(|&byte| byte == b'\r').next().unwrap(),
            );
            self.requests.lock().extend(first_line.strip_suffix(" HTTP/1.1").map(str::to_owned));
            if self.is_full.load(Ordering::Relaxed) && buffer.starts_with(b"PUT ") {
                let _ = from.write_all(b"HTTP/1.1 507 Insufficient Storage\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
                break;
            }
            if self.is_down.load(Ordering::Relaxed) || to.write_all(&buffer[..count]).is_err() {
                break;
            }
        }
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    }
}
