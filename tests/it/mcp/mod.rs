//! Upstream servers and the gateway.

mod fixture;
mod gateway;
mod gateway_http;
mod gateway_runs;
mod gateway_team;
mod lifecycle;
mod listing;
mod results;
mod upstream_http;
