# From the repository's root: docker build --file deploy/Dockerfile --tag lacuna .
FROM rust:1.100-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release --package lacuna

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/lacuna /usr/local/bin/lacuna
ENV LACUNA_CACHE=/tmp/lacuna
USER 10001:10001
ENTRYPOINT ["lacuna"]
