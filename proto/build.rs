fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=lacuna.proto");
    // protox is a compiler in Rust, so nobody has to install protoc.
    Ok(tonic_prost_build::compile_fds(protox::compile(["lacuna.proto"], ["."])?)?)
}
