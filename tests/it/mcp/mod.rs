//! Upstream servers and the gateway.

mod fixture;
mod gateway;
mod gateway_http;
mod lifecycle;
mod listing;
mod results;
mod upstream_http;
